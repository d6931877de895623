"""A robot's episode as a drawing: masks, matches and moves over the image of its table."""

import re
from base64 import b64decode
from dataclasses import dataclass

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from byheart.envs.table import REFLECTION, first_sight, images_of
from byheart.experience.episode import Episode
from byheart.experience.messages import steps_of, text_of

CHARACTERS = 100_000
"""Of all the images of one drawing."""
MARKS = 40
_PNG = re.compile(r"data:image/png;base64,([A-Za-z0-9+/]{32})[A-Za-z0-9+/]*={0,2}")

Point = tuple[FiniteFloat, FiniteFloat]


class Mask(BaseModel):
    id: int
    at: Point
    matches: str | None
    outline: list[Point]


class Move(BaseModel):
    pick: Point
    place: Point
    degrees: FiniteFloat = 0


@dataclass(frozen=True)
class Drawing:
    pictures: list[str]
    before: str
    after: str
    width: int
    height: int
    masks: list[Mask]
    moves: list[Move]
    reflection: str


_MASKS, _MOVES = TypeAdapter(list[Mask]), TypeAdapter(list[Move])


def drawing(episode: Episode) -> Drawing | None:
    """None unless it is a robot's. An imported log may hold anything under the same names."""
    tools = {tool["function"].get("name") for tool in episode.tools if "function" in tool}
    if not ({"look", "move"} <= tools and (sight := first_sight(episode.messages))):
        return None
    after = [url for message in episode.messages for url in images_of(message)][-1]
    images = [sight["table"], after, *sight["pictures"]]
    if sum(map(len, images)) > CHARACTERS or not all(map(_PNG.fullmatch, images)):
        return None
    header, steps = b64decode(sight["table"].partition(",")[2][:32]), steps_of(episode.messages)
    seen = [step.result or "[]" for step in steps if step.call.name == "extract_entities"]
    try:
        masks = _MASKS.validate_json(seen[-1] if seen else "[]")
        moves = _MOVES.validate_python([s.call.arguments for s in steps if s.call.name == "move"])
    except ValidationError:
        return None
    last = text_of(episode.messages[-1])
    return Drawing(
        sight["pictures"], sight["table"], after, int.from_bytes(header[16:20]),
        int.from_bytes(header[20:24]), masks[:MARKS], moves[:MARKS],
        last.removeprefix(REFLECTION) if last.startswith(REFLECTION) else "",
    )  # fmt: skip
