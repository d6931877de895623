"""The environment interpreter: four tools that say which things an instruction means."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from byheart.envs.table import Sight
from byheart.errors import ToolError
from byheart.robot.entities import Entity, Scene, description
from byheart.robot.images import background, decoded, foreground
from byheart.robot.matchers import FOUND, Match, Matcher
from byheart.robot.segmenters import Segmenter, plain_table

Found = dict[str, Any]
RuledOut = Mapping[str, Sequence[Sequence[int]]]
"""By a reference's label, where the things are that it should not be taken for."""


@dataclass(frozen=True)
class Choice:
    label: str
    """The reference, as advice and the report name it."""
    entity: Entity
    rival: float
    """The next best candidate's score, as a share of this one's."""
    shown: Sequence[Entity] = ()
    """It should be the same as one of these."""
    words: str = ""


class Interpreter:
    def __init__(
        self,
        sight: Sight,
        matcher: Matcher,
        segmenter: Segmenter = plain_table,
        ruled_out: RuledOut | None = None,
    ) -> None:
        self.sight, self.matcher = sight, matcher
        self._segmenter, self._ruled_out = segmenter, ruled_out or {}
        self.table = _scene(sight["table"], segmenter)
        self.entities = list(self.table.entities)
        """By id. Matching adds the things that lie in others."""
        self.choices: dict[str, Choice] = {}
        self.goals: list[Entity] = []
        self._asked: dict[Any, Sequence[Match]] = {}
        self._by_words: dict[str, Sequence[Match]] = {}
        ground = background(self.table.image)
        self.scenes = [bool((background(decoded(u)) == ground).all()) for u in sight["pictures"]]
        """For each picture, whether it shows the table rather than one thing alone."""

    @property
    def tools(self) -> Sequence[Callable[..., Any]]:
        return self.extract_entities, self.image_match, self.semantic_match, self.scene_match

    def label_of(self, entity: Entity) -> str | None:
        """What it has been matched to."""
        return next((c.label for c in self.choices.values() if c.entity is entity), None)

    def using(self, matcher: Matcher) -> Interpreter:
        """One with the same ids and matches of pictures, that matches words anew."""
        other = copy(self)
        other.matcher, other._by_words = matcher, {}
        return other

    def extract_entities(self) -> list[Found]:
        """List the things on the table: the id of each, where it is (x, y), and how it looks."""
        return [self._found(entity) | {"looks": description(entity)} for entity in self.entities]

    def image_match(self, picture: int) -> Found:
        """Find the thing on the table that a picture of one thing shows. {1} is picture 1."""
        (reference,) = self._picture(picture, scene=False).entities
        label = f"{{{picture}}}"
        return self._choose(label, self._by_image(label, reference), [reference])

    def semantic_match(
        self, words: str, picture: int | None = None, sizes: tuple[int, int] | None = None
    ) -> Found:
        """Find the thing on the table whose look `words` describe.

        Give `picture` if the thing is also in that picture of a scene, and `sizes` (least and
        most, in pixels across) if its size is known.
        """
        words = " ".join(words.replace('"', " ").split())
        label = f'"{words}"'
        shown = None if picture is None else self._picture(picture, scene=True)
        if label not in self._by_words:
            self._by_words[label] = self.matcher.by_words(words, self._allowed(label))
        matches = [
            Match(m.entity, m.score * _within(m.entity.size, sizes) * self._in(m.entity, shown))
            for m in self._by_words[label]
        ]
        return self._choose(label, matches, shown.entities if shown else (), words)

    def scene_match(self, picture: int) -> dict[str, list[Found]]:
        """Match the things in a picture of a scene to those on the table.

        Each of `things` has the `goal` at which the picture shows it. `in_the_way` are the other
        things on the table that stand on a goal.
        """
        goals = self._picture(picture, scene=True).entities
        labels = {goal: f"{{{picture}}} at ({goal.at[0]}, {goal.at[1]})" for goal in goals}
        candidates = {goal: self._by_image(label, goal) for goal, label in labels.items()}
        things: list[Found] = []
        # Advice has its way first, and then the surest match.
        sureness = {goal: max((m.score for m in candidates[goal]), default=0) for goal in goals}
        for goal in sorted(goals, key=lambda g: (labels[g] not in self._ruled_out, -sureness[g])):
            free = [
                match
                for match in candidates[goal]
                if all(match.entity.distance(thing["at"]) > 4 for thing in things)
            ]
            if any(match.score >= FOUND for match in free):
                things.append(self._choose(labels[goal], free, [goal]) | {"goal": goal.at})
        self.goals += [goal for goal in goals if goal not in self.goals]
        in_the_way = [
            self._found(entity)
            for entity in self.entities
            if all(entity.distance(thing["at"]) > 4 for thing in things)
            and any(entity.distance(g.centre) < 0.8 * (entity.radius + g.radius) for g in goals)
        ]
        return {"things": things, "in_the_way": in_the_way}

    def _picture(self, number: int, scene: bool) -> Scene:
        if not 1 <= number <= len(self.scenes):
            raise ToolError(f"there is no picture {number}: the instruction has {len(self.scenes)}")
        if self.scenes[number - 1] != scene:
            raise ToolError(f"picture {number} shows {'one thing' if scene else 'a scene'}")
        shown = _scene(self.sight["pictures"][number - 1], self._segmenter if scene else _alone)
        if not shown.entities:
            raise ToolError(f"picture {number} is blank")
        return shown

    def _by_image(self, label: str, reference: Entity) -> Sequence[Match]:
        if label not in self._asked:
            self._asked[label] = self.matcher.by_image(reference, self._allowed(label))
        return self._asked[label]

    def _in(self, entity: Entity, shown: Scene | None) -> float:
        if shown is None:
            return 1.0
        if (entity, shown) not in self._asked:
            self._asked[entity, shown] = self.matcher.by_image(entity, shown)
        return max((match.score for match in self._asked[entity, shown]), default=0.0)

    def _is_allowed(self, label: str, entity: Entity) -> bool:
        return all(entity.distance(point) > 4 for point in self._ruled_out.get(label, ()))

    def _allowed(self, label: str) -> Scene:
        entities = tuple(e for e in self.table.entities if self._is_allowed(label, e))
        return Scene(self.table.image, entities) if label in self._ruled_out else self.table

    def _choose(
        self, label: str, matches: Sequence[Match], shown: Sequence[Entity], words: str = ""
    ) -> Found:
        allowed = [match for match in matches if self._is_allowed(label, match.entity)]
        if not allowed:
            raise ToolError(f"nothing on the table matches {label}")
        best, *rest = sorted(allowed, key=lambda match: -match.score)
        rival = rest[0].score / best.score if rest and best.score else 0.0
        self.choices[label] = Choice(label, best.entity, rival, shown, words)
        if best.entity not in self.entities:
            self.entities.append(best.entity)
        return self._found(best.entity)

    def _found(self, entity: Entity) -> Found:
        return {"id": self.entities.index(entity), "at": entity.at}


@lru_cache(maxsize=256)
def _scene(url: str, segmenter: Segmenter) -> Scene:
    image = decoded(url)
    return Scene(image, tuple(Entity(image, mask) for mask in segmenter(image) if mask.any()))


def _alone(image: Any) -> list[Any]:
    return [foreground(image)]


def _within(size: int, sizes: tuple[int, int] | None) -> float:
    """1 inside the range, and falling away outside it."""
    if sizes is None:
        return 1.0
    nearest = max(min(max(size, sizes[0]), sizes[1]), 1)
    return math.exp(-8 * math.log(size / nearest) ** 2)
