"""The protocol of a world in which an arm moves things on a table that is seen from above.

Such a world has two tools. `look()` returns a `Sight`. `move(pick, place, degrees)` lifts what is
at one pixel of the table's image, turns it clockwise, and sets it down at another.
"""

import json
from collections.abc import Sequence
from typing import TypedDict

from byheart.envs.attempt import Attempt
from byheart.errors import BadInput
from byheart.experience.messages import Call, Message, text_of

REFLECTION = "Reflection: "
"""Begins the last message of a failed trial that was reflected on."""


class Sight(TypedDict):
    """Each image is the data URL of a PNG."""

    instruction: str
    """`{1}` stands for the first picture, and so on."""
    pictures: list[str]
    table: str


def look(attempt: Attempt) -> Sight:
    """Look, and keep the images in the episode. It does not count as a call."""
    if "look" not in attempt.toolbox or "move" not in attempt.toolbox:
        raise BadInput("A robot's world needs the tools `look` and `move`.")
    sight: Sight = json.loads(attempt.toolbox.run(Call("look")))
    if any(map(images_of, attempt.messages)):
        attempt.messages.append(showing("The table now:", [sight["table"]]))
    else:
        attempt.messages.append(showing(sight["instruction"], [*sight["pictures"], sight["table"]]))
    return sight


def first_sight(messages: Sequence[Message]) -> Sight | None:
    """What `look` first showed in an episode, if it is a robot's."""
    for message in messages:
        if images := images_of(message):
            return Sight(instruction=text_of(message), pictures=images[:-1], table=images[-1])
    return None


def showing(text: str, images: Sequence[str]) -> Message:
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


def images_of(message: Message) -> list[str]:
    content = message.get("content")
    parts = [part.get("image_url") for part in content] if isinstance(content, list) else []
    return [str(part.get("url")) for part in parts if isinstance(part, dict)]
