"""What has been learned: lessons, skills and adapters, and the versions that hold them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from math import sqrt
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from byheart.errors import BadInput
from byheart.experience.messages import ToolSpec


class _Learned(BaseModel, frozen=True):
    episodes: tuple[str, ...] = ()
    """The ids of the episodes that it was learned from. Forgetting one of them retires it."""


class Lesson(_Learned, frozen=True):
    """A sentence for the prompt."""

    kind: Literal["lesson"] = "lesson"
    text: str

    @property
    def id(self) -> str:
        words = " ".join(self.text.casefold().split()).rstrip(".")
        return f"lesson:{sha256(words.encode()).hexdigest()[:8]}"


class Skill(_Learned, frozen=True):
    """A Python function that calls tools and other skills. It only ever runs in the sandbox."""

    kind: Literal["skill"] = "skill"
    name: str
    description: str
    code: str
    """The source of one function, called `name`."""
    tools: tuple[str, ...]
    """The tools that its own code may call."""
    calls: tuple[str, ...] = ()
    """The skills that its own code may call: the edges of the network."""
    parameters: dict[str, Any] = Field(default={"type": "object", "properties": {}})
    """The JSON schema of its arguments."""
    needs: dict[str, int] = Field(default={})
    """Preconditions: the least that each fact must be."""
    fleeting: tuple[str, ...] = ()
    """Those of its needs that do not last, such as where one stands. They are met last."""
    gives: dict[str, int] = Field(default={})
    """Effects: how far each fact rises. The planner uses a skill with effects; a model, others."""
    uses: dict[str, int] = Field(default={})
    """How far each fact falls."""
    cost: float = 1.0
    """The mean time to one success, on the world's clock or else in calls."""
    efforts: dict[str, float] = Field(default={})
    """Its cost for each effect, where that depends on which is wanted."""
    quicker: dict[str, float] = Field(default={})
    """Its cost while a fact holds, for the facts that lower it."""
    toll: float = 0.0
    """The harm that a success brings, as time."""
    outlay: float = 0.0
    """The time that it takes to replace what a success uses up."""
    when: dict[str, tuple[int, int]] = Field(default={})
    """The least and most that each fact must be for it to fire by itself, ahead of any goal."""
    urgency: float = 0.0
    """Of the skills that would fire, the most urgent does."""
    resumable: bool = False
    """Whether it may be dropped after any call and begun again, when the plan changes."""
    runs: int = 0
    successes: int = 0

    @property
    def id(self) -> str:
        return f"skill:{self.name}"

    @property
    def value(self) -> float:
        """V: the smoothed rate of success, less a penalty that shrinks with experience."""
        return (self.successes + 1) / (self.runs + 2) - 1 / sqrt(self.runs + 1)

    @property
    def spec(self) -> ToolSpec:
        """The skill as one more tool."""
        function = self.model_dump(include={"name", "description", "parameters"})
        return {"type": "function", "function": function}


class Adapter(_Learned, frozen=True):
    """The route of one topic to LoRA weights. Several topics may share a folder."""

    kind: Literal["adapter"] = "adapter"
    topic: str
    folder: str
    """The name of a PEFT folder among the store's adapter files."""
    model: str
    archived: tuple[str, ...] = ()
    """The episodes that it takes out of retrieval. With none it is activated, not released."""
    history: int | None = None
    """How many of the latest results its prompts held in training, and so must hold."""
    epochs: int = 2

    @property
    def id(self) -> str:
        return f"adapter:{self.topic}"


Item = Annotated[Lesson | Skill | Adapter, Field(discriminator="kind")]


@dataclass(frozen=True)
class Version:
    """An immutable set of items. Version 0 is the empty one that every store starts with."""

    id: int = 0
    items: tuple[Item, ...] = ()

    @cached_property
    def lessons(self) -> tuple[Lesson, ...]:
        return tuple(item for item in self.items if isinstance(item, Lesson))

    @cached_property
    def skills(self) -> tuple[Skill, ...]:
        return tuple(item for item in self.items if isinstance(item, Skill))

    @cached_property
    def adapters(self) -> dict[str, Adapter]:
        """By topic."""
        return {item.topic: item for item in self.items if isinstance(item, Adapter)}

    @cached_property
    def archived(self) -> frozenset[str]:
        return frozenset(id for adapter in self.adapters.values() for id in adapter.archived)

    @cached_property
    def by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items}

    def edited(self, put: Iterable[Item] = (), drop: Iterable[str] = ()) -> Version:
        """A copy with items added or replaced, and others dropped by id."""
        dropped = set(drop)
        kept = {id: item for id, item in self.by_id.items() if id not in dropped}
        return Version(self.id, tuple((kept | {item.id: item for item in put}).values()))

    def changed(self, changes: Mapping[str, Item | None]) -> Version:
        """A copy with changes such as `changes_from` gives."""
        dropped = (id for id, item in changes.items() if item is None)
        return self.edited((item for item in changes.values() if item), dropped)

    def find(self, name: str) -> Item:
        """The item with this id, which may lack its `skill:` or the like."""
        found = [item for item in self.items if name in (item.id, item.id.partition(":")[2])]
        if len(found) != 1:
            choice = f" Say which: {', '.join(item.id for item in found)}." if found else ""
            raise BadInput(
                f"Version {self.id} has {len(found) or 'no'} items called {name!r}.{choice}"
            )
        return found[0]

    def changes_from(self, other: Version) -> dict[str, Item | None]:
        """By id, each item that differs from `other`'s. None stands for one that was dropped."""
        ids = other.by_id | self.by_id
        return {id: self.by_id.get(id) for id in ids if self.by_id.get(id) != other.by_id.get(id)}
