"""Test tasks' results by each arm. Each is played once and kept, for all the tables to share."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from hashlib import sha256
from importlib import metadata

from byheart.agent.evaluate import played
from byheart.agent.routes import Player
from byheart.agent.tactics import Tactics
from byheart.envs.base import Environment
from byheart.experience.episode import Task
from byheart.gate.versions import Adapter, Version
from byheart.models.base import Prompt

Result = dict[str, float]
"""One task's metrics, its `COSTS`, and how it ended."""
GIVEN_UP, EARNED, DONE = "given up", "the outcome's score", "the outcome is done"
COSTS = ("model_calls", "input_tokens", "output_tokens", "seconds")


@dataclass(frozen=True)
class Arm:
    """One way to do a task."""

    route: str | None
    adapter: Adapter | None = None
    """The one to use, whatever the task's topic."""
    examples: int | None = None
    """How many retrieval shows, if not the usual number."""


class Scores:
    def __init__(
        self, player: Player, env: Environment, version: Version, tasks: Sequence[Task],
        split: str, workers: int = 1, afresh: bool = False, cluster: str | None = None,
    ) -> None:  # fmt: skip
        self.player, self.version, self.tasks = player, version, tasks
        self._env, self._where, self._afresh = env, (workers, cluster), afresh
        model = player.model and player.model.name
        self._setting = (
            metadata.version("byheart"), env.name, split, model, player.instructions,
            replace(player.tactics, examples=0),
        )  # fmt: skip
        last = player.store.db.value("SELECT max(seq) FROM episodes")
        stored = player.store.episodes.tally.episodes, last
        self._recalled = _digest(stored, player.hint_budget, version.lessons)
        self._learned = _digest(version.items)
        self._seen: set[str] = set()

    def of(self, arm_for: Callable[[Task], Arm]) -> list[Result]:
        """Each task's result by its arm. Only those that are not kept yet are played."""
        store, names = self.player.store, []
        missing: dict[str, tuple[Arm, dict[str, Task]]] = {}
        for task in self.tasks:
            identity = self._identity(arm := arm_for(task))
            name = f"score {_digest(identity, task.id, task.request, task.max_calls, task.history)}"
            names.append(name)
            if (self._afresh and name not in self._seen) or not store.note(name):
                missing.setdefault(identity, (arm, {}))[1][name] = task
        for arm, tasks in missing.values():
            self._play(arm, tasks)
        return [store.note(name) for name in names]

    def _identity(self, arm: Arm) -> str:
        """All that a result depends on, and no more."""
        recalled = None if arm.route in ("base", "adapter") else self._recalled
        shown = recalled and self._tactics_of(arm).examples
        learned = self._learned if arm.route in (None, "skills") else None
        folder = arm.adapter and arm.adapter.folder
        return _digest(self._setting, arm.route, folder, recalled, shown, learned)

    def _tactics_of(self, arm: Arm) -> Tactics:
        tactics = self.player.tactics
        return tactics if arm.examples is None else replace(tactics, examples=arm.examples)

    def _play(self, arm: Arm, named: dict[str, Task]) -> None:
        player = replace(self.player, tactics=self._tactics_of(arm))
        version, tasks = self.version, list(named.values())
        if adapter := arm.adapter:
            tasks = [replace(task, topic=task.topic or adapter.topic) for task in tasks]
            topics = {task.topic for task in tasks}
            version = version.edited(adapter.model_copy(update={"topic": t}) for t in topics)
        if player.model and player.model.takes_adapters and not self._seen:
            # Or the first arm would be charged with the time that the model takes to load.
            player.model.complete(Prompt([{"role": "user", "content": "Hello"}], max_tokens=1))
        label, last = f"Scoring the route {arm.route or 'live'}", time.perf_counter()
        player.progress.step(label, 0, len(tasks))
        with closing(played(player, self._env, tasks, version, arm.route, *self._where)) as all:
            for done, (name, one) in enumerate(zip(named, all, strict=True), 1):
                # Tasks may run side by side, so each is given the time since the one before.
                seconds, last = time.perf_counter() - last, time.perf_counter()
                score = one.outcome.score
                result = {"score": score, "success": float(score == 1), **one.outcome.metrics}
                result |= zip(COSTS, (*astuple(one.usage), seconds), strict=True)
                result |= {EARNED: score, DONE: float(one.outcome.done)}
                player.store.keep(name, result | {GIVEN_UP: float(bool(one.fault))})
                self._seen.add(name)
                player.progress.step(label, done, len(tasks))


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
