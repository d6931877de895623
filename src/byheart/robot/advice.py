"""Advice in sentences that a person or a model reads, and that the keyless path obeys."""

import re
from collections import defaultdict
from collections.abc import Sequence

from byheart.robot.interpreter import Choice, RuledOut

_MATCH = re.compile(
    r'Do not take the thing at \((\d+), (\d+)\) for ("[^"]*"|\{\d+\}(?: at \(\d+, \d+\))?)\.'
)
_PLAN = re.compile(r"Do not use the skill (\w+)\.")


def against_match(choice: Choice) -> str:
    x, y = choice.entity.at
    return f"Do not take the thing at ({x}, {y}) for {choice.label}."


def against_skill(name: str) -> str:
    return f"Do not use the skill {name}."


def matches_ruled_out(advice: Sequence[str]) -> RuledOut:
    found = defaultdict(list)
    for x, y, label in _MATCH.findall(" ".join(advice)):
        found[label].append((int(x), int(y)))
    return dict(found)


def skills_ruled_out(advice: Sequence[str]) -> set[str]:
    return set(_PLAN.findall(" ".join(advice)))
