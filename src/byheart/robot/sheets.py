"""Things cut out and laid side by side, as one image for a vision model."""

from collections.abc import Mapping
from math import ceil, sqrt

import cv2
import numpy as np

from byheart.robot.entities import Entity
from byheart.robot.images import Array

CELL, CAPTION = 160, 28
_GROUND = 110


def sheet(things: Mapping[str, Entity]) -> Array:
    """Each under its caption. All have one scale, since size tells things apart."""
    columns = ceil(sqrt(len(things)))
    image = np.full((ceil(len(things) / columns) * (CELL + CAPTION), columns * CELL, 3), _GROUND)
    image = image.astype(np.uint8)
    scale = (CELL - 12) / max(entity.size for entity in things.values())
    for number, (caption, entity) in enumerate(things.items()):
        top, left = number // columns * (CELL + CAPTION) + CAPTION, number % columns * CELL
        alone = np.where(entity.mask[..., None], entity.image, _GROUND).astype(np.uint8)
        matrix = np.column_stack([scale * np.eye(2), CELL / 2 - scale * entity.centre])
        image[top : top + CELL, left : left + CELL] = cv2.warpAffine(
            alone, matrix, (CELL, CELL), borderValue=[_GROUND] * 3
        )
        cv2.putText(
            image, caption, (left + 6, top - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.7, [255] * 3, 2
        )
    return image
