"""Cuts an episode into stretches: the runs of reads between one write or user message and the next.

A write or the user may change the world, so a recorded result holds only within its stretch.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from byheart.experience.episode import Episode
from byheart.experience.messages import Call, Message, Step, as_text, as_value, steps_of, text_of

ReadOnly = Callable[[str], bool]


@dataclass(eq=False)
class Stretch:
    episode: Episode
    turns: list[list[Step]] = field(default_factory=list)
    """The reads of each model call. No turn repeats a read of an earlier one."""

    @cached_property
    def results(self) -> dict[str, Any]:
        """By `key_of` its call, each result as a skill reads it."""
        return {key_of(s.call): parsed(s.result or "") for turn in self.turns for s in turn}

    def steps_from(self, turn: int) -> list[Step]:
        return [step for steps in self.turns[turn:] for step in steps]

    def before(self, turn: int) -> list[Message]:
        """The messages that the model had when it made that turn's calls."""
        return self.episode.messages[: self.turns[turn][0].turn]


def stretches_of(episode: Episode, read_only: ReadOnly) -> list[Stretch]:
    stretches: list[Stretch] = []
    seen: set[str] = set()
    for steps in _turns(episode):
        keys = {key_of(step.call) for step in steps}
        if not steps or not all(s.result is not None and read_only(s.call.name) for s in steps):
            seen = set()
            continue
        # A model that asks again expects that the answer may have changed.
        if not seen or seen & keys:
            stretches.append(Stretch(episode))
            seen = set()
        stretches[-1].turns.append(steps)
        seen |= keys
    return stretches


def _turns(episode: Episode) -> Iterator[list[Step]]:
    """The steps of each model call, and no steps for each other message that is not a result."""
    by_message: dict[int, list[Step]] = {}
    for step in steps_of(episode.messages):
        by_message.setdefault(step.turn, []).append(step)
    # Some logs split one reply, its text and its parallel calls, over several messages.
    reply: list[Step] | None = None
    for index, message in enumerate(episode.messages):
        if message["role"] == "assistant":
            reply = [*(reply or ()), *by_message.get(index, ())]
            continue
        if reply is not None:
            yield reply
            reply = None
        if message["role"] != "tool":
            yield []


def key_of(call: Call) -> str:
    """The same text for the same call, whatever the order of its arguments."""
    if all(type(value) in (str, int) for value in call.arguments.values()):
        return repr((call.name, sorted(call.arguments.items())))  # Several times faster than JSON.
    return json.dumps([call.name, call.arguments], sort_keys=True, default=str)


def parsed(result: str) -> Any:
    """A result as data, whether the tool wrote JSON or a Python literal, or else as text."""
    value, text = as_value(result), result.strip()
    if isinstance(value, str) and text.startswith(("{", "[", "(", '"', "'")):
        try:
            with warnings.catch_warnings(action="ignore"):
                return json.loads(json.dumps(ast.literal_eval(text)))
        except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
            pass
    return text if isinstance(value, str) else value


def occurs(value: Any, messages: list[Message]) -> bool:
    """Whether `value` stands whole in a message, so that a model could have copied it."""
    text = as_text(value)
    # A value such as 2 is in most results by chance.
    texts = (text_of(m) for m in messages if len(text) > 2 or m["role"] == "user")
    whole = rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])"
    return bool(text) and any(text in earlier and re.search(whole, earlier) for earlier in texts)
