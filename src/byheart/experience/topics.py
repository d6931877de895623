"""Topics for episodes that were given none, from the user's words and the tools called.

Each task is a unit vector. It joins the known topic whose tasks it is most like on average, if
that is close enough; the rest are clustered by the same measure. Where few of them cluster clearly,
they are free-form, and are grouped by their form. Probes are given topics too, but shape none.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from math import hypot, log

import numpy as np
from numpy.typing import NDArray

from byheart.experience.clusters import clusters
from byheart.experience.common import is_common, is_grammar
from byheart.experience.episode import Episode
from byheart.experience.forms import LEAST, PREFIX, enough, form_of, new_forms
from byheart.experience.messages import user_text
from byheart.experience.privacy import Privacy
from byheart.experience.terms import UNSPACED
from byheart.experience.words import words

OTHER = "other"
"""The topic of tasks that are like too few others. They are looked at again each time."""

CLOSE = 0.33
"""The least mean cosine between a task and the tasks of its topic."""
LOOSE = 0.1
"""The same, on a second try for tasks left over."""
CLEAR = 0.5
FREE_FORM = 0.6
"""Tasks are free-form if under this share of them are in clusters as close as `CLEAR`."""
MIN_TASKS = 3
MIN_SHARE = 0.02
"""Of the tasks, or of a block of them. A topic too small to be given probes is of no use."""

_BLOCK = 1000
"""Tasks are clustered this many at a time, oldest first, which keeps the time linear."""
_MAX_FEATURES = 4000
_MAX_WEIGHT = 2.0
"""Rare words are mostly a task's values, and must not outweigh the words of its kind."""
_TOOL_WEIGHT = 1.5
"""Against 1 for words, so that the same words with other tools are not quite `CLOSE`."""

Feature = tuple[str, str]
"""A kind (word, tool, or the last tool called) and a name."""


@dataclass
class _Task:
    episodes: list[Episode]
    features: list[Feature]
    topic: str | None
    probe: bool

    @property
    def words(self) -> list[str]:
        return [name for kind, name in self.features if kind == "word"]


def find_topics(episodes: Iterable[Episode]) -> dict[str, str]:
    """By id, a topic for each episode that has none. A task's episodes get the same one.

    Record the answer: topics then keep their names and members, and later episodes join them.
    """
    episodes = sorted(episodes, key=lambda episode: episode.created)
    if all(_topic(episode) for episode in episodes):
        return {}
    tasks = _tasks(episodes)
    training = [task for task in tasks if not task.probe]
    topics = _Topics(training)
    waiting = [task for task in training if not task.topic]
    forms = {str(task.topic) for task in training if (task.topic or "").startswith(PREFIX)}
    for start in range(0, len(waiting), _BLOCK):
        block = waiting[start : start + _BLOCK]
        topics.join(block, CLOSE)
        left = [task for task in block if not task.topic]
        if forms and len(left) < LEAST:
            continue  # too few to tell a new kind of task from more free-form ones
        if len(left) >= (LEAST if forms else 2 * LEAST) and topics.are_free_form(left):
            topics.found(left, CLEAR, enough(len(left)))
            forms = forms or topics.forms([task for task in left if not task.topic])
            _by_form(left, forms)
        else:
            topics.found(left, CLOSE)
            topics.join(left, LOOSE)
            topics.found(left, LOOSE)
    topics.join(tasks, CLOSE if forms else LOOSE)
    if forms:
        _by_form((task for task in tasks if task.probe), forms)
    return {e.id: task.topic or OTHER for task in tasks for e in task.episodes if not _topic(e)}


def _by_form(tasks: Iterable[_Task], forms: set[str]) -> None:
    for task in tasks:
        task.topic = task.topic or form_of(task.words, forms)


def _topic(episode: Episode) -> str | None:
    return None if episode.topic == OTHER else episode.topic


def _tasks(episodes: Iterable[Episode]) -> list[_Task]:
    groups: defaultdict[tuple[str, str], list[Episode]] = defaultdict(list)
    for episode in episodes:
        groups[episode.dataset, episode.task_id or user_text(episode.messages)].append(episode)
    return [
        _Task(
            group,
            # A success shows best which tools the task calls for.
            _features(next((episode for episode in group if episode.success), group[0])),
            next(filter(None, map(_topic, group)), None),
            any(episode.probe for episode in group),
        )
        for group in groups.values()
    ]


def _features(episode: Episode) -> list[Feature]:
    tools = [c["function"]["name"] for m in episode.messages for c in m.get("tool_calls") or ()]
    said = dict.fromkeys(words(user_text(episode.messages)))
    return [
        *(("word", word) for word in said if word.isalpha()),
        *(("tool", tool) for tool in dict.fromkeys(tools)),
        *(("last", tool) for tool in tools[-1:]),
    ]


