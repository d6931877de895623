"""A game as a world: one call for each admissible command, the same in both wordings."""

import re
from collections.abc import Callable
from typing import Protocol

from byheart.envs.alfworld.sight import NAME, NOTHING, Room, Sight
from byheart.envs.base import Outcome
from byheart.experience.messages import Call

_ITEM, _AT = rf"(?P<item>{NAME})", rf"(?P<at>{NAME})"
_COMMANDS = [
    (tool, re.compile(pattern))
    for tool, pattern in {
        "go": rf"go to (?P<to>{NAME})",
        "open": f"open {_AT}",
        "close": f"close {_AT}",
        "take": f"take {_ITEM} from {_AT}",
        "put": f"(?:put|move) {NAME} (?:in/on|to) {_AT}",
        "clean": f"clean {NAME} with {_AT}",
        "heat": f"heat {NAME} with {_AT}",
        "cool": f"cool {NAME} with {_AT}",
        "use": f"use {_ITEM}",
        "slice": f"slice {_ITEM} with {NAME}",
        "examine": f"examine {_ITEM}",
    }.items()
]


class Playing(Protocol):
    text: str
    won: bool

    @property
    def commands(self) -> list[str]: ...

    def step(self, command: str) -> None: ...


class Household:
    def __init__(self, game: Playing) -> None:
        self._game = game
        # An agent that starts beside a receptacle cannot go to it, and is told that it faces it.
        told = [*game.commands, *re.findall(r"You are facing [^.]*", game.text)]
        reached = " ".join(line for line in told if line.startswith(("go to", "You")))
        self._room = Room(re.findall(NAME, reached))
        self._sight = Sight()
        self._moves = self._offered()

    @property
    def tools(self) -> list[Callable[..., str]]:
        return [getattr(self, tool) for tool, _ in _COMMANDS] + [self.do]

    def outcome(self, answer: str | None) -> Outcome:
        won = self._game.won
        return Outcome(float(won), won, {"success": float(won)})

    def observe(self) -> str:
        return str(self._sight if self._sight.place else self._room)

    def legal(self) -> list[Call]:
        return [call for call, _ in self._moves.values()]

    def go(self, to: str) -> str:
        """Go to a receptacle. In the first list, shelf3 means shelf3, shelf2 and shelf1."""
        return self._play("go", to=to)

    def open(self, at: str = "") -> str:
        """Open the receptacle here."""
        return self._play("open", at=at)

    def close(self, at: str = "") -> str:
        """Close the receptacle here."""
        return self._play("close", at=at)

    def take(self, item: str, at: str = "") -> str:
        """Take an item from here. You can hold one."""
        return self._play("take", item=item, at=at)

    def put(self, at: str = "") -> str:
        """Put what you hold here."""
        return self._play("put", at=at)

    def clean(self, at: str = "") -> str:
        """Clean what you hold, at a sinkbasin."""
        return self._play("clean", at=at)

    def heat(self, at: str = "") -> str:
        """Heat what you hold, at a microwave."""
        return self._play("heat", at=at)

    def cool(self, at: str = "") -> str:
        """Cool what you hold, at a fridge."""
        return self._play("cool", at=at)

    def use(self, item: str) -> str:
        """Switch an item on."""
        return self._play("use", item=item)

    def slice(self, item: str) -> str:
        """Slice an item with the knife that you hold."""
        return self._play("slice", item=item)

    def examine(self, item: str) -> str:
        """Look closely at something here."""
        return self._play("examine", item=item)

    def do(self, command: str) -> str:
        """Any other command: look, inventory."""
        return self._made(Call("do", {"command": command}))

    def _play(self, tool: str, **names: str) -> str:
        return self._made(self._call(tool, names))

    def _made(self, call: Call) -> str:
        if str(call) not in self._moves:
            return NOTHING
        self._game.step(self._moves[str(call)][1])
        self._sight, rest = self._room.after(self._sight, self._game.text)
        self._moves = self._offered()
        return rest

    def _offered(self) -> dict[str, tuple[Call, str]]:
        calls = ((self._call_for(command), command) for command in self._game.commands)
        return {str(call): (call, command) for call, command in calls}

    def _call_for(self, command: str) -> Call:
        for tool, pattern in _COMMANDS:
            if found := pattern.fullmatch(command):
                return self._call(tool, found.groupdict())
        return Call("do", {"command": command})

    def _call(self, tool: str, names: dict[str, str]) -> Call:
        """`at` is left out where it is the receptacle in sight."""
        names = {key: self._room.short(name) for key, name in names.items()}
        if names.get("at") in ("", self._sight.place):
            del names["at"]
        if tool == "examine" and self._sight.place != names["item"] in self._room.places:
            # Receptacles may share a spot, which no text says. The game then offers no `go to`
            # between them, but `examine` shows the same.
            return Call("go", {"to": names["item"]})
        return Call(tool, names)
