"""How tasks fared with each lesson, and without it. It is read off the episodes, not stored."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.gate.versions import Lesson, Version

_SHOWN = (None, "retrieval", "activated")
"""The routes that show lessons. An agent that does its own routing names none."""


@dataclass(frozen=True, slots=True)
class Record:
    tasks: int = 0
    """That were done with the lesson in the prompt."""
    score: float | None = None
    """Their mean."""
    gain: float | None = None
    """Over tasks of the same topics that were done without it. None if there were none."""

    def __str__(self) -> str:
        if self.score is None:
            return "No task with a known outcome has been done with it."
        gain = "" if self.gain is None else f", {self.gain:+.2f} against like tasks without it"
        return f"With it, {self.tasks:,} tasks scored {self.score:.2f}{gain}."


def records(
    lessons: Iterable[Lesson], episodes: Iterable[Episode], version: Callable[[int], Version]
) -> dict[str, Record]:
    """By id. `episodes` are oldest first. Only a task's first trial under a version counts."""

    @cache
    def held(id: int) -> frozenset[str] | None:
        """None for a version that is not this store's, as a caller of `record` may name any."""
        with suppress(BadInput):
            return frozenset(lesson.id for lesson in version(id).lessons)
        return None

    scores: dict[object, dict[frozenset[str], list[float]]] = defaultdict(lambda: defaultdict(list))
    seen = set()
    for e in episodes:
        task = (e.dataset, e.task_id or e.id, e.version)
        if e.score is None or e.source != "student" or e.route not in (*_SHOWN, "base"):
            continue
        shown = held(e.version) if e.version and e.route in _SHOWN else frozenset()
        if shown is not None and task not in seen:
            seen.add(task)
            scores[e.dataset, e.topic][shown].append(e.score)
    return {lesson.id: _record(lesson.id, scores.values()) for lesson in lessons}


def _record(id: str, topics: Iterable[dict[frozenset[str], list[float]]]) -> Record:
    own: list[float] = []
    gains: list[float] = []
    for topic in topics:
        having = [score for shown, scores in topic.items() if id in shown for score in scores]
        lacking = [score for shown, scores in topic.items() if id not in shown for score in scores]
        own += having
        if lacking:
            usual = fmean(lacking)
            gains += [score - usual for score in having]
    return Record(len(own), fmean(own) if own else None, fmean(gains) if gains else None)
