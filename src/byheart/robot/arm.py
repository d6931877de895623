"""Moving entities with a world's `move`, and looking after each move to see where they went."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from byheart.envs.attempt import Attempt
from byheart.envs.table import look
from byheart.experience.messages import Call
from byheart.robot.entities import Entity
from byheart.robot.images import Array, decoded, turn, wrapped
from byheart.robot.matchers import FOUND
from byheart.robot.overlay import Fit, Overlay
from byheart.robot.segmenters import SMALLEST

TRIES = 2
NEAR = 8
"""How many pixels from its place a thing may come to rest."""
TURNED = 12
"""And by how many degrees it may be off."""


class Arm:
    def __init__(
        self, attempt: Attempt, entities: Sequence[Entity], goals: Sequence[Entity], grip: int = 0
    ) -> None:
        """`grip` chooses among the points at which a thing can be held."""
        self.entities = list(entities)
        """By id, as they lie now."""
        self.slips: list[int] = []
        """The ids of those that did not end where they were put."""
        self._attempt, self._goals, self._grip = attempt, goals, grip
        self._first = tuple(entities)
        self._image: Array | None = None

    def move(self, thing: int, to: Any, degrees: float = 0.0) -> None:
        """Bring an entity's centre to a pixel and turn it clockwise. A miss is tried again."""
        for again in range(TRIES):
            if self._attempt.over:
                return
            entity = self.entities[thing]
            grasps = entity.grasps()
            pick = grasps[(self._grip + again) % len(grasps)]
            place = to + (pick - entity.centre) @ turn(degrees)
            pixels = {"pick": pick.round(1).tolist(), "place": place.round(1).tolist()}
            self._attempt.call(Call("move", pixels | {"degrees": round(degrees, 1)}))
            before = entity.image if self._image is None else self._image
            image = self._image = decoded(look(self._attempt)["table"])
            if self._attempt.outcome.score == 1:
                return
            fit = _sought(entity, image, np.asarray(to, float))
            if fit.score < FOUND and (landed := _changed(before, image, to, entity.radius)):
                fit = Fit(landed, 1.0, degrees)
            self.entities[thing] = fit.entity
            degrees = wrapped(degrees - fit.degrees) if degrees else 0.0
            if fit.entity.distance(to) <= NEAR and abs(degrees) <= TURNED:
                return
        self.slips.append(thing)

    def spot_in(self, holder: int, thing: int) -> Array:
        """Its centre; or, if the thing began in a holder like it, the place that it had there."""
        target, first = self.entities[holder], self._first[thing]
        for old in self._first:
            alike = abs(old.radius - target.radius) < 0.15 * target.radius
            if alike and old is not first and old.distance(first.centre) < old.radius / 2:
                spot: Array = target.centre + first.centre - old.centre
                return spot
        return target.centre

    def free_spot(self, thing: int) -> Array:
        """The pixel that is furthest from the table's edge, its things and the goals."""
        height, width = self.entities[thing].mask.shape
        spots = np.mgrid[0:width:4, 0:height:4].reshape(2, -1).T
        room = [2 * np.minimum(spots, [width, height] - spots).min(axis=1)]
        for entity in (*self._first, *self.entities, *self._goals):
            room.append(np.linalg.norm(spots - entity.centre, axis=1) - entity.radius)
        spot: Array = spots[np.min(room, axis=0).argmax()]
        return spot


def _sought(entity: Entity, image: Array, expected: Array) -> Fit:
    overlay = Overlay(entity, image)
    if (fit := overlay.near(expected)).score >= 2 * FOUND:
        return fit
    # Of two things that are alike, it is the one that is nearer to where it was or should be.
    places = expected, entity.centre
    return max(
        overlay.anywhere(places),
        key=lambda fit: fit.score - min(map(fit.entity.distance, places)) / 100,
    )


def _changed(before: Array, after: Array, point: Any, radius: float) -> Entity | None:
    """A thing that tips over looks different, but it still shows as a change where it landed."""
    changed = Entity(after, np.abs(after.astype(np.int16) - before).max(axis=2) > 12)
    far = changed.points[np.linalg.norm(changed.points - point, axis=1) > radius + NEAR]
    mask = changed.mask.copy()
    mask[far[:, 1], far[:, 0]] = False
    return Entity(after, mask) if mask.sum() >= SMALLEST else None