class _Topics:
    """The topics known so far, each as the mean vector of its tasks."""

    def __init__(self, tasks: Sequence[_Task]) -> None:
        self._tasks = tasks
        self._total = len(tasks)
        self._counts = Counter(feature for task in tasks for feature in task.features)
        shared = [feature for feature, n in self._counts.most_common(_MAX_FEATURES) if n > 1]
        self._columns = {feature: column for column, feature in enumerate(shared)}
        self._weights = {feature: self._weight(feature) for feature in shared}
        known: defaultdict[str, list[_Task]] = defaultdict(list)
        for task in tasks:
            if task.topic and not task.topic.startswith(PREFIX):
                known[task.topic].append(task)
        self._names: list[str] = []
        self._means = np.zeros((len(shared), 0), np.float32)
        self._add(known)

    def join(self, tasks: Iterable[_Task], close: float) -> None:
        """Give each task that has none the nearest topic, if that is close."""
        # A topic whose own tasks are much alike takes no task that is only loosely like them.
        cohesion = np.sum(self._means**2, axis=0)
        least = np.maximum(close, np.minimum(0.6 * cohesion, CLOSE))
        for task in tasks:
            if not task.topic:
                columns, values = self._sparse(task)
                likeness = values @ self._means[columns]
                likeness[likeness < least] = 0
                if likeness.any():
                    task.topic = self._names[likeness.argmax()]

    def found(self, tasks: Sequence[_Task], close: float, least: float = 0) -> None:
        """Make a topic of each large enough cluster among the tasks that have none."""
        new: dict[str, list[_Task]] = {}
        for members in self._clusters([task for task in tasks if not task.topic], close):
            if len(members) >= least:
                name = self._name(members, taken={OTHER, *self._names, *new})
                new[name] = members
                for task in members:
                    task.topic = name
        self._add(new)

    def are_free_form(self, tasks: Sequence[_Task]) -> bool:
        return sum(map(len, self._clusters(tasks, CLEAR))) < FREE_FORM * len(tasks)

    def forms(self, tasks: Sequence[_Task]) -> set[str]:
        """A topic's name is seen by all, so none is a scope's own word."""
        return new_forms([task.words for task in tasks], lambda w: not self._privacy.leaks(w))

    def _clusters(self, tasks: Sequence[_Task], close: float) -> list[list[_Task]]:
        vectors = np.zeros((len(tasks), len(self._columns)), np.float32)
        for vector, task in zip(vectors, tasks, strict=True):
            columns, values = self._sparse(task)
            vector[columns] = values
        least = max(MIN_TASKS, MIN_SHARE * min(self._total, _BLOCK))
        found = clusters(vectors @ vectors.T, close)
        return [[tasks[row] for row in rows] for rows in found if len(rows) >= least]

    @cached_property
    def _privacy(self) -> Privacy:
        return Privacy(episode for task in self._tasks for episode in task.episodes)

    def _add(self, topics: dict[str, list[_Task]]) -> None:
        means = np.zeros((len(self._columns), len(topics)), np.float32)
        for index, members in enumerate(topics.values()):
            for task in members:
                columns, values = self._sparse(task)
                means[columns, index] += values / len(members)
        self._names += topics
        self._means = np.hstack([self._means, means])

    def _weight(self, feature: Feature) -> float:
        kind, name = feature
        rarity = log(self._total / self._counts[feature])
        if kind != "word":
            return min(rarity, _MAX_WEIGHT)
        return 1.0 if is_grammar(name) else min(1 + rarity, _MAX_WEIGHT)

    def _sparse(self, task: _Task) -> tuple[NDArray[np.int_], NDArray[np.float32]]:
        """A task's columns and their values."""
        columns = np.array([self._columns.get(feature, -1) for feature in task.features], int)
        # A feature with no column matches nothing, but still makes its task less like others.
        values = np.array([self._weights.get(feature, 1) for feature in task.features], np.float32)
        is_word = np.array([kind == "word" for kind, _ in task.features], bool)
        said, called = (float(np.linalg.norm(values[part])) for part in (is_word, ~is_word))
        # Tools that every task calls say nothing, and are not scaled up to say more.
        share = _TOOL_WEIGHT * min(called, 1)
        values *= np.where(is_word, 1 / (said or 1), share / (called or 1))
        values /= hypot(bool(said), share) or 1
        return columns[columns >= 0], values[columns >= 0]

    def _name(self, members: Sequence[_Task], taken: set[str]) -> str:
        """The tool that marks these tasks out, or else up to three public words that do."""
        inside = Counter(feature for task in members for feature in task.features)
        typical = [feature for feature, n in inside.items() if 2 * n > len(members)]
        # The share of members that have it, times the share of its tasks that are members.
        marks = {feature: inside[feature] ** 2 / self._counts[feature] for feature in typical}
        best = sorted(typical, key=lambda feature: (-marks[feature], feature[0] != "last"))
        for kind, name in best:
            if kind != "word" and name not in taken and marks[kind, name] >= marks[best[0]] / 2:
                return name
        public = [w for kind, w in best if kind == "word" and not self._privacy.leaks(w)]
        chosen = _telling(public)
        name = "-".join(w for kind, w in typical if kind == "word" and w in chosen) or "topic"
        numbered = (name if n == 1 else f"{name}-{n}" for n in count(1))
        return next(candidate for candidate in numbered if candidate not in taken)


def _telling(candidates: Sequence[str]) -> list[str]:
    """The first three words that name something, or failing that the first two of grammar."""
    chosen: list[str] = []
    # Bigrams overlap, and many of them straddle two words, so the known ones go first.
    for word in sorted(candidates, key=lambda w: bool(UNSPACED.match(w)) and not is_common(w)):
        straddles = (
            UNSPACED.match(word)
            and not is_common(word)
            and any(is_grammar(character) or character in "".join(chosen) for character in word)
        )
        if len(word) > 1 and not is_grammar(word) and not straddles:
            chosen.append(word)
    return chosen[:3] or [word for word in candidates if len(word) > 1][:2]
