"""Chat completions on the wire: whole, or as server-sent events."""

import re
import time
from collections import defaultdict
from secrets import token_hex
from typing import Any

from byheart.experience.episode import Usage
from byheart.experience.messages import Message, as_text
from byheart.store.quick_json import decoded, encoded

Json = dict[str, Any]

STREAM = "text/event-stream"
DONE = b"data: [DONE]\n\n"
_TEXT_OF = {"function": "arguments", "custom": "input"}
_ROLE = re.compile(rb'"role"\s*:\s*"assistant"')
_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n|\r\r")


def failure(message: str, kind: str) -> Json:
    """An error in the shape that OpenAI's clients read."""
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def completion_of(message: Message, model: Any, usage: Usage) -> Json:
    """A reply that byheart made itself."""
    reason = "tool_calls" if message.get("tool_calls") else "stop"
    return {
        "id": f"chatcmpl-{token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.tokens,
        },
    }


def usage_of(completion: Json) -> Usage:
    counts = completion.get("usage") or {}
    tokens = (counts.get("prompt_tokens"), counts.get("completion_tokens"))
    return Usage(1, *(int(count) if isinstance(count, int | float) else 0 for count in tokens))


def event_of(value: Json) -> bytes:
    return b"data: %b\n\n" % encoded(value)


def events_of(completion: Json, with_usage: bool) -> bytes:
    """A completion as a stream."""
    choice = completion["choices"][0]
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    head = completion | {"object": "chat.completion.chunk", "usage": None}
    chunks = [
        head | {"choices": [{"index": 0, "delta": part, "finish_reason": reason}]}
        for part, reason in ((delta, None), ({}, choice["finish_reason"]))
    ]
    if with_usage and completion.get("usage"):
        chunks.append(head | {"choices": [], "usage": completion["usage"]})
    return b"".join(map(event_of, chunks)) + DONE


def without_role(events: bytes) -> bytes:
    """Within a JSON string, the quotes would be escaped."""
    return _ROLE.sub(b'"role":null', events)


class Events:
    """Cuts a stream into whole events, wherever its chunks happen to end."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        searched = max(0, len(self.rest) - 3)
        self.rest += chunk
        ends = [found.end() for found in _BLANK_LINE.finditer(self.rest, searched)]
        events = [bytes(self.rest[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
        del self.rest[: max(ends, default=0)]
        return events


class Assembly:
    """Puts the first choice of a stream back together. It never raises."""

    def __init__(self) -> None:
        self.done = False
        self.calling = False
        """Whether the model has begun a call."""
        self.named_role = False
        """Whether the role came before any call. Clients would add a second one to the first."""
        self._spoiled = self._failed = False
        self._head: Json = {}
        self._reason: str | None = None
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._before_calls: dict[str, int] = {}
        self._calls: list[tuple[Json, list[str]]] = []
        self._by_index: dict[Any, tuple[Json, list[str]]] = {}

    def add(self, event: bytes) -> None:
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data.strip() == b"[DONE]":
            self.done = True
        elif data.strip():
            try:
                self._add(decoded(data))
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                self._spoiled = True

    @property
    def is_cut(self) -> bool:
        """Whether nothing has yet told the client that the reply ended, or that it failed."""
        return not (self.done or self._reason or self._failed)

    def completion(self) -> Json | None:
        """None unless the stream held a whole reply."""
        ended = self._reason or (self.done and (self._texts or self._calls))
        if self._spoiled or self._failed or not ended:
            return None
        message: Message = {"role": "assistant", "content": None}
        message |= {name: "".join(parts) for name, parts in self._texts.items()}
        if self._calls:
            message["tool_calls"] = [_whole(call, "".join(parts)) for call, parts in self._calls]
        choice = {"index": 0, "message": message, "finish_reason": self._reason}
        return self._head | {"choices": [choice]}

    def unsent(self) -> Message:
        """The text that came with the first call or after it."""
        texts = {k: "".join(v[self._before_calls.get(k, 0) :]) for k, v in self._texts.items()}
        role = {} if self.named_role else {"role": "assistant"}
        return role | {name: text for name, text in texts.items() if text}

    def _add(self, chunk: Json) -> None:
        self._failed |= bool(chunk.get("error"))
        self._head |= {name: value for name, value in chunk.items() if value}
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            self._reason = choice.get("finish_reason") or self._reason
            delta = choice.get("delta") or {}
            if old_style := delta.get("function_call"):
                self._add_call({"index": 0, "function": old_style})
            for entry in delta.get("tool_calls") or ():
                self._add_call(entry)
            self.named_role |= bool(delta.get("role")) and not self.calling
            for name, value in delta.items():
                if name != "role" and isinstance(value, str):
                    self._texts[name].append(value)

    def _add_call(self, entry: Json) -> None:
        if not self.calling:
            self._before_calls = {name: len(parts) for name, parts in self._texts.items()}
        self.calling = True
        index, kind = entry.pop("index", None), "custom" if entry.get("custom") else "function"
        piece = entry.pop(kind, None) or {}
        known, id = self._by_index.get(index), entry.get("id")
        # Some servers give every call the same index, or none. A new id and a name then start one.
        if not known or (id and piece.get("name") and known[0].get("id", id) != id):
            known = self._by_index[index] = ({"type": kind}, [])
            self._calls.append(known)
        call, parts = known
        parts.append(as_text(piece.get(_TEXT_OF[kind]) or ""))
        call |= {name: value for name, value in entry.items() if value}
        if piece.get("name"):
            call[kind] = {"name": piece["name"]}


def _whole(call: Json, text: str) -> Json:
    kind = "custom" if "custom" in call else "function"
    return call | {kind: call.get(kind, {}) | {_TEXT_OF[kind]: text}}
