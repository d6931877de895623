"""Measuring a version, with no teacher. No episode is stored, so nothing is learned."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain, islice, zip_longest

from byheart.agent.course import read_only_in
from byheart.agent.intervals import intervals_of, metrics_of
from byheart.agent.kit import Kit
from byheart.agent.playing import play, usage_of
from byheart.agent.replaying import Replaying
from byheart.agent.routes import Player
from byheart.agent.workers import Executor
from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment, Outcome
from byheart.envs.load import first_task
from byheart.errors import BadInput, BudgetSpent
from byheart.experience.episode import Task, Usage
from byheart.gate.versions import Version
from byheart.learner import ROUTES
from byheart.store.store import Store

EPISODES = 20
LOOKAHEAD = 5_000
"""How many tasks are read to find their kinds, at least."""
KEPT = 200
"""Evaluations that the report can show."""


@dataclass(frozen=True)
class Evaluation:
    env: str | None
    version: int
    route: str | None
    episodes: int
    model_calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    metrics: dict[str, float]
    stopped: str | None = None
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict, kw_only=True)
    """Each metric's, at 95%."""
    input_tokens_per_episode: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Replayed(Evaluation):
    calls_saved: float = 0.0
    recorded_calls: int = 0
    extra_reads: int = 0
    mismatches: int = 0


@dataclass(frozen=True, slots=True)
class Played:
    """How one task went. All but `usage` and `first` are of its last trial."""

    outcome: Outcome
    usage: Usage
    route: str | None
    topic: str | None
    fault: str | None
    first: Outcome
    attempt: Attempt | None = None


def evaluate(
    player: Player,
    env: Environment,
    version: Version | None = None,
    *,
    split: str = "test",
    episodes: int = EPISODES,
    seed: int = 0,
    route: str | None = None,
    workers: int = 1,
    cluster: str | None = None,
    watch: Callable[[Attempt], None] | None = None,
) -> Evaluation:
    tested = version or player.store.versions.live
    if route not in (None, *ROUTES):
        raise BadInput(f"There is no route {route!r}. Use one of: {', '.join(ROUTES)}.")
    if route in ("adapter", "activated") and not tested.adapters:
        raise BadInput(f"Version {tested.id} has no adapter.")
    if episodes < 1 or workers < 1:
        raise BadInput("episodes and workers must be at least 1.")
    tasks = tasks_of(env, split, seed, episodes)
    began, spent, stopped = time.perf_counter(), player.meter.usage, None
    done: list[Played] = []
    label = f"Evaluating version {tested.id} on {env.name}"
    player.progress.step(label, 0, len(tasks))
    results = played(player, env, tasks, tested, route, workers, cluster, whole=bool(watch))
    try:
        with closing(results):
            for one in results:
                done.append(replace(one, attempt=None))
                if watch and one.attempt:
                    watch(one.attempt)
                player.progress.step(label, len(done), len(tasks))
    except BudgetSpent as error:
        stopped = str(error)
    usage, seconds = player.meter.usage, round(time.perf_counter() - began, 3)
    outcomes = [one.outcome for one in done]
    if player.tactics.trials_in(env) > 1:
        outcomes = [_with_first_trial(one) for one in done]
    read = sum(one.usage.input_tokens for one in done)
    evaluation = Evaluation(
        env.name, tested.id, route, len(outcomes), usage.model_calls - spent.model_calls,
        usage.input_tokens - spent.input_tokens, usage.output_tokens - spent.output_tokens,
        seconds, metrics_of(env, outcomes) if outcomes else {},
        stopped, intervals=intervals_of(env, outcomes) if outcomes else {},
        input_tokens_per_episode=read / len(outcomes) if outcomes else None,
    )  # fmt: skip
    _keep(player.store, evaluation)
    return evaluation


def tasks_of(env: Environment, split: str, seed: int, count: int) -> list[Task]:
    first_task(env, split, seed)
    return spread(islice(env.tasks(split, seed), max(count, LOOKAHEAD)), count)


def spread(tasks: Iterable[Task], count: int) -> list[Task]:
    """One of each topic in turn."""
    kinds = defaultdict(list)
    for task in tasks:
        kinds[task.topic].append(task)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*kinds.values()))), count))


def played(
    player: Player,
    env: Environment,
    tasks: Sequence[Task],
    version: Version,
    route: str | None = None,
    workers: int = 1,
    cluster: str | None = None,
    *,
    whole: bool = False,
) -> Generator[Played]:
    """In order. With `whole`, each has its attempt, whose world keeps it in this process."""
    work = partial(_played, version, route, whole)
    executor = Executor(Kit(player, env), workers, cluster, threads_only=whole)
    with executor.map(work, tasks) as results:
        yield from results


def replay_probes(store: Store, version: Version, globs: Sequence[str] | None = None) -> Replayed:
    """The share of the stored probes' model calls that the version's skills make needless."""
    began = time.perf_counter()
    replaying = Replaying(store, read_only_in(store, globs))
    replays = replaying.by_task(version).values()
    if not replays:
        raise BadInput("No episode is held out yet. Import or record more, or name an ENV.")
    calls = sum(replay.model_calls for replay in replays)
    saved = sum(replay.saved for replay in replays) / (calls or 1)
    replayed = Replayed(
        None, version.id, None, sum(map(len, replaying.episodes.values())), 0, 0, 0,
        round(time.perf_counter() - began, 3), {"calls_saved": saved}, None, saved, calls,
        sum(r.extra_reads for r in replays), sum(len(r.mismatches) for r in replays),
    )  # fmt: skip
    _keep(store, replayed)
    return replayed


def _played(version: Version, route: str | None, whole: bool, kit: Kit, task: Task) -> Played:
    assert kit.env
    trials = play(kit.player, kit.env, task, version, route)
    last, usage = trials[-1], usage_of(trials)
    first, kept = trials[0].outcome, last if whole else None
    return Played(last.outcome, usage, last.route, last.task.topic, last.fault, first, kept)


def _with_first_trial(one: Played) -> Outcome:
    first = {"first_trial": float(one.first.score == 1)}
    return replace(one.outcome, metrics=one.outcome.metrics | first)


def _keep(store: Store, evaluation: Evaluation) -> None:
    with store.db.writing():
        store.keep("evals", [*store.note("evals", []), asdict(evaluation)][-KEPT:])
