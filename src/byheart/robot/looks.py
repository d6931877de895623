"""What words look like: a phrase's colours are taken to be the sum of its words' colours."""

from collections.abc import Mapping, Sequence

import numpy as np

from byheart.robot.entities import COLOURS
from byheart.robot.images import Array

Looks = Mapping[str, Mapping[int, float]]
"""By word, how much it adds to each colour. The empty word stands for any that was never met."""

ROUNDS = 8
_FAINT = 0.004


def learn_looks(examples: Sequence[tuple[str, Array]]) -> Looks:
    """From phrases and the colours of what they named, by expectation maximisation."""
    if not examples:
        return {}
    vocabulary = sorted({word for phrase, _ in examples for word in phrase.split()})
    has = np.array([[word in phrase.split() for word in vocabulary] for phrase, _ in examples])
    seen = np.array([colours for _, colours in examples])
    looks = np.tile(seen.mean(axis=0) + 1e-4, (len(vocabulary), 1))
    for _ in range(ROUNDS):
        sums = has @ looks + 1e-9
        looks *= (has.T @ (seen / sums)) / (has.T @ (1 / sums.sum(axis=1, keepdims=True)))
    rows = {"": seen.mean(axis=0) / 2} | dict(zip(vocabulary, looks, strict=True))
    return {
        word: {int(n): round(float(row[n]), 3) for n in np.flatnonzero(row >= _FAINT)}
        for word, row in rows.items()
    }


def look_of(phrase: str, looks: Looks) -> Array:
    """The share of each colour that a thing so named should have."""
    colours = np.full(COLOURS, 1e-6)
    for word in set(phrase.casefold().split()):
        for colour, weight in looks.get(word, looks.get("", {})).items():
            colours[colour] += weight
    shares: Array = colours / colours.sum()
    return shares
