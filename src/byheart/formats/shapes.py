"""Looks into JSON that others wrote, where any value may be of any type."""

import json
from typing import Any

from byheart import limits
from byheart.errors import BadInput

Json = dict[str, Any]

DECODER = json.JSONDecoder(parse_constant=lambda name: None)
"""Python writes a missing number as NaN, which is not JSON: it is read as null."""


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or "from" in value)


def parsed(value: Any, what: str) -> Any:
    """`value`, decoded if it is JSON inside a string."""
    if not isinstance(value, str):
        return value
    try:
        return limits.loads(value, DECODER) if value else None
    except ValueError as error:
        raise BadInput(f"{what} must be valid JSON ({error})") from None


def objects(value: Any, what: str) -> list[Json]:
    """`value` as a list of objects, which is empty if `value` is absent."""
    value = parsed(value, what)
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise BadInput(f"{what} must be a list of objects")
    return value


def at(value: Any, *paths: str) -> Any:
    """What lies at the first of the dotted `paths` that leads to something."""
    if not isinstance(value, dict):
        return None
    for path in paths:
        if "." in path:
            first, _, rest = path.partition(".")
            found = at(value[first], rest) if first in value else None
        else:
            found = value.get(path)
        if found is not None:
            return found
    return None


def count(value: Any, *paths: str) -> int:
    """The count at one of `paths`, or 0: a log's odd accounting is no reason to refuse it."""
    text = str(at(value, *paths)).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
