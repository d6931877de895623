"""byheart's own format: one episode to a line, with nothing left out."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple, fields
from functools import cache
from math import isfinite

from pydantic import TypeAdapter, ValidationError

from byheart import limits
from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.experience.messages import checked
from byheart.formats.shapes import DECODER, Json
from byheart.formats.turns import tools_from

OWN = "byheart"
"""The key of what only byheart writes. Other logs use `id`, `source` and `usage` their own way."""

_SHARED = (
    *("messages", "tools", "success", "reward", "correction"),
    *("task_id", "dataset", "topic", "scope"),
)
_OWN = tuple(field.name for field in fields(Episode) if field.name not in _SHARED)
_ABSENT: tuple[object, ...] = (None, "", [])


def to_line(episode: Episode) -> bytes:
    record = {name: value for name in _SHARED if (value := getattr(episode, name)) not in _ABSENT}
    record[OWN] = {name: getattr(episode, name) for name in _OWN} | {"usage": asdict(episode.usage)}
    try:
        line = json.dumps(record, ensure_ascii=False, allow_nan=False)
    except ValueError:  # No other program could read Python's NaN or Infinity.
        line = json.dumps(DECODER.decode(json.dumps(record)), ensure_ascii=False)
    # Half of a surrogate pair, which UTF-8 cannot hold, becomes its JSON escape.
    return line.encode(errors="backslashreplace") + b"\n"


def as_array(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The lines as one JSON value, without holding them all."""
    yield b"["
    for number, line in enumerate(lines):
        yield b"," + line if number else line
    yield b"]\n"


def from_export(record: Json, labels: Json) -> Episode:
    """The episode as it was: nothing in its messages is converted or mended."""
    if not isinstance(record[OWN], dict):
        raise BadInput(f"{OWN} must be an object")
    own = {name: record[OWN][name] for name in _OWN if name in record[OWN]}
    try:
        typed = _validator().validate_python({"messages": [], **own})
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"{OWN}.{fault['loc'][0]}: {fault['msg']}") from None
    _check_own(typed)
    return Episode(
        checked(record.get("messages")),
        tools_from(record.get("tools")),
        **labels,
        **{name: getattr(typed, name) for name in own},
    )


def _check_own(episode: Episode) -> None:
    """Values of the right type, which the store's columns or a date still could not hold."""
    fitting = {
        "id": 0 < len(episode.id) <= limits.NAME and not limits.NOT_TEXT.search(episode.id),
        "version": 0 <= (episode.version or 0) < 2**31,
        "created": 0 <= episode.created < 2**35,
        "usage": all(0 <= count < 2**53 for count in astuple(episode.usage)),
        "metrics": all(map(isfinite, episode.metrics.values())),
        "states": not any(map(limits.NOT_TEXT.search, set().union(*episode.states))),
    }
    for name, fits in fitting.items():
        if not fits:
            raise BadInput(f"{OWN}.{name} is not one that byheart could have written")


@cache
def _validator() -> TypeAdapter[Episode]:
    return TypeAdapter(Episode)
