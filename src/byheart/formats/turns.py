"""Turns the messages and tools of each API into OpenAI's chat shape.

The APIs say the same few things (text, a call, a result) under different names that never clash,
so each item is read by its own shape, and no format has to be guessed for a whole file.
"""

from collections import OrderedDict, defaultdict, deque
from functools import lru_cache
from typing import Any

from byheart import limits
from byheart.errors import BadInput
from byheart.experience.messages import (
    ROLES,
    UNTAUGHT,
    Message,
    ToolSpec,
    as_text,
    checked,
    is_taught,
)
from byheart.formats import sharegpt
from byheart.formats.shapes import Json, at, objects, parsed
from byheart.store.quick_json import decoded, encoded

_CHAT_ROLES = (*ROLES, "function")
_CHAT_PARTS = ("text", "image_url", "input_audio", "file", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text")
_PROVIDER_TOOLS = ("web_search_", "web_fetch_", "code_execution_", "tool_search_tool_")
"""How the types begin of the tools that Anthropic runs itself."""


def is_chat(item: Json) -> bool:
    """Whether `item` is an OpenAI chat message already."""
    content, role = item.get("content"), item.get("role")
    if role not in _CHAT_ROLES or "parts" in item:
        return False
    has_parts = isinstance(content, list) and role != "tool"
    return not has_parts or all(at(part, "type") in _CHAT_PARTS for part in item["content"])


def messages_from(items: list[Json]) -> list[Message]:
    """Chat messages, Responses items, Anthropic or GenAI messages, or ShareGPT turns."""
    converted: list[Message] = []
    for item in items:
        if "from" in item or item.get("role") in ("human", "gpt", "function_call", "observation"):
            new = sharegpt.from_sharegpt(item, converted[-1] if converted else None)
        else:
            new = _from_message(item) if "role" in item else _from_item(item)
        converted += new if is_taught(item) else [message | UNTAUGHT for message in new]
    messages: list[Message] = []
    for message in checked(converted) if converted else ():
        _append(messages, message)
    return messages


def _append(messages: list[Message], message: Message) -> None:
    """Some APIs split one reply into an item for its text and one for each call: join them."""
    last = messages[-1] if messages else {}
    if last.get("role") == message["role"] == "assistant" and message.get("tool_calls"):
        contents = [m["content"] for m in (last, message) if m.get("content")]
        if len(contents) < 2:
            last["content"] = contents[0] if contents else None
            last["tool_calls"] = last.get("tool_calls") or []
            last["tool_calls"] += message["tool_calls"]
            last |= {} if is_taught(message) else UNTAUGHT
            return
    messages.append(message)


def _from_item(item: Json) -> list[Message]:
    """A Responses item that is no message. What the provider ran itself has no `call_id`."""
    kind = item.get("type")
    if not isinstance(kind, str) or kind == "message":
        raise BadInput("a message has no role")
    if item.get("execution") == "server":
        return []
    if kind == "tool_search_output":
        return [_result(item.get("call_id"), item.get("tools"))]
    if kind.endswith("_call_output"):
        return [_result(at(item, "call_id", "id"), item.get("output"))]
    if kind in ("function_call", "custom_tool_call") or (
        kind.endswith("_call") and item.get("call_id")
    ):
        name = item.get("name") if kind in ("function_call", "custom_tool_call") else kind
        arguments = at(item, "arguments", "input", "action", "operation")
        if actions := item.get("actions"):
            arguments = {"actions": actions}
        call = {"id": item.get("call_id"), "name": name, "arguments": arguments}
        return [{"role": "assistant", "content": None, "tool_calls": [call]}]
    return []


def _from_message(item: Json) -> list[Message]:
    """A message whose parts may hold calls and results, which chat keeps apart."""
    role = "assistant" if item["role"] == "model" else item["role"]
    content = at(item, "parts", "content")
    results, calls, said = [], [], []
    if isinstance(content, list) and (role != "tool" or "parts" in item):
        for part in objects(content, "a message's content"):
            match part.get("type"):
                case "tool_use" | "tool_call":
                    arguments = at(part, "input", "arguments")
                    calls.append(
                        {"id": part.get("id"), "name": part.get("name"), "arguments": arguments}
                    )
                case "tool_result" | "tool_call_response":
                    output = at(part, "content", "response", "result")
                    result = _result(at(part, "tool_use_id", "id"), output)
                    results.append(result | ({"is_error": True} if part.get("is_error") else {}))
                case _:
                    said.append(part)
        content = _content(said)
    elif role == "tool":
        content = _result(None, content)["content"]
    message = {"role": role, "content": content}
    for key in ("name", "tool_call_id", "tool_calls", "function_call"):
        if item.get(key):
            message[key] = item[key]
    if calls:
        message["tool_calls"] = calls
    if content is None and isinstance(item.get("refusal"), str):
        message["content"] = item["refusal"]
    keep = message["content"] or message.keys() & {"tool_calls", "function_call"}
    return (
        [*results, message] if keep or (role in ("tool", "function") and not results) else results
    )


def _result(id: Any, output: Any) -> Message:
    kinds = (*_CHAT_PARTS, "image", "document", "input_text", "input_image", "input_file")
    if at(output, "type") == "computer_screenshot":
        output = [output | {"type": "input_image"}]
    if isinstance(output, list) and output and all(at(part, "type") in kinds for part in output):
        content = _content(output) or ""
    else:
        content = "" if output is None else as_text(output)
    return {"role": "tool", "tool_call_id": id, "content": content}


def _content(parts: list[Json]) -> str | list[Json] | None:
    """Plain text where there is nothing else, or else chat parts."""
    kept = [part for part in map(_part, parts) if part]
    if any(part["type"] != "text" for part in kept):
        return kept
    return "\n".join(part["text"] for part in kept) or None


def _part(part: Json) -> Json | None:
    match part:
        case {"type": "text" | "input_text" | "output_text" | "refusal"}:
            return {"type": "text", "text": as_text(at(part, "text", "content", "refusal") or "")}
        case (
            {"type": "image", "source": {"url": str(url)}}
            | {"type": "input_image", "image_url": str(url)}
            | {"type": "uri", "modality": "image", "uri": str(url)}
        ):
            return {"type": "image_url", "image_url": {"url": url}}
        case {"type": "image", "source": {"media_type": media, "data": data}} | {
            "type": "blob",
            "modality": "image",
            "mime_type": media,
            "content": data,
        }:
            return {"type": "image_url", "image_url": {"url": f"data:{media};base64,{data}"}}
        case {"type": str(kind)} if (
            kind in _THOUGHTS
            or "server_tool" in kind
            or kind.endswith(("_tool_use", "_tool_result"))
        ):
            return None
        case {"text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": str()}:
            return part
    raise BadInput("a part of a message has no type")


def paired(messages: list[Message]) -> list[Message]:
    """`messages`, mended in place so that each call has an id and each result names its call."""
    waiting: OrderedDict[int, Json] = OrderedDict()
    by_id: defaultdict[str, deque[int]] = defaultdict(deque)
    by_name: defaultdict[str, deque[int]] = defaultdict(deque)
    made = 0

    def first(numbers: deque[int] | None) -> int | None:
        while numbers and numbers[0] not in waiting:
            numbers.popleft()
        return numbers[0] if numbers else None

    for turn, message in enumerate(messages):
        if calls := message.get("tool_calls"):
            if turn and messages[turn - 1]["role"] != "assistant":
                waiting.clear()
            for call in calls:
                made += 1
                call["id"] = str(call["id"] or f"call_{made}")
                waiting[made] = call
                by_id[call["id"]].append(made)
                by_name[call["function"]["name"]].append(made)
        elif message["role"] == "tool" and waiting:
            number = (
                first(by_id.get(str(message.get("tool_call_id"))))
                or first(by_name.get(str(message.get("name"))))
                or next(iter(waiting))
            )
            message["tool_call_id"] = waiting.pop(number)["id"]
    return messages


def tools_from(value: Any) -> list[ToolSpec]:
    """Tool definitions. Most records repeat the last one's, and get the very same list."""
    return _tools_in(encoded(value))


@lru_cache(maxsize=4)
def _tools_in(data: bytes) -> list[ToolSpec]:
    tools = _converted(decoded(data))
    limits.check_depth([tools])
    return tools


def _converted(value: Any) -> list[ToolSpec]:
    """The provider's own tools, most of which have no name, are left out."""
    tools = []
    for tool in objects(value, "tools"):
        if str(tool.get("type")).startswith(_PROVIDER_TOOLS):
            continue
        if tool.get("type") == "namespace":
            tools += _converted(tool.get("tools"))
        elif isinstance(at(tool, "function.name"), str):
            tools.append({**tool, "type": "function"})
        elif isinstance(name := at(tool, "name", "custom.name"), str):
            function = {
                "name": name,
                "description": at(tool, "description", "custom.description"),
                "parameters": parsed(at(tool, "parameters", "input_schema"), "a tool's parameters"),
            }
            function = {key: value for key, value in function.items() if value is not None}
            tools.append({"type": "function", "function": function})
    return tools
