"""Conversations as tokens: the one rendering that answering and training share.

The chat template is run once, on markers, to find what it puts around each turn. A prompt is then
those pieces and the turns' own tokens, end to end. So a prompt and its reply are a prefix of the
next prompt, even under templates that rewrite earlier turns, and no message can forge a turn.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import chain
from typing import Any

import llguidance.hf
from jinja2 import TemplateError

from byheart.errors import ModelError
from byheart.experience.messages import (
    EXAMPLE,
    Message,
    Step,
    is_taught,
    is_text,
    steps_of,
    text_of,
)

Tokens = list[int]

_SYSTEM, _FIRST, _REPLY, _LAST = (f"BYHEART{n}MARK" for n in range(4))
_REPLY_ROOM = 1024


@dataclass(frozen=True, slots=True)
class Sample:
    """A sequence to train on, and the positions in it that the assistant wrote."""

    tokens: Tokens
    targets: list[int]


class Chat:
    def __init__(self, tokenizer: Any, vocabulary: int, context: int) -> None:
        self.context = context
        self._room = context - min(_REPLY_ROOM, context // 4)
        opening, to_reply, to_user, to_last = _pieces(tokenizer, _FIRST, _REPLY, _LAST)
        # Some templates open a past reply with more than they offer for the next one.
        to_reply = to_reply if to_reply.startswith(to_last) else to_last
        try:
            around_system = _pieces(tokenizer, _SYSTEM, _FIRST, _REPLY, _LAST)[:2]
        except TemplateError:
            around_system = [opening, "\n\n"]  # it has no system role
        self._opening, self._to_reply, self._to_user, self._to_system, self._from_system = (
            tokenizer.encode(piece, add_special_tokens=False)
            for piece in (opening, to_reply, to_user, *around_system)
        )
        self._special = {i for i, t in tokenizer.added_tokens_decoder.items() if t.special}
        self.end: int = next(
            (t for t in self._to_user if t in self._special), tokenizer.eos_token_id
        )
        """The token that ends a reply."""
        self._to_user = (
            self._to_user[self._to_user.index(self.end) + 1 :]
            if self.end in self._to_user
            else self._to_user
        )
        frames = self._opening, self._to_reply, self._to_user, self._to_system, self._from_system
        self.digest = sha256(repr(frames).encode()).hexdigest()[:16]
        """Of all that the template adds. An adapter is tied to it."""
        self._tokenizer = tokenizer
        self.vocabulary = llguidance.hf.from_tokenizer(tokenizer, vocabulary, self.end)
        # Every step of an episode asks for the same history and the same calls again.
        self.encode = lru_cache(maxsize=2048)(self._encode)

    def prompt(self, messages: Sequence[Message]) -> Tokens:
        """The tokens that the assistant's next reply follows."""
        system, turns, _ = self._tokens(messages)
        if len(turns) % 2 == 0:
            turns.append([])
        *_, start = self._starts(system, turns)
        tokens = self._joined(system, [turns[0], *turns[start:]])
        if any(EXAMPLE in m for m in messages) and tokens != self._joined(system, turns, cut=False):
            # Or an example would be kept in place of the request, or of a part of it.
            return self.prompt([message for message in messages if EXAMPLE not in message])
        return tokens

    def samples(self, messages: Sequence[Message]) -> list[Sample]:
        """Each reply after just its `prompt`: one sequence, unless it outgrows the context."""
        system, turns, untaught = self._tokens(messages)
        samples: list[Sample] = []
        for at, start in zip(range(1, len(turns), 2), self._starts(system, turns), strict=False):
            if at in untaught:
                continue
            prompt = self._joined(system, [turns[0], *turns[start:at]])
            tokens = [*prompt, *turns[at], self.end][: self.context]
            targets = list(range(len(prompt), len(tokens)))
            if samples and prompt[: len(samples[-1].tokens)] == samples[-1].tokens:
                targets = samples.pop().targets + targets
            samples.append(Sample(tokens, targets))
        return samples

    def _encode(self, text: str) -> Tokens:
        """`text` as the grammar would spell it. A special token's name in it stays text."""
        tokens: Tokens = []
        for token in self.vocabulary.tokenize_bytes(text.encode(errors="replace")):
            if token in self._special:
                name = self._tokenizer.convert_ids_to_tokens(token)
                tokens += chain.from_iterable(map(self.vocabulary.tokenize_str, name))
            else:
                tokens.append(token)
        return tokens

    def _tokens(self, messages: Sequence[Message]) -> tuple[Tokens, list[Tokens], set[int]]:
        """The system prompt, turns that alternate from the user's on, and those not to teach."""
        system: list[str] = []
        turns: list[list[str]] = [[]]
        untaught = set()
        for role, text, taught in _said(messages):
            if role == "system" and turns == [[]]:
                system.append(text)
            elif (role == "assistant") == (len(turns) % 2 == 0):
                turns[-1].append(text)
            else:
                turns.append([text])
            if not taught:
                untaught.add(len(turns) - 1)
        first, *rest = (self.encode("\n\n".join(texts)) for texts in (system, *turns))
        return first, rest, untaught

    def _starts(self, system: Tokens, turns: list[Tokens]) -> Iterator[int]:
        """For each user turn, the first turn after the request that there is still room for.

        Half of the room is cleared at once, so that the cache serves for many steps between cuts.
        """
        frame = 1 + len(self._to_user) + len(self._to_reply)
        fixed = len(self._frame(system)[0]) + len(system) + len(turns[0]) + 2 * frame
        start, used = 1, 0
        yield start
        for at in range(1, len(turns) - 1, 2):
            used += len(turns[at]) + len(turns[at + 1]) + frame
            if fixed + used > self._room:
                while start < at and used > (self._room - fixed) // 2:
                    used -= len(turns[start]) + len(turns[start + 1]) + frame
                    start += 2
            yield start

    def _frame(self, system: Tokens) -> tuple[Tokens, Tokens]:
        return (self._to_system, self._from_system) if system else (self._opening, [])

    def _joined(self, system: Tokens, turns: list[Tokens], cut: bool = True) -> Tokens:
        opening, after_system = self._frame(system)
        closings = [after_system]
        closings += (
            [self.end, *self._to_user] if n % 2 else self._to_reply for n in range(len(turns))
        )
        parts, room = [system, *turns], self._room - len(opening) - sum(map(len, closings))
        parts = _clipped(parts, room) if cut else parts
        return [
            *opening,
            *chain.from_iterable(chain.from_iterable(zip(parts, closings, strict=True))),
        ]


