"""Shared words are the one prior about a world: a call is likely to concern what it names."""

from byheart.experience.messages import Call
from byheart.skills.code import words


def names(call: Call, fact: str) -> bool:
    return bool(subject(call)) and subject(call) <= words(fact)


def subject(call: Call) -> frozenset[str]:
    """The words of its arguments. Facts that share them are the likelier causes and effects."""
    return words(" ".join(map(str, call.arguments.values())))
