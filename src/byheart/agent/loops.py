"""Keeping a model out of loops: what has just proved fruitless is not offered again."""

from collections.abc import Sequence
from itertools import repeat

from byheart.experience.episode import State
from byheart.experience.messages import Call, Step


def untried(
    legal: Sequence[Call], steps: Sequence[Step], states: Sequence[State] = ()
) -> Sequence[Call]:
    """`legal`, less the calls that repeated an old step since the last new one. Never none.

    `states` are those after each step. One that shows a clock makes every step new that takes time.
    """
    seen: set[tuple[str, str | None, str]] = set()
    fruitless: set[str] = set()
    for step, state in zip(steps, states or repeat(None), strict=False):
        if (outcome := (str(step.call), step.result, str(state))) in seen:
            fruitless.add(outcome[0])
        else:
            seen.add(outcome)
            fruitless.clear()
    return [call for call in legal if str(call) not in fruitless] or legal
