"""Practice: playing training tasks, so that a learner has episodes to read."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from byheart.agent.corrections import corrected
from byheart.agent.course import Course
from byheart.agent.kit import Kit, Teacher
from byheart.agent.playing import play
from byheart.agent.recall import topic_of
from byheart.agent.tasks import to_practise
from byheart.agent.workers import AHEAD
from byheart.envs.attempt import Attempt
from byheart.experience.episode import Episode, Task
from byheart.gate.versions import Adapter, Version
from byheart.learner import Learner, Policy

HOPELESS = 2
"""Once a student has this many failures for each success, its tasks go straight to the teacher."""
WATCHED = 20
"""A released adapter plays so many tasks, and a third of the rest, however it does: or the drift
watch would not see it fail."""
_Played = list[tuple[Episode, float]]
"""A task's episodes, each with its seconds."""


@dataclass(frozen=True)
class _Turn:
    task: Task
    version: Version
    way: Policy | str | None
    tries: bool = True
    """Whether the student plays before the teacher does."""
    record: str | None = None
    """The topic whose record its outcome counts for. None is the untaught student's, on all."""
    seed: int = 0


class Practice:
    def __init__(self, course: Course) -> None:
        self._course, self._plan = course, course.plan
        self._tasks: Counter[str | None] = Counter()
        self._tries: Counter[str | None] = Counter()
        self._failures: Counter[str | None] = Counter()
        self._successes: Counter[str | None] = Counter()
        self.seconds: dict[str | None, float] = defaultdict(float)
        """Spent on episodes, by route. Those that ran at once share their time."""

    def episodes(self, learner: Learner, given: Sequence[Task] | None = None) -> Iterator[Episode]:
        """Play and store the `given` tasks, or else what is left of a learner's practice."""
        course, plan, env = self._course, self._plan, self._plan.env
        if env is None:
            return
        total = learner.episodes if plan.episodes is None else plan.episodes
        total = total if given is None else course.practised + len(given)
        left = max(total - course.practised, 0)
        tasks = islice(given or to_practise(course.store, env, plan.seed), left)
        step, label = course.player.progress.step, f"Practising for {learner.form}"
        if left:
            step(label, course.practised, total)
        executor = course.executor
        own = not plan.teacher and learner.form in getattr(env, "teaches", [learner.form])
        teacher = getattr(env, "teacher", None) if own else plan.teacher
        corrects = bool(own and teacher and getattr(env, "corrects", False))
        trained = self._trained() if corrects and learner.form == "weights" else {}
        work = partial(_play, plan.teacher, own, corrects)
        # A learner that plays its own way builds each episode on the one before.
        alone = callable(learner.practice(course.study))
        width = 1 if alone else executor.width(plan.teacher)
        while wave := list(islice(tasks, 1 if width == 1 else AHEAD * width)):
            turns = [
                self._turn(task, learner.practice(course.study), teacher, trained) for task in wave
            ]
            done: list[_Played] = []
            began = time.perf_counter()
            try:
                if alone:
                    done.append(work(executor.kit, turns[0]))
                else:
                    with executor.map(work, turns, teacher=plan.teacher) as results:
                        for played in results:
                            done.append(played)
                            step(label, course.practised + len(done), total)
            finally:
                # Only now, or what a task retrieves would depend on which others had finished.
                episodes = self._record(turns, done, time.perf_counter() - began)
                step(label, course.practised, total)
            yield from episodes

    def _record(self, turns: list[_Turn], done: list[_Played], seconds: float) -> list[Episode]:
        timed = [entry for played in done for entry in played]
        share = seconds / (sum(taken for _, taken in timed) or 1)
        for episode, taken in timed:
            self.seconds[episode.route] += taken * min(share, 1)
        for turn, played in zip(turns, done, strict=False):
            episodes = [episode for episode, _ in played]
            self._course.record(episodes)
            if own := [episode for episode in episodes if episode.source == "student"]:
                (self._successes if own[-1].success else self._failures)[turn.record] += 1
        return [episode for episode, _ in timed]

    def _turn(
        self, task: Task, way: Policy | str | None, teacher: Teacher, trained: dict[str, Adapter]
    ) -> _Turn:
        """Who plays a task, and how."""
        live, seed = self._course.study.live(), self._plan.seed
        skilled = bool(task.goals and live.skills)
        topic = topic_of(self._course.store, task) if trained or live.adapters else task.topic
        if not (way or skilled) and (adapter := trained.get(topic or "")):
            return _Turn(task, live.edited([adapter]), "adapter", True, topic, seed)
        # A function's demonstrations cost next to nothing, so each topic need not have its tries.
        untaught = callable(teacher) and not (skilled or topic in live.adapters)
        record = None if untaught else topic
        successes = self._successes[record]
        # Nor need it wait for a wave's tries to fail. A model's are worth saving.
        failures = self._tries[record] - successes if callable(teacher) else self._failures[record]
        self._tasks[topic] += 1
        released = topic in live.adapters and live.adapters[topic].archived
        watched = released and (self._tasks[topic] <= WATCHED or self._tasks[topic] % 3 == 0)
        tries = bool(way or watched or not teacher or failures < HOPELESS * max(successes, 1))
        self._tries[record] += tries
        return _Turn(task, live, way, tries, record, seed)

    def _trained(self) -> dict[str, Adapter]:
        """By topic, the live adapter or else the last tested: a refused one's faults teach most."""
        store = self._course.store
        held = store.history.held()
        tested = {
            item.topic: item
            for verdict in store.verdicts.all()
            for item in verdict.changes.values()
            if isinstance(item, Adapter) and item.id not in held and store.files.whole(item.folder)
        }
        return tested | store.versions.live.adapters


def _play(given: Teacher, own: bool, corrects: bool, kit: Kit, turn: _Turn) -> _Played:
    """The teacher is the `given` one or the environment's `own`, which each worker has."""
    player, env, task = kit.player, kit.env, turn.task
    assert env, "there is no practice without an environment"
    trials, began = [], time.perf_counter()
    if callable(turn.way):
        trials = [Attempt(task, env.start(task))]
        trials[0].route = "practice"
        turn.way(trials[0])
    elif turn.tries:
        trials = play(player, env, task, turn.version, turn.way)
    tried = time.perf_counter()
    played = [
        (player.episode(trial, turn.version, env.name), (tried - began) / len(trials))
        for trial in trials
    ]
    teacher = getattr(env, "teacher", None) if own else given
    if not teacher or (played and played[-1][0].success):
        return played
    shown = None
    taught = trials and trials[-1].route in ("adapter", "activated")
    if taught and corrects and callable(teacher):
        shown = corrected(env, teacher, trials[-1], f"{turn.seed} {task.id}")
    if shown is None:
        shown = Attempt(task, env.start(task))
        shown.route = "teacher"
        if callable(teacher):
            teacher(shown)
        else:
            player.converse(shown, teacher)
    episode = player.episode(shown, turn.version, env.name, source="teacher")
    return [*played, (episode, time.perf_counter() - tried)]
