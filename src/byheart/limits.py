"""How large and how deep input may be. docs/limits.md says where each limit holds.

They are checked where input comes in, never where the store is read, so whatever an earlier
version took still opens and exports.
"""

import json
import re
from typing import Any

from byheart.errors import BadInput

MB = 1 << 20
REQUEST = 32 * MB
"""Bytes of a chat request, or characters of a task's request."""
RESPONSE = 128 * MB
"""Bytes in which a model's server answers. A stream spends some 300 on each token."""
REPLY = 2_000_000
"""Characters of a model's reply that byheart itself reads."""
EPISODE = 64 * MB
"""Characters of an episode's messages, or of its tools, as JSON."""
RECORD = 60_000_000
"""Characters of one line or record of a log: a little less than an episode."""
SKILL = 200_000
"""Characters of a skill's code."""
NAME = 512
"""Characters of a scope or a topic. PostgreSQL indexes at most 2,704 bytes."""
DEPTH = 100
"""Levels of lists and objects. Python's own stack ends at 1,000."""

TOO_DEEP = f"the JSON is nested more than {DEPTH} levels deep"
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
"""What a database's text cannot hold."""
_NESTING = (dict, list, tuple)


def check_length(what: str, length: int, limit: int) -> None:
    if length > limit:
        raise BadInput(f"{what} may be at most {limit:,} characters long")


def check_request(request: str) -> None:
    check_length("a request", len(request), REQUEST)


def check_episode(messages: object, tools: object, scope: object, topic: object) -> None:
    """All but its size, which the store measures as it writes it."""
    check_depth([messages, tools])
    for what, name in (("scope", scope), ("topic", topic)):
        if isinstance(name, str):
            check_length(f"a {what}", len(name), NAME)
            if NOT_TEXT.search(name):
                raise BadInput(f"{what} holds a character that is not text: {name!r}")


def check_depth(value: Any, room: int = DEPTH) -> None:
    """Depth first, so that a value which holds itself is refused at once."""
    if isinstance(value, _NESTING):
        if not room:
            raise BadInput(TOO_DEEP)
        for inner in value.values() if isinstance(value, dict) else value:
            if type(inner) is not str and inner is not None:
                check_depth(inner, room - 1)


def loads(text: str, decoder: json.JSONDecoder = json.JSONDecoder()) -> Any:  # noqa: B008
    """`json.loads` for text that others wrote. All that it raises is a `ValueError`."""
    try:
        value = decoder.decode(text)
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    if text.count("[") + text.count("{") > DEPTH:
        check_depth(value)
    return value
