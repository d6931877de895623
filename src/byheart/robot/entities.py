"""A thing in an image, and what can be measured of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from byheart.robot.images import Array

HUES, GREYS = 18, 4
COLOURS = 2 * HUES + GREYS
"""Each hue is pale or strong. Brightness counts only for greys, so shade changes little."""


@dataclass(frozen=True, eq=False)
class Entity:
    image: Array
    mask: Array

    @cached_property
    def points(self) -> Array:
        """Its pixels, as x and y."""
        return np.argwhere(self.mask)[:, ::-1]

    @cached_property
    def centre(self) -> Array:
        centre: Array = self.points.mean(axis=0)
        return centre

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.points - self.centre, axis=1).max() + 0.5)

    @cached_property
    def colours(self) -> Array:
        return colours_of(self.image[self.mask])

    @property
    def at(self) -> list[int]:
        return [round(value) for value in self.centre]

    @property
    def size(self) -> int:
        return round(2 * self.radius)

    @property
    def outline(self) -> list[list[int]]:
        found = cv2.findContours(self._bytes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        corners = cv2.approxPolyDP(max(found, key=cv2.contourArea), 0.8, closed=True)
        return [[int(x), int(y)] for x, y in corners.reshape(-1, 2)]

    def grasps(self) -> list[Array]:
        """Points well inside it and apart from each other, the steadiest first."""
        depth = cv2.distanceTransform(self._bytes, cv2.DIST_L2, 3)[self.mask]
        worth = np.minimum(depth, 5) - 0.1 * np.linalg.norm(self.points - self.centre, axis=1)
        found = []
        for _ in range(4):
            found.append(self.points[worth.argmax()].astype(float))
            worth = worth - 3 * (np.linalg.norm(self.points - found[-1], axis=1) < 4)
        return found

    def distance(self, point: Any) -> float:
        return float(np.linalg.norm(self.centre - point))

    def overlap(self, other: Entity) -> float:
        return float((self.mask & other.mask).sum() / (self.mask | other.mask).sum())

    @property
    def _bytes(self) -> Array:
        return self.mask.astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Scene:
    image: Array
    entities: tuple[Entity, ...]


def colours_of(pixels: Array) -> Array:
    """The share of the pixels that have each of the `COLOURS`."""
    hue, strength, light = cv2.cvtColor(pixels[None], cv2.COLOR_RGB2HSV)[0].T.astype(float)
    # Each pixel is shared between the two nearest hues, so that no shade falls on an edge.
    place, grey = hue / 180 * HUES, (strength < 35) | (light < 40)
    lower, share = place.astype(int), place % 1
    counts = np.zeros(COLOURS)
    for step, weights in ((0, 1 - share), (1, share)):
        coloured = (lower + step) % HUES + HUES * (strength > 110)
        bins = np.where(grey, 2 * HUES + light * GREYS // 256, coloured).astype(int)
        counts += np.bincount(bins, weights, COLOURS)
    return counts / len(pixels)


def likeness(colours: Array, others: Array) -> float:
    """Of two sets of shares, in 0..1 (Bhattacharyya's coefficient)."""
    return float(np.sqrt(colours * others).sum())


def description(entity: Entity) -> str:
    """What can be measured, in words, for a model that cannot see."""
    pixels = entity.image[entity.mask]
    _, group, counts = np.unique((pixels >> 6) @ [16, 4, 1], False, True, True)
    colours = [
        f"#{pixels[group == n].mean(axis=0).astype(np.uint8).tobytes().hex()} {share:.0%}"
        for n in np.argsort(-counts, kind="stable")[:3]
        if (share := counts[n] / len(pixels)) >= 0.1
    ]
    return f"{entity.size} px across, {len(pixels)} px in area, colours {', '.join(colours)}"
