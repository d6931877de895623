"""Makes episodes of a trace, in the GenAI conventions (new and old) or in OpenInference's."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from byheart.errors import BadInput
from byheart.experience.episode import Episode, Usage
from byheart.experience.messages import Call, as_text, as_value, steps_of, tool_message
from byheart.formats.conversations import Conversations
from byheart.formats.labels import labels_from
from byheart.formats.shapes import Json, at, count, parsed
from byheart.formats.spans import Span, listed
from byheart.formats.turns import messages_from, paired, tools_from
from byheart.limits import DEPTH

_Time = tuple[int, str]
_AHEAD = 1000
"""How many of the tool spans after a model call are searched for its results."""
_PARTS = ("text", "input_text", "output_text", "image_url", "thinking", "tool_use", "tool_result")


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a span stands in its trace, and the labels that it has itself."""

    start: _Time
    parent: str
    labels: Json


_Result = tuple[_Time, Call, str]


@dataclass
class Trace:
    line: int
    """Where its first span stands in the file."""
    labels: defaultdict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))
    """Every value that any span gives for each label."""
    places: dict[str, _Place] = field(default_factory=dict)
    calls: list[tuple[_Place, Episode, int]] = field(default_factory=list)
    """Each model call, with how many of its messages were the prompt."""
    summaries: list[tuple[_Place, Episode, int]] = field(default_factory=list)
    """What agents' spans say went in and out, which counts only if no model call says it."""
    results: list[tuple[_Place, Call, str]] = field(default_factory=list)

    def add(self, span: Span) -> None:
        found = span.attributes
        metadata = as_value(as_text(found.get("metadata")))
        traceloop = at(found, "traceloop.association.properties")
        user = {"user": at(found, "gen_ai.user", "llm.user")}
        request = as_value(as_text(at(found, "llm.invocation_parameters")))
        labels = labels_from(found, metadata, traceloop, user, request)
        kind = at(found, "gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
        if is_tool := kind in ("execute_tool", "TOOL", "tool"):
            # That a tool worked says nothing about the task.
            labels = {name: v for name, v in labels.items() if name not in ("success", "reward")}
        Episode([], **labels)  # Refuses a bad label here, where its line is known.
        for name, value in labels.items():
            self.labels[name].add(value)
        place = _Place(span.start, span.parent, labels)
        if span.id:
            self.places[span.id] = place
        if is_tool:
            output = at(found, "gen_ai.tool.call.result", "output.value", "traceloop.entity.output")
            if output is not None:
                self.results.append((place, _tool_call(found), as_text(output)))
        elif kind not in ("embeddings", "EMBEDDING") and (prompt := messages_from(_prompt(found))):
            choices = count(found, "gen_ai.request.choice.count") or count(request, "n")
            reply = _reply(found)[: 1 if choices > 1 else None]
            call = Episode(
                paired(prompt + messages_from(reply)), _tools(found), usage=_usage(found)
            )
            is_summary = kind in ("invoke_agent", "invoke_workflow", "AGENT", "CHAIN")
            (self.summaries if is_summary else self.calls).append((place, call, len(prompt)))

    def episodes(self) -> Iterator[Episode]:
        """One for each conversation: an agent that another one calls has its own.

        After them it raises `BadInput`, if there was a call whose user cannot be told.
        """
        conversations, unowned = Conversations(), False
        results: defaultdict[str | None, list[_Result]] = defaultdict(list)
        for place, made, output in sorted(self.results, key=lambda result: result[0].start):
            results[self._labels_at(place).get("scope")].append((place.start, made, output))
        for place, call, prompt in sorted(self.calls or self.summaries, key=lambda c: c[0].start):
            labels = self._labels_at(place)
            if self.labels["scope"] and "scope" not in labels:
                unowned = True
                continue
            answers = self._answers(call, place.start, results[labels.get("scope")])
            # Known by its prompt alone, since frameworks reword a reply before they send it back.
            conversations.add(replace(call, **labels, messages=call.messages + answers), prompt)
        yield from conversations
        if unowned:
            raise BadInput("this trace has several users; calls under none of them are left out")

    def _labels_at(self, place: _Place) -> Json:
        """Each from the nearest span above that has it, or else from all that agree on it."""
        labels = place.labels
        for _ in range(DEPTH):
            if place.parent not in self.places:
                break
            place = self.places[place.parent]
            labels = place.labels | labels
        agreed = {name: next(iter(seen)) for name, seen in self.labels.items() if len(seen) == 1}
        return agreed | labels

    @staticmethod
    def _answers(call: Episode, start: _Time, results: list[_Result]) -> list[Json]:
        """The results of the reply's calls. If no prompt follows, only tool spans have them."""
        answers = []
        first = bisect_left(results, start, key=lambda result: result[0])
        unused = results[first : first + _AHEAD]
        for step in steps_of(call.messages[-1:]):
            named = [result for result in unused if result[1].name == step.call.name]
            fitting = (
                [result for result in unused if result[1].id == step.call.id]
                or [result for result in named if result[1] == step.call]
                or [result for result in named if not result[1].arguments]
            )
            if fitting:
                unused = [result for result in unused if result is not fitting[0]]
                answers.append(tool_message(step.call, fitting[0][2]))
        return answers


def _prompt(found: Json) -> list[Json]:
    items = _messages(at(found, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt"))
    system = at(found, "gen_ai.system_instructions")
    if system and items and items[0]["role"] != "system":
        items.insert(0, {"role": "system", "content": as_value(as_text(system))})
    return items


def _reply(found: Json) -> list[Json]:
    given = at(found, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
    return _messages(given, "assistant")


def _messages(value: Any, role: str = "user") -> list[Json]:
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return [{"role": role, "content": value}]
    return [_message(at(item, "message") or item, role) for item in listed(value, "messages")]


def _message(item: Any, role: str) -> Json:
    """Undo the numbered keys of OpenInference and of the older GenAI convention."""
    content = at(item, "content")
    if parts := listed(at(item, "contents"), "contents"):
        # A call among the parts as a rule repeats one of `tool_calls`.
        content = [_part(at(p, "message_content") or p) for p in parts if "tool_call" not in p]
    elif isinstance(content, str) and content.startswith('[{"') and '"type"' in content:
        # The older convention holds a list of parts as JSON text.
        value = as_value(content)
        if isinstance(value, list) and all(at(part, "type") in _PARTS for part in value):
            content = value
    entries = listed(at(item, "tool_calls"), "tool_calls") or [p for p in parts if "tool_call" in p]
    calls = [at(entry, "tool_call") or entry for entry in entries]
    if name := at(item, "function_call_name"):
        calls.append({"name": name, "arguments": at(item, "function_call_arguments_json")})
    kept = {key: at(item, key) for key in ("name", "tool_call_id", "function_call", "parts")}
    if at(item, "role") == "user" and (id := kept.pop("tool_call_id")):
        # OpenInference leaves Anthropic's results in the user's message, beside the user's words.
        result = {"type": "tool_result", "tool_use_id": id, "content": at(item, "content")}
        content = [result, *(content if parts else ())]
    message = {"role": at(item, "role") or role, "content": content, "tool_calls": calls} | kept
    return {key: value for key, value in message.items() if value is not None}


def _part(part: Any) -> Any:
    url = at(part, "image.image.url", "image.url")
    return {"type": "image_url", "image_url": {"url": url}} if url else part


def _tools(found: Json) -> list[Json]:
    given = at(found, "gen_ai.tool.definitions", "llm.tools", "llm.request.functions")
    tools = listed(given, "tools")
    return tools_from([parsed(at(tool, "tool.json_schema"), "a tool") or tool for tool in tools])


def _tool_call(found: Json) -> Call:
    name = at(found, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
    arguments = as_value(as_text(at(found, "gen_ai.tool.call.arguments", "input.value")))
    id = at(found, "gen_ai.tool.call.id", "tool.id", "tool_call.id")
    return Call(str(name), arguments if isinstance(arguments, dict) else {}, str(id or ""))


def _usage(found: Json) -> Usage:
    usage = at(found, "gen_ai.usage", "llm.token_count")
    return Usage(
        1,
        count(usage, "input_tokens", "prompt_tokens", "prompt"),
        count(usage, "output_tokens", "completion_tokens", "completion"),
    )
