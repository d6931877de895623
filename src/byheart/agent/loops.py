"""Keeping a model out of loops: what has just proved fruitless is not offered again."""

from collections.abc import Sequence

from byheart.experience.messages import Call, Step


def untried(legal: Sequence[Call], steps: Sequence[Step]) -> Sequence[Call]:
    """`legal`, less the calls that repeated an old step since the last new one. Never none."""
    seen: set[tuple[str, str | None]] = set()
    fruitless: set[str] = set()
    for step in steps:
        if (outcome := (str(step.call), step.result)) in seen:
            fruitless.add(outcome[0])
        else:
            seen.add(outcome)
            fruitless.clear()
    return [call for call in legal if str(call) not in fruitless] or legal
