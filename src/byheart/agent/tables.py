"""The tables that compare routes, release policies, ablations and numbers of examples."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from byheart.agent.intervals import Interval, intervals_of, metrics_of, paired_intervals
from byheart.agent.pilots import pilot_of
from byheart.agent.recall import adapter_for
from byheart.agent.scores import COSTS, DONE, EARNED, GIVEN_UP, Arm, Result, Scores
from byheart.envs.base import Environment, Outcome
from byheart.errors import BadInput
from byheart.experience.episode import Task
from byheart.gate.versions import Adapter, Version
from byheart.weights.admission import admitted

TABLES = {
    "routes": ("retrieval", "live", "adapter", "activated", "skills", "base"),
    "release": ("keep-all", "at-once", "at-random", "verified"),
    "ablations": ("full", "mastery-only", "no-training", "adapter-always", "retrieval-never"),
    "examples": ("3", "0", "1", "2", "6", "12", "24"),
}
"""Each one's rows. The others are compared with the first."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean over tasks, and its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    metrics: dict[str, Estimate]
    differences: dict[str, Estimate]
    """From the first row, task by task."""
    costs: dict[str, float]
    """Means for each task."""
    retrievable: int
    note: str | None = None


@dataclass(frozen=True, slots=True)
class _Scored:
    results: list[Result]
    archived: float = 0
    note: str | None = None


class Tables:
    """`trained` holds each topic's newest adapter, whether or not it went live."""

    def __init__(self, scores: Scores, env: Environment, trained: Mapping[str, Adapter]) -> None:
        self._scores, self._env, self._store = scores, env, scores.player.store
        self._version, self._trained = scores.version, trained
        self._episodes = [e for e in self._store.episodes.training() if e.dataset == env.name]

    def rows(self, table: str, only: Sequence[str] = ()) -> list[Row]:
        if unknown := set(only) - set(TABLES[table]):
            known = ", ".join(TABLES[table])
            raise BadInput(f"The table {table} has no row {min(unknown)!r}. Use any of: {known}.")
        lacking = {"skills"} if not self._version.skills else set()
        lacking |= set() if self._trained else {"adapter", "activated"}
        names = only or [name for name in TABLES[table] if name not in lacking]
        forces = table in ("release", "ablations") or {"adapter", "activated"} & set(only)
        if forces and not self._trained:
            raise BadInput(f"No adapter has been trained on {self._env.name}. Learn weights first.")
        scored = {name: self._scored(name) for name in dict.fromkeys(names)}
        kept = self._store.episodes.tally.counts(frozenset())["retrievable"]
        first = scored[names[0]].results
        return [_row(self._env, name, one, first, kept) for name, one in scored.items()]

    def _scored(self, name: str) -> _Scored:
        of, archived = self._scores.of, len(self._version.archived)
        match name:
            case "live" | "full":
                return _Scored(self._as_live(), archived)
            case "no-training":
                return self._scored("retrieval")
            case "adapter" | "at-once" | "retrieval-never":
                return _Scored(of(self._always(lambda topic: True)), self._successes(self._trained))
            case "activated" | "keep-all":
                return _Scored(of(self._always(lambda topic: False)))
            case "verified" | "adapter-always":
                released = {t for t, a in self._version.adapters.items() if a.archived}
                return _Scored(of(self._always(released.__contains__)), archived)
            case "at-random":
                return self._at_random(archived)
            case "mastery-only":
                return self._by_mastery()
            case _ if name.isdecimal():
                return _Scored(of(lambda task: Arm("retrieval", examples=int(name))))
        return _Scored(of(lambda task: Arm(name)))

    def _as_live(self) -> list[Result]:
        """Where an adapter is given up on, the model goes on; so those tasks are played anew."""
        tried = zip(self._scores.tasks, self._scores.of(self._live), strict=True)
        arms = {t.id: Arm(None) for t, r in tried if r.get(GIVEN_UP) and self._live(t).adapter}
        return self._scores.of(lambda task: arms.get(task.id) or self._live(task))

    def _live(self, task: Task) -> Arm:
        """What `eval` would take. Where that is some other row's arm, the result is shared."""
        if self._version.skills or pilot_of(self._env):
            return Arm(None)
        if adapter := adapter_for(self._store, self._version, task.request, task.topic):
            return Arm("adapter" if adapter.archived else "activated", adapter)
        return Arm(None if self._version.archived else "retrieval")

    def _always(self, alone: Callable[[str | None], bool]) -> Callable[[Task], Arm]:
        """An adapter for every task, the newest where its topic is unsure or has none."""

        def arm(task: Task) -> Arm:
            own = adapter_for(self._store, self._all, task.request, task.topic)
            route = "adapter" if alone(own.topic if own else None) else "activated"
            return Arm(route, own or [*self._trained.values()][-1])

        return arm

    def _at_random(self, archived: int) -> _Scored:
        """The mean over all draws of topics that archive, on average, as much as the gate did."""
        released, kept = self._scored("at-once"), self._scored("keep-all")
        share = min(archived / (released.archived or 1), 1)
        mixed = [
            {key: share * on.get(key, 0) + (1 - share) * off.get(key, 0) for key in on | off}
            for on, off in zip(released.results, kept.results, strict=True)
        ]
        return _Scored(mixed, share * released.archived)

    def _by_mastery(self) -> _Scored:
        untrained = (e for e in self._episodes if e.route not in ("adapter", "activated"))
        mastered = admitted(untrained, "mastery").keys() & self._trained.keys()
        if not mastered or mastered == self._trained.keys():
            return self._scored("full" if mastered else "no-training")
        ours = {t: a for t, a in self._version.adapters.items() if t in mastered}

        def arm(task: Task) -> Arm:
            live = self._live(task)
            return live if live.adapter and live.adapter.topic in ours else Arm("retrieval")

        note = (
            "Its adapter was trained on other topics too. For the exact figure, learn in another "
            "home with --admission mastery, and take that one's row `full`."
        )
        return _Scored(self._scores.of(arm), sum(len(a.archived) for a in ours.values()), note)

    @cached_property
    def _all(self) -> Version:
        return Version(items=tuple(self._trained.values()))

    def _successes(self, topics: Iterable[str]) -> int:
        """How many episodes releasing them would archive."""
        wanted = set(topics)
        return sum(bool(e.success) and e.topic in wanted for e in self._episodes)


def _row(env: Environment, name: str, scored: _Scored, first: list[Result], kept: int) -> Row:
    outcomes, before = (list(map(_outcome, results)) for results in (scored.results, first))
    means, others = metrics_of(env, outcomes), metrics_of(env, before)
    metrics, differences = _estimates(means, intervals_of(env, outcomes)), {}
    if scored.results is not first:
        gains = {key: mean - others.get(key, 0) for key, mean in means.items()}
        differences = _estimates(gains, paired_intervals(env, outcomes, before))
    costs = {key: fmean(result[key] for result in scored.results) for key in COSTS}
    return Row(name, metrics, differences, costs, round(kept - scored.archived), scored.note)


def _outcome(result: Result) -> Outcome:
    others = (*COSTS, GIVEN_UP, EARNED, DONE)
    metrics = {key: value for key, value in result.items() if key not in others}
    return Outcome(min(result[EARNED], 1), bool(result[DONE]), metrics)


def _estimates(means: dict[str, float], ends: dict[str, Interval]) -> dict[str, Estimate]:
    return {key: Estimate(mean, *ends.get(key, (mean, mean))) for key, mean in means.items()}
