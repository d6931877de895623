"""From an image to a mask for each thing in it."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from byheart.robot.images import Array, foreground

Segmenter = Callable[[Array], Sequence[Array]]
SMALLEST = 20
"""The fewest pixels of a thing."""


def plain_table(image: Array) -> list[Array]:
    """Each connected patch that differs from the table. Things that touch come out as one."""
    count, labels, measures, _ = cv2.connectedComponentsWithStats(
        foreground(image).astype(np.uint8)
    )
    return [labels == n for n in range(1, count) if measures[n, cv2.CC_STAT_AREA] >= SMALLEST]
