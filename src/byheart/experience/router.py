"""The router: from what a user has said so far to a topic, or to none where it is unsure.

It is a ridge regression from words and pairs of words to topics. Text that is like nothing it has
seen scores near 0 for all of them. How clear a lead must be is set on tasks left out one at a time.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from math import log

import numpy as np
from numpy.typing import NDArray

from byheart.experience.episode import Episode
from byheart.experience.messages import Message, text_of
from byheart.experience.topics import OTHER
from byheart.experience.words import words

RIGHT = 0.95
"""The share of its sure answers that should be right."""
FAMILIAR = 0.4
"""The least score of an answer. One of 1 is typical of a topic's own tasks."""
LEADS = (0.2, 0.8)
"""The least and the most by which it is ever asked to beat the next."""

_RIDGE = 0.3
_FEATURES = 4000
_CHARACTERS = 2000
"""Of a long text, so many are read at each end."""


class Router:
    def __init__(self, episodes: Iterable[Episode]) -> None:
        """Give one episode of each task. Those of the topic `other` show what belongs to none."""
        known = [episode for episode in episodes if episode.topic and _turns(episode.messages)]
        self.topics = sorted({str(episode.topic) for episode in known} - {OTHER})
        views = [_views(episode.messages) for episode in known]
        rows = [_features(text) for texts in views for text in texts]
        counts = Counter(feature for row in rows for feature in row)
        self._columns = {f: n for n, (f, _) in enumerate(counts.most_common(_FEATURES))}
        # Rare words are mostly a task's values, and must not outweigh the words of its kind.
        self._rarity = {f: min(1 + log(len(rows) / counts[f]), 2) for f in self._columns}
        seen = np.zeros((len(rows), len(self._columns)), np.float32)
        for vector, row in zip(seen, rows, strict=True):
            columns, values = self._sparse(row)
            vector[columns] = values
        labels = [e.topic for e, texts in zip(known, views, strict=True) for _ in texts]
        wanted = np.array([[label == t for t in self.topics] for label in labels], np.float32)
        wanted = wanted.reshape(len(rows), len(self.topics))
        inverse = np.linalg.inv(seen @ seen.T + _RIDGE * np.eye(len(rows), dtype=np.float32))
        dual = inverse @ wanted
        self._weights = seen.T @ dual
        # What each task would score had it been left out, with no need to fit again.
        left_out, end = wanted.copy(), 0
        for texts in views:
            own = slice(end, end := end + len(texts))
            left_out[own] -= np.linalg.solve(inverse[own, own], dual[own])
        self._lead = _lead_needed(left_out, wanted) if len(self.topics) > 1 else LEADS[0]

    def topic(
        self, messages: Sequence[Message], alike: Mapping[str, Hashable] | None = None
    ) -> str | None:
        """By the user's last turn, or if that says too little, by all of them.

        Topics with the same value in `alike` need not be told apart: the likeliest is returned.
        """
        turns = _turns(messages)
        for text in dict.fromkeys([*turns[-1:], "\n".join(turns)]):
            if topic := self._sure(text, alike or {}):
                return topic
        return None

    def _sure(self, text: str, alike: Mapping[str, Hashable]) -> str | None:
        columns, values = self._sparse(_features(text))
        scores = dict(zip(self.topics, (values @ self._weights[columns]).tolist(), strict=True))
        groups: dict[Hashable, list[str]] = {}
        for topic in self.topics:
            groups.setdefault((alike[topic],) if topic in alike else topic, []).append(topic)
        totals = [(sum(scores[topic] for topic in group), group) for group in groups.values()]
        (best, group), (second, _), *_ = [*sorted(totals, reverse=True), (0, []), (0, [])]
        sure = best >= FAMILIAR and best - second >= self._lead
        return max(group, key=scores.__getitem__) if sure else None

    def _sparse(self, features: list[str]) -> tuple[NDArray[np.int_], NDArray[np.float32]]:
        # A feature with no column matches nothing, but still makes its text less like the others.
        values = np.array([self._rarity.get(feature, 2) for feature in features], np.float32)
        columns = np.array([self._columns.get(feature, -1) for feature in features], int)
        values /= np.linalg.norm(values) or 1
        return columns[columns >= 0], values[columns >= 0]


def accuracy(
    router: Router, episodes: Iterable[Episode], alike: Mapping[str, Hashable], whole: bool = False
) -> dict[str, Counter[str]]:
    """By true topic, how many are `right`, `wrong` and `unsure`, at the first turn or the last."""
    counts: dict[str, Counter[str]] = {}
    for episode in episodes:
        first = [{"role": "user", "content": episode.request}]
        found, true = router.topic(episode.messages if whole else first, alike), str(episode.topic)
        right = found == true or (true in alike and alike.get(found or "") == alike[true])
        kind = "unsure" if found is None else "right" if right else "wrong"
        counts.setdefault(true, Counter())[kind] += 1
    return counts


def _turns(messages: Sequence[Message]) -> list[str]:
    return [text_of(message) for message in messages if message["role"] == "user"]


def _views(messages: Sequence[Message]) -> list[str]:
    """What is in sight at a conversation's start, and at its end."""
    turns = _turns(messages)
    return list(dict.fromkeys([turns[0], "\n".join(turns)]))


def _features(text: str) -> list[str]:
    if len(text) > 2 * _CHARACTERS:
        text = f"{text[:_CHARACTERS]} {text[-_CHARACTERS:]}"
    said = [word for word in words(text) if not any(map(str.isdigit, word))]
    return list(dict.fromkeys([*said, *map(" ".join, pairwise(["", *said]))]))


def _lead_needed(scores: NDArray[np.float32], wanted: NDArray[np.float32]) -> float:
    """The least with which enough of the answers are right."""
    second, best = np.sort(scores)[:, -2:].T
    right = wanted[np.arange(len(scores)), scores.argmax(axis=1)]
    for lead in np.linspace(*LEADS, 25):
        sure = (best >= FAMILIAR) & (best - second >= lead)
        if right[sure].sum() >= RIGHT * sure.sum():
            return float(lead)
    return LEADS[1]
