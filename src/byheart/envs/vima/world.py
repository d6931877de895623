"""One episode of VIMA-Bench, as a table with the tools `look` and `move`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, FiniteFloat

from byheart.envs.base import Outcome
from byheart.envs.table import Sight
from byheart.envs.tools import read_only
from byheart.envs.vima.simulator import Layout, Move, simulator
from byheart.experience.messages import Call

Pixel = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)]


class Tabletop:
    def __init__(self, checkout: Path | None, layout: Layout, groups: Sequence[str]) -> None:
        self._checkout, self._layout, self._groups = checkout, layout, groups
        self._now: dict[str, Any] = {"success": False, "done": False}
        self._now |= simulator(checkout).opening(layout)
        self._moves: list[Move] = []

    @property
    def tools(self) -> Sequence[Callable[..., Any]]:
        return self.look, self.move

    @read_only
    def look(self) -> Sight:
        """The instruction, its pictures, and the table from above."""
        now = self._now
        return Sight(instruction=now["instruction"], pictures=now["pictures"], table=now["table"])

    def move(self, pick: Pixel, place: Pixel, degrees: FiniteFloat = 0) -> str:
        """Lift what is at the pixel `pick` (x, y), turn it clockwise, and put it at `place`."""
        move = {"pick": pick, "place": place, "degrees": degrees}
        self._now |= simulator(self._checkout).move(self._layout, self._moves, move)
        self._moves.append(move)
        return "The arm has moved."

    def observe(self) -> str:
        return "" if self._moves else str(self._now["instruction"])

    def legal(self) -> Sequence[Call]:
        return ()

    def outcome(self, answer: str | None) -> Outcome:
        score = float(self._now["success"])
        return Outcome(score, self._now["done"], dict.fromkeys(self._groups, score))
