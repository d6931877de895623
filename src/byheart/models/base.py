"""The protocol that every model follows, and the meter that counts what it costs."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from byheart.errors import BadInput, BudgetSpent
from byheart.experience.episode import Usage
from byheart.experience.messages import Call, Message, ToolSpec


@dataclass(frozen=True, slots=True)
class Prompt:
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    legal: Sequence[Call] = ()
    """If given, the reply must be exactly one of these calls."""
    schema: dict[str, Any] | None = None
    """If given, the reply's text must be JSON that fits this schema."""
    adapter: Path | None = None
    """A PEFT folder to answer with. Only a model that `takes_adapters` is given one."""
    max_tokens: int | None = None
    seed: int | None = None
    """If given, the reply is sampled, and another seed may give another. Else a local model is
    greedy."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    usage: Usage = Usage()
    unreadable: str | None = None
    """Why the reply cannot be acted on, if so. It has then no calls, but it was paid for."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """What `load_model` makes this model from. It holds no credential."""

    @property
    def takes_adapters(self) -> bool:
        """Whether byheart can train this model and answer with an adapter."""

    def complete(self, prompt: Prompt) -> Reply:
        """Answer, or raise `ModelError`."""


@dataclass(frozen=True, slots=True)
class Budget:
    """The most that a run may spend. No model call starts once either is reached."""

    calls: int | None = None
    tokens: int | None = None


class Meter:
    """Counts a run's model calls and tokens, over all its models, and stops it at its budget."""

    def __init__(self, budget: Budget | None = None) -> None:
        if not isinstance(budget, Budget | None):
            raise BadInput(f"A budget is byheart.Budget(calls=…, tokens=…), not {budget!r}.")
        self.budget = budget or Budget()
        self.usage = Usage()
        self._lock = threading.Lock()

    def complete(self, model: Model, prompt: Prompt) -> Reply:
        for unit, limit, used in (
            ("model calls", self.budget.calls, self.usage.model_calls),
            ("tokens", self.budget.tokens, self.usage.tokens),
        ):
            if limit is not None and used >= limit:
                raise BudgetSpent(f"The budget of {limit:,} {unit} is spent.")
        reply = model.complete(prompt)
        with self._lock:
            self.usage += reply.usage
        return reply
