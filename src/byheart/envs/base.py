"""The protocol of an environment: tasks, and a fresh world for each attempt at one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from byheart.errors import BadInput
from byheart.experience.episode import State, Task
from byheart.experience.messages import Call


@dataclass(frozen=True, slots=True)
class Outcome:
    score: float
    """In 0..1. Only 1 is a success."""
    done: bool = False
    """Whether the world has ended the episode."""
    metrics: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.score <= 1:
            raise BadInput(f"An outcome's score must be from 0 to 1, not {self.score!r}.")
        object.__setattr__(self, "score", float(self.score))


class World(Protocol):
    @property
    def tools(self) -> Sequence[Callable[..., Any]]:
        """Plain typed functions."""

    def outcome(self, answer: str | None) -> Outcome:
        """How the task stands. `answer` is the agent's final reply, once it has given one."""


@runtime_checkable
class Observable(Protocol):
    """What a world adds to show itself at each step, and to say what may be done."""

    def observe(self) -> str:
        """What the agent sees, for a model."""

    def legal(self) -> Sequence[Call]:
        """Every call that may be made now, whether or not it would help. None listed means any."""


@runtime_checkable
class Stateful(Observable, Protocol):
    """What a world adds so that skills can be learned in it by playing, with no model."""

    def state(self) -> State:
        """What the agent sees, as facts."""


@runtime_checkable
class Environment(Protocol):
    """Giving byheart one declares its worlds resettable: it will retry and experiment there."""

    @property
    def name(self) -> str: ...

    def tasks(self, split: str, seed: int) -> Iterable[Task]:
        """The tasks of `train` or `test`, the same for the same seed. They may be endless."""

    def start(self, task: Task) -> World:
        """A world in the task's first state, the same every time."""
