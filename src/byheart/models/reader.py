"""The one reader of structured replies, whichever model wrote them."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from byheart import limits
from byheart.errors import UnreadableReply
from byheart.experience.messages import Message, as_text, shorten
from byheart.models.base import Meter, Model, Prompt

_OPENING = re.compile(r'\{\s*["}]')
_MARK = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}]|```', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[}\]])', re.DOTALL)
# Models often leave a line break in a string unescaped.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
TOO_LONG = f"it is longer than {limits.REPLY:,} characters"


def ask[Shape: BaseModel](
    model: Model,
    meter: Meter,
    messages: Sequence[Message],
    shape: type[Shape],
    *,
    max_tokens: int | None = None,
) -> Shape:
    """Ask once for a `shape`. The call is counted even if its reply cannot be read."""
    prompt = Prompt(messages, schema=shape.model_json_schema(), max_tokens=max_tokens)
    reply = meter.complete(model, prompt)
    if reply.unreadable:
        raise UnreadableReply(f"The reply could not be read: {reply.unreadable}.")
    return read(reply.text, shape)


def read[Shape: BaseModel](text: str | None, shape: type[Shape]) -> Shape:
    """The last JSON object in `text` that fits `shape`: a model's drafts come before its answer."""
    if text and len(text) > limits.REPLY:
        raise UnreadableReply(f"The reply could not be read: {TOO_LONG}.")
    text = without_thoughts(text or "")
    fault = None
    spans = list(_objects(text))
    for start, end in reversed(spans):
        try:
            cleaned = _TRAILING_COMMA.sub(lambda match: match[1] or "", text[start:end])
            value = whole_characters(limits.loads(cleaned, _DECODER))
            found = shape.model_validate(value)
            # Where every field has a default, any stray object would otherwise fit.
            if found.model_fields_set or (not value and len(spans) == 1):
                return found
            fault = fault or "it has none of the fields asked for"
        except ValidationError as error:
            first = error.errors()[0]
            fault = fault or f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except ValueError as error:
            fault = fault or f"its JSON is broken ({error})"
    if not text:
        raise UnreadableReply("The reply could not be read: it is empty.")
    raise UnreadableReply(
        f"The reply could not be read: {fault or 'it holds no JSON object'}. "
        f"It began: {shorten(text, 120)}"
    )


def whole_characters(value: Any) -> Any:
    """Text that was cut inside an emoji holds half a surrogate pair, which UTF-8 cannot."""
    return json.loads(as_text(value).encode(errors="replace"))


def without_thoughts(text: str) -> str:
    """What follows a model's reasoning, which some chat templates open on its behalf."""
    text = text.strip()
    if text.startswith("<think>"):
        return text.partition("</think>")[2].strip()
    before, closed, after = text.partition("</think>")
    # Inside a JSON string, the tag is part of the answer.
    if closed and all(end <= len(before) for start, end in _objects(text) if start < len(before)):
        return after.strip()
    return text


def _objects(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the outermost objects, in one pass. One left open ends at its fence."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for mark in _MARK.finditer(text, opening.start()):
            depth += {"{": 1, "}": -1}.get(mark[0], 0)
            if depth == 0 or mark[0] == "```":
                end = mark.end()
                break
        yield opening.start(), end
