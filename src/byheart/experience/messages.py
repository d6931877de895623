"""OpenAI-style chat messages, the one shape in which byheart keeps a conversation."""

import json
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from byheart import limits
from byheart.errors import BadInput

Message = dict[str, Any]
ToolSpec = dict[str, Any]
"""`{"type": "function", "function": {"name", "description", "parameters"}}`"""

ROLES = ("system", "developer", "user", "assistant", "tool")
UNTAUGHT = {"weight": 0}
"""Marks an assistant's message that is not to be trained on, as in OpenAI's fine-tuning files."""
EXAMPLE = "byheart_example"
"""The key that marks a message of an earlier episode, in a local model's prompt."""


@dataclass(frozen=True, slots=True)
class Call:
    """A tool's name and arguments. Two calls are equal whatever their ids."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    id: str = field(default="", compare=False)

    def __str__(self) -> str:
        """The call as Python, with arguments in order of name: `find(id=7)`."""
        arguments = ", ".join(f"{k}={v!r}" for k, v in sorted(self.arguments.items()))
        return f"{self.name}({arguments})"


@dataclass(frozen=True, slots=True)
class Step:
    """A call, and its result if it got one. `turn` is the index of the message that made it."""

    call: Call
    result: str | None
    turn: int


def text_of(message: Message) -> str:
    """A message's text, whether its content is a string, a list of parts or absent."""
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
    return content or ""


def is_text(message: Message) -> bool:
    content = message.get("content")
    return not isinstance(content, list) or all("text" in part for part in content)


def is_taught(message: Message) -> bool:
    return not UNTAUGHT.items() <= message.items()


def request_of(messages: Iterable[Message]) -> str:
    """What was asked: the first user message."""
    return next((text_of(m) for m in messages if m["role"] == "user"), "")


def user_text(messages: Iterable[Message]) -> str:
    """All that the user said."""
    return "\n".join(text_of(m) for m in messages if m["role"] == "user")


def calls_of(message: Message) -> list[Call]:
    """A message's calls. Arguments that are no JSON object are kept whole, under `input`."""
    calls = []
    for entry in message.get("tool_calls") or ():
        text = entry["function"]["arguments"]
        try:
            arguments = limits.loads(text or "{}")
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            arguments = {"input": text}
        calls.append(Call(entry["function"]["name"], arguments, entry.get("id") or ""))
    return calls


def steps_of(messages: Sequence[Message]) -> list[Step]:
    """Pair each call with its result: by id, and in order where ids repeat or are missing."""
    steps: list[Step] = []
    waiting: OrderedDict[int, None] = OrderedDict()
    by_id: defaultdict[str, deque[int]] = defaultdict(deque)
    for turn, message in enumerate(messages):
        if calls := calls_of(message):
            # Logs may hold parallel calls as separate messages, with all results after them.
            if turn and messages[turn - 1]["role"] != "assistant":
                waiting.clear()
                by_id.clear()
            for call in calls:
                waiting[len(steps)] = None
                by_id[str(call.id)].append(len(steps))
                steps.append(Step(call, None, turn))
        elif message["role"] == "tool" and waiting:
            oldest = steps[next(iter(waiting))].call.id
            index = (by_id[str(message.get("tool_call_id"))] or by_id[str(oldest)]).popleft()
            del waiting[index]
            steps[index] = Step(steps[index].call, text_of(message), steps[index].turn)
    return steps


def assistant_message(text: str = "", calls: Sequence[Call] = ()) -> Message:
    if not calls:
        return {"role": "assistant", "content": text}
    entries = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": as_text(call.arguments)},
        }
        for call in calls
    ]
    return {"role": "assistant", "content": text or None, "tool_calls": entries}


def tool_message(call: Call, result: str) -> Message:
    return {"role": "tool", "tool_call_id": call.id, "content": result}


def as_text(value: Any) -> str:
    """A tool's result as a model reads it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def as_value(result: str) -> Any:
    """A tool's result as a skill reads it: parsed if it is a JSON object or list."""
    if result.lstrip()[:1] in ("{", "["):
        try:
            return limits.loads(result)
        except ValueError:
            pass
    return result


def transcript(messages: Sequence[Message], clip: int = 300) -> str:
    """The conversation as plain lines, without its system prompt, each part cut to `clip`."""
    lines = []
    for message in messages:
        role = message["role"]
        if role not in ("system", "developer") and (text := text_of(message)):
            lines.append(f"{'result' if role == 'tool' else role}: {shorten(text, clip)}")
        lines += [f"call: {shorten(str(call), clip)}" for call in calls_of(message)]
    return "\n".join(lines)


def shorten(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length and len(text) <= 4 * length else line[: length - 1] + "…"


def estimate_tokens(text: str) -> int:
    """A count for budgets, where the tokenizer is unknown. It errs high for ordinary text."""
    return -(-len(text.encode(errors="replace")) // 3)


def checked(messages: object) -> list[Message]:
    """`messages` in the shape that the rest of byheart relies on, or an error that says why not."""
    if not isinstance(messages, list | tuple) or not messages:
        raise BadInput("messages must be a list that is not empty")
    return [_checked(message, number) for number, message in enumerate(messages, 1)]


def _checked(given: Any, number: int) -> Message:
    # Programs often append the SDK's own reply objects to their list of messages.
    given = given.model_dump(exclude_none=True) if hasattr(given, "model_dump") else given
    if not isinstance(given, dict):
        raise BadInput(f"message {number} must be an object, not {type(given).__name__}")
    message = dict(given)
    if message.get("role") == "function":
        message["role"] = "tool"
    if function := message.pop("function_call", None):
        message["tool_calls"] = [{"function": function}]
    if message.get("role") not in ROLES:
        raise BadInput(f"message {number} has role {message.get('role')!r}; use one of {ROLES}")
    content = message.get("content")
    is_parts = isinstance(content, list) and all(
        isinstance(part, dict) and "type" in part for part in content
    )
    if not (is_parts or content is None or isinstance(content, str)):
        if message["role"] != "tool":
            raise BadInput(f"the content of message {number} must be text or a list of parts")
        message["content"] = as_text(content)
    if calls := message.get("tool_calls"):
        if not isinstance(calls, list):
            raise BadInput(f"the tool_calls of message {number} must be a list")
        message["tool_calls"] = [_checked_call(entry, number) for entry in calls]
    return message


def _checked_call(entry: Any, number: int) -> dict[str, Any]:
    entry = entry.model_dump(exclude_none=True) if hasattr(entry, "model_dump") else entry
    function = None
    if isinstance(entry, dict):
        function = entry.get("function") or entry.get("custom") or entry
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadInput(f"a call in message {number} has no function name")
    arguments = as_text(function.get("arguments") or function.get("input") or {})
    return {
        "id": entry.get("id") or "",
        "type": "function",
        "function": {"name": function["name"], "arguments": arguments},
    }
