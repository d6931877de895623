"""The game's texts in few tokens. Nothing here knows the task."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

NOTHING = "Nothing happens."
NAME = r"[a-z]+ \d+"
"""A name as the game writes it."""

_SHOWN = re.compile(
    rf"(?:On the|The|You close the) ({NAME})(?:(?:,| is open\. In it,) you see (.*)| is closed|)\.$"
)
_MOVED = re.compile(rf"You (pick up|put|move) the ({NAME}) (?:from|in/on|to) the ({NAME})\.")
_DONE = re.compile(rf"You (heat|cool|clean|sliced|turn on) the {NAME}( \w+ the {NAME})?\.")
_SIGHT = re.compile(r"(\w+): ([^;]*)(?:; holding (\w+))?")


def kind_of(name: str) -> str:
    return name.rstrip("0123456789")


def number_of(name: str) -> int:
    return int(name.removeprefix(kind_of(name)) or 0)


def by_kind(names: Iterable[str]) -> dict[str, list[str]]:
    """In the game's own order: kinds by the alphabet, numbers falling."""
    kinds: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: (kind_of(name), -number_of(name))):
        kinds.setdefault(kind_of(name), []).append(name)
    return kinds


def folded(names: Iterable[str]) -> str:
    """`apple3,1 bread1`"""
    return " ".join(
        kind + ",".join(name.removeprefix(kind) for name in same)
        for kind, same in by_kind(names).items()
    )


@dataclass(frozen=True, slots=True)
class Sight:
    """The receptacle that the agent last faced, and what is in its hand."""

    place: str = ""
    items: tuple[str, ...] | None = ()
    """None while the receptacle is closed."""
    held: str = ""

    def __str__(self) -> str:
        contents = "closed" if self.items is None else folded(self.items) or "empty"
        return f"{self.place}: {contents}" + (f"; holding {self.held}" if self.held else "")

    @classmethod
    def read(cls, result: str) -> Sight:
        """The one with which a call's result ends."""
        if not (found := _SIGHT.fullmatch(result.rpartition("\n")[2])):
            return cls()
        place, contents, held = found.groups("")
        runs = re.findall(r"([a-z]+)([\d,]+)", contents)
        items = tuple(kind + number for kind, numbers in runs for number in numbers.split(","))
        return cls(place, None if contents == "closed" else items, held)


class Room:
    """The receptacles, and the short names of things."""

    def __init__(self, receptacles: Iterable[str]) -> None:
        kinds = by_kind({name.replace(" ", "") for name in receptacles})
        self._alone = {same[0]: kind for kind, same in kinds.items() if len(same) == 1}
        self.places = [self.short(name) for same in kinds.values() for name in same]

    def __str__(self) -> str:
        """`cabinet12` stands for all from 12 down to 1."""
        kinds = by_kind(self.places).values()
        return " ".join(s[0] if number_of(s[0]) == len(s) else folded(s) for s in kinds)

    def short(self, name: str) -> str:
        """`mug2` for `mug 2`. A receptacle that is alone of its kind needs no number."""
        name = name.replace(" ", "").lower()
        return self._alone.get(name, name)

    def after(self, sight: Sight, text: str) -> tuple[Sight, str]:
        """What is in sight once the game has said `text`, and whatever else it said."""
        if shown := _SHOWN.search(text):
            items = tuple(map(self.short, re.findall(NAME, shown[2]))) if shown[2] else None
            return Sight(self.short(shown[1]), items, sight.held), ""
        if moved := _MOVED.fullmatch(text):
            item, taken = self.short(moved[2]), moved[1] == "pick up"
            if sight.items is not None and self.short(moved[3]) == sight.place:
                others = tuple(other for other in sight.items if other != item)
                sight = replace(sight, items=others if taken else (*others, item))
            return replace(sight, held=item if taken else ""), ""
        return sight, "" if _DONE.fullmatch(text) else text.strip()
