"""A skill before it is written down: a first read, and a tree of the reads that follow from it.

A link finds its arguments on a stack: the first read's arguments, then the result of each read
above the link, and the current item of each loop on the way.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from byheart.experience.messages import Call
from byheart.skills.chains.arguments import MENTIONED
from byheart.skills.chains.prelude import at, cast, column, each, entries, keys, matches, named

MAX_READS = 50
"""For one call of a skill."""

Path = tuple[str | int, ...]
Stack = tuple[Any, ...]
Known = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """Data flow: the value at a path within one slot of the stack."""

    slot: int
    path: Path
    kind: type | None = None
    column: Path | None = None
    """If given, the value is a list: what is at this path in each item."""


@dataclass(frozen=True)
class Constant:
    value: str | int | float | bool


@dataclass(frozen=True)
class Parameter:
    name: str


Source = Field | Constant | Parameter


@dataclass(frozen=True)
class Loop:
    """Goes through what is at `path` within the top of the stack."""

    path: Path
    over: Literal["each", "keys", "entries", "matches"]
    pattern: str = ""
    words: str = ""
    """The text from a log that the pattern holds."""

    def items(self, top: Any) -> list[Any]:
        value = at(top, *self.path)
        if self.over == "matches":
            return matches(self.pattern, value)
        return {"each": each, "keys": keys, "entries": entries}[self.over](value)


@dataclass(frozen=True)
class Condition:
    """The value at `path` in the top of the stack must be `equals`, or else be mentioned."""

    path: Path
    equals: Constant | None = None

    def holds(self, top: Any, known: Known) -> bool:
        value = at(top, *self.path)
        return bool(value == self.equals.value) if self.equals else named(value, known[MENTIONED])


@dataclass(frozen=True)
class Link:
    """How the calls of one tool follow from a result."""

    tool: str
    arguments: tuple[tuple[str, Source], ...]
    loops: tuple[Loop, ...] = ()
    condition: Condition | None = None

    @property
    def names(self) -> list[str]:
        """The names of arguments, fields and labels that it holds."""
        parts = [*(source for _, source in self.arguments), *self.loops, self.condition]
        paths = [part.path for part in parts if isinstance(part, Field | Loop | Condition)]
        paths += [part.column or () for part in parts if isinstance(part, Field)]
        return [
            *(name for name, _ in self.arguments),
            *(key for path in paths for key in path if isinstance(key, str)),
            *(loop.words for loop in self.loops),
        ]

    @property
    def constants(self) -> list[object]:
        parts = [
            *(source for _, source in self.arguments),
            self.condition and self.condition.equals,
        ]
        return [part.value for part in parts if isinstance(part, Constant)]

    def calls(self, stack: Stack, known: Known) -> Iterator[tuple[Call, Stack]]:
        """Each call that it would make but for its condition, with the stack at that call."""
        for inner in _unrolled(self.loops, stack):
            arguments = {name: _value(source, inner, known) for name, source in self.arguments}
            if None not in arguments.values():
                yield Call(self.tool, arguments), inner


@dataclass
class Node:
    link: Link
    children: list[Node] = field(default_factory=list)


@dataclass
class Plan:
    tool: str
    repeated: str | None
    """The argument of the first read for which the skill takes several values, if any."""
    children: list[Node]

    @property
    def saves(self) -> bool:
        return bool(self.children) or self.repeated is not None

    @property
    def links(self) -> list[Link]:
        return list(_links(self.children))


def _unrolled(loops: tuple[Loop, ...], stack: Stack) -> Iterator[Stack]:
    if not loops:
        yield stack
        return
    for item in loops[0].items(stack[-1]):
        yield from _unrolled(loops[1:], (*stack, item))


def _value(source: Source, stack: Stack, known: Known) -> Any:
    if isinstance(source, Field):
        value = at(stack[source.slot], *source.path)
        if source.column is not None:
            return column(value, *source.column)
        return cast(source.kind, value) if source.kind else value
    return source.value if isinstance(source, Constant) else known.get(source.name)


def _links(nodes: list[Node]) -> Iterator[Link]:
    for node in nodes:
        yield node.link
        yield from _links(node.children)
