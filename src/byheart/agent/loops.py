"""Keeping a model out of loops: what has just proved fruitless is not offered again."""

from collections.abc import Sequence
from itertools import pairwise, repeat

from byheart.experience.episode import CLOCK, State
from byheart.experience.messages import Call, Step


def untried(
    legal: Sequence[Call], steps: Sequence[Step], states: Sequence[State] = ()
) -> Sequence[Call]:
    """`legal`, less the calls that repeated an old step since the last new one. Never none.

    `states` are those before and after each step. Where they show a clock, every step that takes
    time is new, and none that leaves them as they were.
    """
    seen: set[tuple[str, str | None, str]] = set()
    fruitless: set[str] = set()
    for step, (before, after) in zip(steps, pairwise(states or repeat({})), strict=False):
        outcome = str(step.call), step.result, str(after)
        if outcome in seen or (CLOCK in after and after == before):
            fruitless.add(outcome[0])
        else:
            seen.add(outcome)
            fruitless.clear()
    return [call for call in legal if str(call) not in fruitless] or legal
