"""One round's setting: what its learners may read, and how far it has come."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from hashlib import sha256

from byheart.agent.kit import Kit
from byheart.agent.own_lessons import cap_in
from byheart.agent.plan import Plan
from byheart.agent.replies import Replies
from byheart.agent.routes import Player
from byheart.agent.watch import watch
from byheart.agent.workers import Executor
from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.experience.topics import OTHER, find_topics
from byheart.learner import Learner, Study
from byheart.store.routing import refit
from byheart.store.store import Store


def read_only_in(store: Store, globs: Sequence[str] | None = None) -> Callable[[str], bool]:
    """Whether a tool is declared read-only, by `globs` or else by those last learned with."""
    patterns = store.note("read-only", []) if globs is None else globs
    return lambda tool: any(fnmatchcase(tool, pattern) for pattern in patterns)


class Course:
    def __init__(self, player: Player, plan: Plan) -> None:
        self.player, self.plan, self.store = player, plan, player.store
        store, env, history = player.store, plan.env, plan.history
        if plan.read_only is not None:
            store.keep("read-only", list(plan.read_only))
        read_only = read_only_in(store)
        if sample := plan.sample:
            read_only, history = sample.toolbox.is_read_only, sample.task.history
        elif not store.db.value("SELECT 1 FROM episodes LIMIT 1"):
            raise BadInput("There are no episodes to learn from. Import some, or name an ENV.")
        self._learners = plan.learners(player.model, store, player.tactics.examples)
        seeds = f"seeds of {env and env.name}"
        self.seeds = list(dict.fromkeys([plan.seed, *store.note(seeds, [])]))
        """All that the environment's tasks have been drawn with, the latest first."""
        store.keep(seeds, self.seeds)
        what = (env and env.name, [x.form for x in self._learners], plan.episodes, plan.seed)
        self._name = f"round {sha256(repr(what).encode()).hexdigest()[:16]}"
        self._stage, self.practised = store.note(self._name, (0, 0))
        self._replies = Replies(store, player.meter)
        self.executor = Executor(Kit(player, env), plan.workers, plan.cluster)
        self.study = Study(
            episodes=self._episodes, live=lambda: store.versions.live, held=store.history.held,
            undone=store.history.undone, model=player.model, meter=self._replies, files=store.files,
            progress=player.progress, read_only=read_only, resettable=env is not None,
            seed=plan.seed, history=history, version=store.versions.get,
            max_lessons=cap_in(store, plan.max_lessons), run=self.executor.run,
        )  # fmt: skip

    def rounds_left(self) -> Iterator[int]:
        """Their numbers, from 1. Each counts as finished when the next is asked for."""
        name = f"{self._name} of {self.plan.rounds}"
        for number in range(self.store.note(name, 0) + 1, self.plan.rounds + 1):
            yield number
            self.store.keep(name, number if number < self.plan.rounds else None)

    @property
    def begun(self) -> bool:
        """Whether this round is one that was stopped."""
        return bool(self._stage or self.practised)

    def learners_left(self) -> Iterator[Learner]:
        """Each counts as finished when the next is asked for."""
        if self.begun:
            self.player.progress.note("Going on from where the last run stopped.")
        for learner in self._learners[self._stage :]:
            yield learner
            self._stage, self.practised = self._stage + 1, 0
            self.store.keep(self._name, (self._stage, 0))
            self._replies.clear()
        self._stage = 0
        self.store.keep(self._name, None)

    def record(self, episodes: Sequence[Episode]) -> None:
        """Store one task's practice, and count it, as one write."""
        with self.store.db.writing():
            self.store.episodes.put(episodes)
            self.store.keep(self._name, (self._stage, self.practised + 1))
            watch(self.store, episodes[0])
        self.practised += 1

    def name_topics(self) -> None:
        query = "SELECT 1 FROM episodes WHERE topic IS NULL OR topic = :other LIMIT 1"
        if self.store.db.value(query, other=OTHER):
            self.store.episodes.name_topics(find_topics(self.store.episodes.all()))
        refit(self.store)

    def _episodes(self) -> list[Episode]:
        """An environment's own, with the user's traffic unless its worlds have a state."""
        episodes, env = self.store.episodes.training(), self.plan.env
        if env is None:
            return episodes
        datasets = {env.name} if self.plan.stateful else {env.name, ""}
        return [episode for episode in episodes if episode.dataset in datasets]
