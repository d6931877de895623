"""Whether a released topic's scores have fallen, by a likelihood-ratio test for a change point."""

from collections.abc import Sequence
from math import log

WINDOW = 100
"""A fall is looked for among the latest so many scores."""
THRESHOLD = 10.0
"""Set so that under 5% of steady runs of 1,000 episodes raise an alarm."""
SUSPICION = 4.0
"""From here on a fall is worth looking into, where the world can be asked."""
ONE_LOOK = 3.0
"""The threshold for one comparison, which chance then passes less than once in a hundred times."""


def has_fallen(
    recent: Sequence[float], earlier_sum: float, earlier_count: int, threshold: float = THRESHOLD
) -> bool:
    """Whether some tail of `recent` is too far below all that came before it."""
    count, total = earlier_count + len(recent), earlier_sum + sum(recent)
    steady, tail = _likelihood(total, count), 0.0
    for length, score in enumerate(reversed(recent), 1):
        tail += score
        if length < count and tail / length < total / count:
            changed = _likelihood(tail, length) + _likelihood(total - tail, count - length)
            if changed - steady > threshold:
                return True
    return False


def is_lower(now: Sequence[float], before: Sequence[float]) -> bool:
    """Whether the scores `now` are too far below those `before` for chance."""
    apart = _likelihood(sum(now), len(now)) + _likelihood(sum(before), len(before))
    together = _likelihood(sum(now) + sum(before), len(now) + len(before))
    return sum(now) * len(before) < sum(before) * len(now) and apart - together > ONE_LOOK


def _likelihood(total: float, count: int) -> float:
    """As for coin flips, which no other scores in 0..1 outdo in spread."""
    return sum(part * log(part / count) for part in (total, count - total) if part > 0)
