"""JSON on the paths that every request takes.

pydantic's is several times as fast as Python's, but refuses half a surrogate pair. JSON allows
one, and a client sends it when it has cut a text in the middle of an emoji.
"""

import json
from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json, to_json

_EXACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def decoded(data: bytes) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:
        return json.loads(data)


def encoded(value: Any) -> bytes:
    try:
        return to_json(value)
    except ValueError:
        return json.dumps(value, separators=(",", ":")).encode()


def canonical(value: Any) -> bytes:
    """Byte for byte what Python's own encoder gives, since stored digests were made from that."""
    try:
        if _is_plain([value]):
            return to_json(value)
    except TypeError, ValueError:
        pass
    return _EXACT.encode(value).encode(errors="surrogatepass")


def _is_plain(values: Iterable[Any]) -> bool:
    """pydantic writes an exponent its own way, and takes what is not JSON at all."""
    for value in values:
        kind = type(value)
        if kind is str or value is None:
            continue
        if kind is dict:
            # The quickest check that every key is text.
            "".join(value)
            if not _is_plain(value.values()):
                return False
        elif kind is list or kind is tuple:
            if not _is_plain(value):
                return False
        elif kind not in (int, bool) and not (kind is float and 1e-3 < abs(value) < 1e15):
            return False
    return True
