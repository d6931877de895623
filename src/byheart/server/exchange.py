"""One chat request: what byheart adds to it, when it answers itself, and what it records."""

from dataclasses import replace
from secrets import token_hex
from typing import Any

from byheart import limits
from byheart.agent.hints import hinted
from byheart.agent.recall import NO_USER, adapter_for
from byheart.errors import BadInput, ModelError, UnreadableReply
from byheart.experience.credentials import mask
from byheart.experience.episode import Episode, Usage
from byheart.experience.history import shortened
from byheart.experience.messages import (
    UNTAUGHT,
    Call,
    Message,
    as_text,
    assistant_message,
    checked,
    request_of,
)
from byheart.gate.versions import Adapter
from byheart.models.base import Prompt
from byheart.models.endpoint import BROKEN_OFF
from byheart.models.load import serving
from byheart.models.local.card import card_of
from byheart.server.completions import Json, completion_of, usage_of
from byheart.server.conversations import Conversations
from byheart.server.expansion import Runs, has_runs, name_of, opened
from byheart.server.marks import Marks
from byheart.server.recorder import Turn, complain
from byheart.store.forgetting import RUN, label
from byheart.store.quick_json import decoded, encoded

MOST_TOOLS = 128
"""OpenAI's limit."""
LONGEST_REPLY = 512
"""Tokens that an adapter may write."""
# What an adapter cannot honour.
_UPSTREAM_ONLY = (
    "audio", "functions", "logit_bias", "logprobs", "response_format", "stop", "web_search_options",
)  # fmt: skip


