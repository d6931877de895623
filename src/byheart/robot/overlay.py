"""Finding a thing in an image of the same scale, by laying it over the image at every angle.

This needs no mask of the image, so it also finds a thing that lies in another, or touches one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from byheart.robot.entities import Entity, colours_of, likeness
from byheart.robot.images import Array, background, turn

SAMPLES = 240
PEAKS = 4
_STEPS = np.array(list(product((-1, 0, 1), repeat=2)))


@dataclass(frozen=True)
class Fit:
    entity: Entity
    """What lies under the thing."""
    score: float
    """In 0..1."""
    degrees: float


class Overlay:
    def __init__(self, thing: Entity, image: Array) -> None:
        self._thing, self._image = thing, image
        ground = background(image)
        self._painted = _soft(np.where(thing.mask[..., None], thing.image, ground))
        self._soft = _soft(image)
        # Where a thing's colours go on beyond its edge, it lies on part of something larger.
        palette = np.zeros((8, 8, 8), bool)
        palette[tuple((thing.image[thing.mask] >> 5).T)] = True
        alike = palette[tuple((image >> 5).transpose(2, 0, 1))] & (image != ground).any(axis=2)
        self._alike = alike.astype(np.float32)
        outside = cv2.distanceTransform((~thing.mask).astype(np.uint8), cv2.DIST_L2, 3)
        inner = _sample(thing.points)
        self._wanted = self._painted[inner[:, 1], inner[:, 0]]
        self._inner = inner - thing.centre
        self._rim = _sample(np.argwhere((outside > 1) & (outside < 4))[:, ::-1]) - thing.centre

    def near(self, point: Array) -> Fit:
        """The best fit within a few pixels of `point`."""
        centre, degrees, error = point, 0.0, 0.0
        for reach, turns in (
            (2.0, np.arange(0, 360, 10)), (1.5, np.arange(-6, 7, 3)), (0.6, np.arange(-2, 3)),
        ):  # fmt: skip
            centres, angles = centre + reach * _STEPS, degrees + turns
            errors = self._errors(centres, angles)
            at, angle = np.unravel_index(errors.argmin(), errors.shape)
            centre, degrees, error = centres[at], float(angles[angle]), float(errors.min())
        mask = self._placed(self._thing.mask, centre, degrees, self._image.shape[1::-1]) > 0.5
        if not mask.any():
            return Fit(self._thing, 0.0, degrees)
        error += 1 - likeness(self._thing.colours, colours_of(self._image[mask]))
        return Fit(Entity(self._image, mask), float(np.exp(-2 * error)), degrees)

    def anywhere(self, likely: Sequence[Array]) -> list[Fit]:
        """Fits near each `likely` point, and wherever else a coarse search suggests."""
        peaks = (p for p in self._peaks() if all(np.abs(p - q).max() > 2 for q in likely))
        return [self.near(point) for point in (*likely, *peaks)]

    def _errors(self, centres: Array, angles: Array) -> Array:
        def under(image: Array, offsets: Array) -> Array:
            points = (centres[:, None, None] + offsets @ turn(angles)).astype(np.float32)
            flat = points.reshape(-1, len(offsets), 2)
            seen = cv2.remap(image, flat, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            return np.asarray(seen).reshape(len(centres), len(angles), -1)

        wrong = np.abs(under(self._soft, self._inner) - self._wanted.ravel()).mean(axis=2)
        errors: Array = wrong / 100 + under(self._alike, self._rim).mean(axis=2) / 2
        return errors

    def _peaks(self) -> list[Array]:
        half = int(self._thing.radius / 2) + 2
        small = np.pad(self._soft[::2, ::2], ((half, half), (half, half), (0, 0)), "edge")
        alike = np.pad(self._alike[::2, ::2], half)
        middle, size = np.full(2, 2.0 * half), (4 * half + 1,) * 2
        errors = []
        for degrees in range(0, 360, 20):
            look, mask = (
                self._placed(part, middle, degrees, size)[::2, ::2].copy()
                for part in (self._painted, self._thing.mask)
            )
            rim = cv2.dilate(mask, np.ones((3, 3))) - mask
            wrong = cv2.matchTemplate(small, look, cv2.TM_SQDIFF, mask=mask) / (3 * mask.sum() + 1)
            beyond = cv2.matchTemplate(alike, rim, cv2.TM_CCORR) / (rim.sum() + 1)
            errors.append(np.sqrt(np.abs(wrong)) / 100 + beyond / 2)
        least, peaks = np.min(errors, axis=0), []
        for _ in range(PEAKS):
            y, x = np.unravel_index(least.argmin(), least.shape)
            peaks.append(2.0 * np.array([x, y]))
            cv2.circle(least, (int(x), int(y)), half, np.inf, -1)
        return peaks

    def _placed(self, part: Array, centre: Array, degrees: float, size: Sequence[int]) -> Array:
        rotation = turn(degrees)
        matrix = np.column_stack([rotation.T, centre - self._thing.centre @ rotation])
        return cv2.warpAffine(part.astype(np.float32), matrix, tuple(size))


def _soft(image: Array) -> Array:
    """Fine textures are drawn differently at each angle."""
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.0)


def _sample(points: Array) -> Array:
    return points[np.random.default_rng(0).permutation(len(points))[:SAMPLES]]
