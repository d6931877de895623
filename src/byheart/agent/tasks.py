"""An environment's training tasks, split for good into those to practise on and probes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import cycle, islice

from byheart.envs.base import Environment
from byheart.experience.episode import Task
from byheart.gate.probes import least_used, task_key, text_key
from byheart.store.store import Store

CHUNK = 100
PATIENCE = 20_000
"""Tasks in a row that may be of no use, before an endless environment is taken to have no more."""


def to_practise(store: Store, env: Environment, seed: int) -> Iterator[Task]:
    """Never a probe. New tasks first; where they run out, all of them again and again."""
    played, old, new = store.tasks.played(), [], []
    for key, task, probe in _sided(store, env, env.tasks("train", seed)):
        if not probe and key in played:
            old.append(task)
            if len(old) > len(played) + PATIENCE:
                break
        elif not probe:
            played.add(key)
            new.append(task)
            yield task
    yield from cycle(old + new)


def to_probe(
    store: Store,
    env: Environment,
    seed: int,
    count: int,
    wanted: Callable[[Task], bool],
    uses: Mapping[str, int],
) -> dict[str, Task]:
    """By key, up to `count` probes: fresh ones, and only where those run out, the least used."""
    fresh = 0
    found: dict[str, Task] = {}
    tasks = _where(env.tasks("train", seed), wanted)
    for key, task, probe in islice(_sided(store, env, tasks), 10 * len(uses) + PATIENCE):
        if probe and key not in found:
            found[key] = task
            fresh += key not in uses
            if fresh == count:
                break
    return least_used(found, uses, count)


def _where(tasks: Iterable[Task], wanted: Callable[[Task], bool]) -> Iterator[Task]:
    missed = 0
    for task in tasks:
        missed = 0 if wanted(task) else missed + 1
        if missed > PATIENCE:
            return
        if not missed:
            yield task


def _sided(
    store: Store, env: Environment, tasks: Iterable[Task]
) -> Iterator[tuple[str, Task, bool]]:
    # An environment whose tasks come in families holds out whole ones.
    rest, is_probe = iter(tasks), getattr(env, "is_probe", None)
    while chunk := list(islice(rest, CHUNK)):
        keys = [task_key(env.name, task.id) for task in chunk]
        if is_probe:
            held = [key for key, task in zip(keys, chunk, strict=True) if is_probe(task)]
            store.tasks.sides(env.name, held, probe=True)
        sides = store.tasks.sides(env.name, keys, probe=False if is_probe else None)
        # A request that only one task makes is that task, also where it comes without its id.
        requests = Counter(task.request for task in chunk)
        texts = {
            key: text_key(task.request)
            for key, task in zip(keys, chunk, strict=True)
            if sides[key] and requests[task.request] == 1
        }
        unseen = store.tasks.sides(f"requests of {env.name}", list(texts.values()), probe=True)
        for key, task in zip(keys, chunk, strict=True):
            if key not in texts or unseen[texts[key]]:
                yield key, task, sides[key]