def shared(one: Tokens, other: Tokens) -> int:
    """How many tokens both begin with."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _said(messages: Sequence[Message]) -> Iterator[tuple[str, str, bool]]:
    """Who said what. Each call is a turn of its own with its result after it, as the model acts."""
    steps: defaultdict[int, list[Step]] = defaultdict(list)
    for step in steps_of(messages):
        steps[step.turn].append(step)
    for turn, message in enumerate(messages):
        role = message["role"]
        if not is_text(message):
            raise ModelError("A local model reads text only. Use an endpoint for images.")
        for step in steps[turn]:
            yield "assistant", str(step.call), is_taught(message)
            yield "user", step.result or "", True
        if not steps[turn] and role != "tool":
            yield "system" if role == "developer" else role, text_of(message), is_taught(message)


def _clipped(parts: list[Tokens], room: int) -> list[Tokens]:
    """`parts`, with the middles of the longest cut out until all fit in `room`."""
    for left, length in zip(range(len(parts), 0, -1), sorted(map(len, parts)), strict=True):
        if length * left > room:
            half = max(room // left // 2, 1)
            return [p[:half] + p[-half:] if len(p) >= length else p for p in parts]
        room -= length
    return parts


def _pieces(tokenizer: Any, *marks: str) -> list[str]:
    """What the template writes before, between and after messages that hold just these marks."""
    roles = {_SYSTEM: "system", _REPLY: "assistant"}
    text = tokenizer.apply_chat_template(
        [{"role": roles.get(mark, "user"), "content": mark} for mark in marks],
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
    )
    pieces = []
    for mark in marks:
        piece, found, text = text.partition(mark)
        if not found:
            raise TemplateError("the chat template leaves out a message")
        pieces.append(piece)
    return [*pieces, text]