class Exchange:
    """Its steps are `recall`, `prepare` and `record`, and `expanded` if the model calls a skill."""

    def __init__(self, conversations: Conversations, body: bytes, scope: str | None = None) -> None:
        self._conversations = conversations
        self._request = request = decoded(body)
        if not isinstance(request, dict):
            raise BadInput("the request is no JSON object")
        self._id = token_hex(8)
        """Of the episode, if this request starts one."""
        self.name = f"reply-{self._id}"
        self.scope = _scope_of(request) or scope or NO_USER
        tools = request.get("tools") or request.get("functions")
        limits.check_episode(request.get("messages"), tools, self.scope, None)
        self.streams = bool(request.get("stream"))
        self.with_usage = bool((request.get("stream_options") or {}).get("include_usage"))
        self.own: Json | None = None
        """A completion that needs no upstream."""
        self._names, self._usage = [self.name], Usage()
        self._route: str | None = None
        self.notes: dict[str, Any] = {}
        """What the next request needs from the store, to go on with the skills that began."""

        self._messages = checked(request.get("messages"))
        self.marks = Marks(self.scope, self._messages)
        self._has_runs = has_runs(body)
        self.body = self._plain = body
        """What to send upstream."""
        self._tools = [tool for tool in request.get("tools") or () if "function" in tool]
        self._callable = {tool["function"]["name"] for tool in self._tools}
        self._tools += [{"type": "function", "function": f} for f in request.get("functions") or ()]

    def recall(self) -> None:
        request, names = self._request, self._callable
        self._recalled = self._conversations.recall(
            request_of(self._messages), self.scope, self.marks.replies, names
        )
        hints = self._recalled.hints
        choice = (request.get("tool_choice") or "auto") if request.get("n") in (None, 1) else None
        # A conversation's tools may have changed since its hints were found.
        fitting = [s for s in hints.skills if s.name not in names and names.issuperset(s.tools)]
        room = max(0, MOST_TOOLS - len(request.get("tools") or ()))
        self.skills = {s.name: s for s in fitting[:room] if choice in ("auto", "required")}
        # Hints last for a conversation, but each turn of the user's may change its topic.
        store, version = self._conversations.memory.store, self._recalled.version
        adapter = adapter_for(store, version, self._messages, None)
        suits = adapter and adapter.archived and choice == "auto" and self._suits_adapter()
        self._adapter = adapter if suits else None

    @property
    def is_slow(self) -> bool:
        """Whether `prepare` runs the sandbox or a local model."""
        return self._has_runs or self._adapter is not None

    def prepare(self) -> None:
        messages, hints = self._request["messages"], self._recalled.hints
        if self._has_runs:
            runs = Runs(self._messages, self.skills, self._call_of)
            messages = runs.folded(messages)
            if runs.next_calls:
                return self._answer(assistant_message(calls=runs.next_calls), Usage(), "skills")
        if self._adapter:
            try:
                return self._ask(self._adapter)
            except Exception as error:
                complain(f"the adapter of {self._adapter.topic} was passed over", error)
        if hints.text or self.skills:
            added = {"messages": hinted(messages, hints)}
            if self.skills:
                specs = (skill.spec for skill in self.skills.values())
                added["tools"] = [*(self._request.get("tools") or ()), *specs]
            self.body = encoded(self._request | added)
        return None

    def give_up(self) -> bool:
        """Take out all that byheart added. False if there was nothing."""
        added, self.body, self.skills = self.body is not self._plain, self._plain, {}
        return added

    def calls_skill(self, completion: Json) -> bool:
        entries = completion["choices"][0]["message"].get("tool_calls") or ()
        return any(name_of(entry) in self.skills for entry in entries)

    def expanded(self, completion: Json) -> Json | None:
        """`completion` with only calls that the client knows. None if no call is left."""
        choice = completion["choices"][0]
        message, begun = opened(choice["message"], self.skills)
        for run, call in begun.items():
            # No credential is stored, and a skill must not go on with a masked one.
            if mask(text := as_text(call.arguments)) == text:
                self.notes[self._note_of(run)] = [call.name, call.arguments]
        if message["tool_calls"]:
            return completion | {"choices": [choice | {"message": message}]}
        self._count(completion)
        return None

    def record(self, completion: Json) -> None:
        if completion is not self.own:
            self._count(completion)
        choice = completion["choices"][0]
        if (reason := choice.get("finish_reason")) in BROKEN_OFF:
            raise ModelError(f"the upstream broke it off ({reason})")
        reply = {
            name: value for name, value in choice["message"].items() if value not in (None, [])
        }
        limits.check_depth([[reply]])
        if reason in ("length", "content_filter"):
            # The client has it, and may give feedback on it, but it is no reply to learn.
            reply |= UNTAUGHT
        (reply,) = checked([{"role": "assistant", "content": None} | reply])
        hints = self._recalled.hints
        episode = Episode(
            [*self._messages, reply], self._tools, scope=self.scope, route=self._route,
            topic=self._adapter.topic if self._adapter and self._route == "adapter" else None,
            version=hints.version, usage=self._usage, id=self._id,
        )  # fmt: skip
        marks = [*self.marks.replies, self.marks.after(reply)]
        turn = Turn(episode, marks, self._names, self._recalled.event, len(self._plain), self.notes)
        self._conversations.record(turn, self._recalled)

    def _note_of(self, run: str) -> str:
        return f"{RUN}{run} {label(self.scope)}"

    def _call_of(self, run: str) -> Call | None:
        note = self._conversations.memory.store.note(self._note_of(run))
        return Call(*note) if note else None

    def _count(self, completion: Json) -> None:
        self._usage += usage_of(completion)
        if isinstance(completion.get("id"), str):
            self._names.append(completion["id"])

    def _answer(self, message: Message, usage: Usage, route: str, model: str | None = None) -> None:
        self.own = completion_of(message, model or self._request.get("model"), usage)
        self._names.append(self.own["id"])
        self._usage, self._route = usage, route

    def _suits_adapter(self) -> bool:
        contents = (m["content"] for m in self._messages if isinstance(m.get("content"), list))
        return not any(map(self._request.get, _UPSTREAM_ONLY)) and all(
            part["type"] == "text" for content in contents for part in content
        )

    def _ask(self, adapter: Adapter) -> None:
        folder = self._conversations.memory.store.files.checked(adapter.folder)
        most = self._request.get("max_completion_tokens") or self._request.get("max_tokens")
        most = min(most or LONGEST_REPLY, LONGEST_REPLY)
        messages = shortened(self._messages, card_of(folder).history)
        prompt = Prompt(messages, self._tools, adapter=folder, max_tokens=most)
        reply = serving(adapter.model, self._conversations.model).complete(prompt)
        if reply.unreadable or reply.usage.output_tokens >= most:
            raise UnreadableReply(reply.unreadable or "its reply was cut off")
        calls = [replace(call, id=f"call_{token_hex(12)}") for call in reply.calls]
        model = f"byheart/{adapter.id}"
        self._answer(assistant_message(reply.text, calls), reply.usage, "adapter", model)


def _scope_of(request: Json) -> str | None:
    for name in ("user", "safety_identifier"):
        value = request.get(name)
        if type(value) in (str, int) and str(value).strip():
            return str(value)
    return None
