"""Tasks, and the record of each attempt at one."""

import time
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, Literal

from byheart.errors import BadInput
from byheart.experience.messages import Message, ToolSpec, request_of

State = dict[str, int]
"""What an agent can see of a world, as counts by name. An absent fact is 0."""

CLOCK = "time"
"""The fact under which a world may give its own time."""

Source = Literal["student", "teacher"]


@dataclass(frozen=True, slots=True)
class Usage:
    """What a model was asked for, counted as an API would bill it."""

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.model_calls + other.model_calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True, slots=True)
class Task:
    """One thing to do. `id` is unique within its environment."""

    id: str
    request: str
    topic: str | None = None
    goals: tuple[str, ...] = ()
    """Facts of the world's state that the task wants above 0. Skills chain back from them."""
    max_calls: int = 30
    data: Any = None
    """The environment's own. No agent or learner reads it."""
    history: int | None = None
    """How many of the latest results the model is shown. Earlier steps shrink to their calls."""
    good_enough: float = 1.0
    """The score from which a teacher's episode counts as a success, and so is learned from."""
    deterministic: bool = False
    """Whether a call can only do the same again, unless the world shows that it has changed."""

    def __post_init__(self) -> None:
        if self.history is not None and not (isinstance(self.history, int) and self.history > 0):
            raise BadInput(f"history must be a whole number above 0, not {self.history!r}")


@dataclass(frozen=True, slots=True)
class Episode:
    """One attempt at a task. With neither `success` nor `reward`, its outcome is unknown."""

    messages: list[Message]
    tools: list[ToolSpec] = field(default_factory=list)
    success: bool | None = None
    reward: float | None = None
    """In 0..1. Where `success` is not given, only a reward of 1 is a success."""
    correction: str | None = None
    """What a person said that the last reply should have been."""
    task_id: str | None = None
    """Local to `dataset`. Without one, episodes with the same user messages share a task."""
    dataset: str = ""
    topic: str | None = None
    scope: str | None = None
    source: Source = "student"
    route: str | None = None
    version: int | None = None
    usage: Usage = Usage()
    metrics: dict[str, float] = field(default_factory=dict)
    states: list[State] = field(default_factory=list)
    """Before the first call and after each one, where the world has a state."""
    id: str = field(default_factory=lambda: token_hex(8))
    created: float = field(default_factory=time.time)
    probe: bool = False
    """Set by the store, which fixes a task's side when it first sees it."""

    def __post_init__(self) -> None:
        if self.success is not None and not isinstance(self.success, bool):
            raise BadInput(f"success must be true or false, not {self.success!r}")
        if self.reward is not None:
            if not isinstance(self.reward, int | float) or not 0 <= self.reward <= 1:
                raise BadInput(f"reward must be a number from 0 to 1, not {self.reward!r}")
            if self.success is None:
                object.__setattr__(self, "success", self.reward == 1)
        for name in ("task_id", "topic", "scope", "correction"):
            check_label(name, getattr(self, name))

    @property
    def request(self) -> str:
        return request_of(self.messages)

    @property
    def score(self) -> float | None:
        """The outcome as a number in 0..1."""
        if self.reward is not None:
            return float(self.reward)
        return None if self.success is None else float(self.success)


def check_label(name: str, value: object) -> None:
    """An empty scope is refused: it would quietly pool everyone whose id was missing."""
    if value is not None and not (isinstance(value, str) and value.strip()):
        raise BadInput(f"{name} must be text that is not empty, not {value!r}")
