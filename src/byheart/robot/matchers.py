"""Which thing is meant by a picture or by words; and the matcher that needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from byheart.errors import ToolError
from byheart.robot.entities import Entity, Scene, likeness
from byheart.robot.looks import Looks, look_of
from byheart.robot.overlay import Overlay

FOUND = 0.35
"""The least score of a thing that is really there."""
CANDIDATES = 4


@dataclass(frozen=True)
class Match:
    entity: Entity
    score: float
    """In 0..1."""


class Matcher(Protocol):
    @property
    def knows_words(self) -> bool: ...

    def by_image(self, reference: Entity, scene: Scene) -> Sequence[Match]:
        """Candidates in any order. One may be a part of the scene that is not yet an entity."""

    def by_words(self, words: str, scene: Scene) -> Sequence[Match]: ...


@dataclass(frozen=True)
class LocalMatcher:
    looks: Looks

    @property
    def knows_words(self) -> bool:
        return bool(self.looks)

    def by_image(self, reference: Entity, scene: Scene) -> Sequence[Match]:
        return _overlaid(reference, scene)

    def by_words(self, words: str, scene: Scene) -> Sequence[Match]:
        if not self.looks:
            raise ToolError("no word's look has been learned")
        wanted = look_of(words, self.looks)
        # A word's look comes from a few examples, so it never rules a thing out.
        return [Match(e, (1 + likeness(wanted, e.colours)) / 2) for e in scene.entities]


@lru_cache(maxsize=256)  # Later trials, and the learner's replays, ask the same again.
def _overlaid(reference: Entity, scene: Scene) -> list[Match]:
    fits = Overlay(reference, scene.image).anywhere([entity.centre for entity in scene.entities])
    matches: list[Match] = []
    for fit in sorted(fits, key=lambda fit: -fit.score):
        if all(m.entity.distance(fit.entity.centre) > reference.radius / 2 for m in matches):
            whole = (entity for entity in scene.entities if entity.overlap(fit.entity) > 0.6)
            matches.append(Match(next(whole, fit.entity), fit.score))
    return matches[:CANDIDATES]
