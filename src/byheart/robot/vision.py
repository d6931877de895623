"""Matching by a vision-language model, which chooses among a scene's entities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from byheart.errors import ToolError, UnreadableReply
from byheart.robot.advisers import Adviser
from byheart.robot.entities import Entity, Scene
from byheart.robot.matchers import Match
from byheart.robot.sheets import sheet

_PASSED_OVER, _ABSENT = 0.6, 0.3
"""Worth another trial; and too low to count as found."""


class Pick(BaseModel):
    target: str
    number: int | None


@dataclass(frozen=True)
class ModelMatcher:
    eyes: Adviser
    knows_words = True

    def by_image(self, reference: Entity, scene: Scene) -> Sequence[Match]:
        return self._asked('Wanted: the thing shown under "wanted".', {"wanted": reference}, scene)

    def by_words(self, words: str, scene: Scene) -> Sequence[Match]:
        return self._asked(f"Wanted: the thing that is {words}.", {}, scene)

    def _asked(self, wanted: str, shown: Mapping[str, Entity], scene: Scene) -> Sequence[Match]:
        if not scene.entities:
            return []
        numbered = dict(enumerate(scene.entities, 1))
        image = sheet({**shown, **{str(number): e for number, e in numbered.items()}})
        try:
            pick = self.eyes.ask("match", f"{wanted} Choose 1 to {len(numbered)}.", Pick, image)
        except UnreadableReply as error:
            raise ToolError(str(error)) from error
        other = _PASSED_OVER if pick.number in numbered else _ABSENT
        return [Match(e, 1.0 if n == pick.number else other) for n, e in numbered.items()]
