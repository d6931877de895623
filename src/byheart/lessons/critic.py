"""The model that reflects, and how much may be asked of it."""

from dataclasses import dataclass

from pydantic import BaseModel

from byheart.errors import UnreadableReply
from byheart.experience.messages import Message
from byheart.lessons.wording import one_line
from byheart.models.base import Meter, Model, Prompt
from byheart.models.reader import ask, without_thoughts


@dataclass(frozen=True)
class Effort:
    reflections: int
    """In a round of learning."""
    room: int
    """Characters of each episode."""
    max_tokens: int
    brief: bool = False
    """Whether it is asked by example for a bare sentence, as a small model only echoes a schema."""


LOCAL = Effort(reflections=4, room=1000, max_tokens=120, brief=True)
HOSTED = Effort(reflections=8, room=20_000, max_tokens=4000)
"""A hosted model may spend most of its output on reasoning."""


@dataclass(frozen=True)
class Critic:
    model: Model
    meter: Meter

    @property
    def effort(self) -> Effort:
        return LOCAL if self.model.takes_adapters else HOSTED

    def ask[Shape: BaseModel](self, messages: list[Message], shape: type[Shape]) -> Shape:
        return ask(self.model, self.meter, messages, shape, max_tokens=self.effort.max_tokens)

    def sentence(self, messages: list[Message]) -> str:
        reply = self.meter.complete(self.model, Prompt(messages, max_tokens=self.effort.max_tokens))
        if reply.unreadable:
            raise UnreadableReply(reply.unreadable)
        return one_line(without_thoughts(reply.text))
