"""The run loop: ask the model, make its calls, show it the results, until it answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from byheart.agent.hints import Hints, hinted
from byheart.agent.loops import untried
from byheart.agent.prompts import template
from byheart.envs.attempt import Attempt
from byheart.errors import ToolError
from byheart.experience.history import shortened
from byheart.experience.messages import (
    Call,
    Message,
    assistant_message,
    steps_of,
    text_of,
    tool_message,
)
from byheart.models.base import Meter, Model, Prompt, Reply
from byheart.models.local.card import card_of
from byheart.skills.chains.use import use

TRIES = 3
"""Replies in a row that may come to nothing before the model is given up on."""


class Conversation:
    def __init__(
        self,
        attempt: Attempt,
        model: Model,
        meter: Meter,
        system: Sequence[Message],
        hints: Hints = Hints(),
        adapter: Path | None = None,
    ) -> None:
        self._attempt, self._model, self._meter, self._adapter = attempt, model, meter, adapter
        self._hints = hints
        # An adapter is prompted as it was trained.
        self._history = card_of(adapter).history if adapter else attempt.task.history
        self._skills = {skill.name: skill for skill in hints.skills}
        self._tools = [*attempt.toolbox.specs, *(skill.spec for skill in hints.skills)]
        # The model sees a skill as one call. The episode keeps the calls that the skill made.
        self._seen = [*system, *attempt.messages]

    def run(self) -> None:
        attempt, wasted = self._attempt, 0
        attempt.fault = None
        while not attempt.over:
            reply, made = self._ask(), attempt.calls
            if reply.unreadable:
                complaint = template("unreadable").format(why=reply.unreadable)
                said = [assistant_message(reply.text)] if reply.text.strip() else []
                self._seen += [*said, {"role": "user", "content": complaint}]
            elif reply.calls:
                self._make(reply)
            else:
                attempt.reply(reply.text)
            wasted = 0 if attempt.over or attempt.calls > made else wasted + 1
            if wasted == TRIES:
                why = reply.unreadable or "it made no call"
                attempt.fault = f"{TRIES} replies in a row could not be used ({why})"
                return

    def _ask(self) -> Reply:
        messages = hinted(
            shortened(self._seen, self._history), self._hints, as_turns=self._model.takes_adapters
        )
        legal = self._attempt.legal()
        if self._attempt.task.deterministic:
            legal = untried(legal, steps_of(self._attempt.messages), self._attempt.states)
        prompt = Prompt(messages, self._tools, legal, adapter=self._adapter)
        reply = self._meter.complete(self._model, prompt)
        self._attempt.usage += reply.usage
        return reply

    def _make(self, reply: Reply) -> None:
        calls = [
            replace(call, id=call.id or f"turn_{len(self._seen)}_{number}")
            for number, call in enumerate(reply.calls)
        ]
        self._seen.append(assistant_message(reply.text, calls))
        for number, call in enumerate(calls):
            if self._attempt.over:
                return
            if skill := self._skills.get(call.name):
                result = use(skill, call.arguments, self._for_skill)
            else:
                with suppress(ToolError):
                    self._attempt.call(call, "" if number else reply.text)
                result = text_of(self._attempt.messages[-1])
            self._seen.append(tool_message(call, result))

    def _for_skill(self, call: Call) -> str:
        if self._attempt.over:
            raise ToolError("the task has no calls left")
        if not self._attempt.toolbox.is_read_only(call.name):
            raise ToolError(f"{call.name} is not declared read-only, so a skill may not call it")
        return self._attempt.call(call)
