"""Each round's check of the released topics, and more practice for those that were reopened.

An adapter's weights never change, so only its world can make it worse. The calls of the episodes
that it replaced are made again, which needs no model. Where they go as they went, nothing has
changed. On the other tasks the adapter is scored anew.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any

from byheart.agent.course import Course
from byheart.agent.examiners import Examiner, Playing, Recorded
from byheart.agent.recall import topic_of
from byheart.agent.tasks import PATIENCE, to_practise
from byheart.agent.watch import is_suspect, probe_scores, reopen, reopened_at, verdicts_on
from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment
from byheart.errors import ToolError
from byheart.experience.episode import Episode, Task
from byheart.experience.messages import Message, calls_of, text_of
from byheart.gate.drift import is_lower
from byheart.gate.probes import text_key
from byheart.gate.versions import Adapter

REST = 15
"""A topic's episodes after one check in practice, before there may be another."""
CATCH_UP = 30
"""The tasks of a reopened topic that are practised before it is trained again."""


@dataclass(frozen=True, slots=True)
class Check:
    topic: str
    tasks: int
    changed: int
    """Of those tasks, how many the adapter had to be scored on."""
    fall: float
    """In its mean score over all of them."""
    reopened: bool


class Checks:
    def __init__(self, course: Course) -> None:
        self._course, self._store = course, course.store
        self._rest: Counter[str | None] = Counter()

    def of_all(self) -> Iterator[Check]:
        for adapter in self._store.versions.live.adapters.values():
            yield from self._of(adapter)

    def after(self, episode: Episode) -> Iterator[Check]:
        """A run of failures in practice has the world asked, long before it could prove a fall."""
        adapter = self._store.versions.live.adapters.get(episode.topic or "")
        if adapter and episode.route == "adapter":
            self._rest[episode.topic] -= 1
            if self._rest[episode.topic] < 0 and is_suspect(self._store, adapter):
                self._rest[episode.topic] = REST
                yield from self._of(adapter)

    def _of(self, adapter: Adapter) -> Iterator[Check]:
        course, store = self._course, self._store
        plan, env = course.plan, course.plan.env
        if not (plan.checks and adapter.archived and store.files.whole(adapter.folder)):
            return
        count, scores = _in_world(course, env, adapter) if env else _on_logs(course, adapter)
        if not count:
            return
        # A release by hand has no probes; the episodes that it replaced all scored 1.
        known = (scores and probe_scores(verdicts_on(store, adapter))) or [1.0] * count
        fall = (len(scores) * fmean(known) - sum(scores)) / count
        # Half of the margin, since the tasks are only a sample.
        margin = plan.margin_for(adapter.topic, against_retrieval=False)
        fell = fall > margin / 2 and is_lower(scores, known)
        reopened = fell and reopen(store, adapter, time.time())
        if fell:
            what = "is reopened" if reopened else "stays, as it is pinned"
            course.player.progress.note(f"{adapter.topic} fell by {fall:.2f}, and {what}.")
        yield Check(adapter.topic, count, len(scores), fall, reopened)


def to_catch_up(course: Course, most: int) -> list[Task]:
    """Tasks of each reopened topic that has too few episodes from after its shift."""
    store, env, tasks = course.store, course.plan.env, list[Task]()
    episodes, live = course.study.episodes(), store.versions.live
    for topic in dict.fromkeys(episode.topic for episode in episodes):
        if env and topic not in live.adapters and (since := reopened_at(store, topic)):
            done = {e.task_id for e in episodes if e.topic == topic and e.created >= since}
            all = islice(to_practise(store, env, course.plan.seed), PATIENCE)
            own = (task for task in all if task.id not in done and topic_of(store, task) == topic)
            tasks += islice(own, max(min(CATCH_UP, most) - len(done), 0))
    return tasks


def _in_world(course: Course, env: Environment, adapter: Adapter) -> tuple[int, list[float]]:
    """How many tasks were looked at, and the scores on those that have changed."""
    player, archived = course.player, set(adapter.archived)
    own = [e for e in course.study.episodes() if e.id in archived and e.dataset == env.name]
    episodes = {episode.task_id: episode for episode in own[-course.plan.checks :]}
    tasks, changed = _tasks(env, course.seeds, episodes), []
    for done, task in enumerate(tasks):
        player.progress.step(f"Checking {adapter.topic}", done, len(tasks))
        # A topic found since then may have drawn its tasks away.
        routed = topic_of(course.store, task) in (None, adapter.topic)
        if not (routed and _goes_alike(env, task, episodes[task.id], player.instructions)):
            changed.append(task)
    return len(tasks), _scores(course, Playing(course.plan.seed), changed)


def _on_logs(course: Course, adapter: Adapter) -> tuple[int, list[float]]:
    """With no world to ask, the episodes held out since the release say how it is now."""
    store, examiner = course.store, Recorded()
    since = max((verdict.created for verdict in verdicts_on(store, adapter)), default=0)
    held = examiner.probes(course.executor.kit, adapter.topic, PATIENCE, {}).values()
    probes = sorted((e for e in held if e.created > since), key=lambda episode: episode.created)
    probes = probes[-course.plan.checks :]
    note = f"checked {adapter.folder} {text_key(adapter.topic)}"
    known = store.note(note, {})
    new = [probe for probe in probes if probe.id not in known]
    known |= zip((probe.id for probe in new), _scores(course, examiner, new), strict=True)
    scores = {probe.id: known[probe.id] for probe in probes}
    store.keep(note, scores)
    return len(scores), list(scores.values())


def _scores(course: Course, examiner: Examiner, probes: Sequence[Any]) -> list[float]:
    score = partial(examiner.score, version=course.store.versions.live, route="adapter")
    with course.executor.map(score, probes) as results:
        return [score for score, _ in results]


def _tasks(env: Environment, seeds: Sequence[int], wanted: dict[str | None, Episode]) -> list[Task]:
    """Those of the tasks that the environment still has."""
    found: dict[str, Task] = {}
    for seed in seeds:
        for task in islice(env.tasks("train", seed), 10 * PATIENCE):
            if task.id in wanted:
                found[task.id] = task
            if len(found) == len(wanted):
                return list(found.values())
    return list(found.values())


def _goes_alike(env: Environment, task: Task, episode: Episode, instructions: str | None) -> bool:
    attempt = Attempt(task, env.start(task))
    for message in episode.messages:
        for call in calls_of(message):
            if not attempt.over:
                with suppress(ToolError):
                    attempt.call(call)
        if message["role"] == "assistant" and not (calls_of(message) or attempt.over):
            attempt.reply(text_of(message))
    shown = [*filter(None, [instructions]), *_shown(attempt.messages)]
    same = shown == _shown(episode.messages) and list(attempt.toolbox.specs) == episode.tools
    return same and attempt.outcome.score == episode.score


def _shown(messages: Sequence[Message]) -> list[str]:
    return [text_of(message) for message in messages if message["role"] != "assistant"]
