"""Reading a successful episode from its pixels: which entity went where at each move."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from byheart.envs.table import first_sight
from byheart.errors import BadInput, ToolError
from byheart.experience.episode import Episode
from byheart.experience.messages import steps_of
from byheart.robot.arm import NEAR, TURNED
from byheart.robot.images import Array, turn, wrapped
from byheart.robot.instructions import Instruction, instruction_of
from byheart.robot.interpreter import Interpreter
from byheart.robot.matchers import LocalMatcher
from byheart.robot.segmenters import Segmenter

Step = dict[str, Any]
"""An action as JSON."""


@dataclass(frozen=True)
class Move:
    thing: int
    source: Array
    target: Array
    degrees: float


@dataclass(frozen=True, eq=False)
class Demonstration:
    id: str
    interpreter: Interpreter
    instruction: Instruction
    moves: list[Move]

    def does(self, step: Step, move: Move) -> bool:
        """Whether a move is one way to carry an action out."""
        entities, place = self.interpreter.entities, step.get("place")
        if step["pick"] != move.thing:
            return False
        stays = np.linalg.norm(move.target - move.source) <= entities[move.thing].radius
        if place is None:
            return bool(stays) and abs(wrapped(step["degrees"] - move.degrees)) <= TURNED / 2
        # Setting a thing down where it was explains nothing: the point of that move is its turn.
        if stays or place == "aside":
            return not stays
        if isinstance(place, int):
            return entities[place].distance(move.target) <= entities[place].radius
        return bool(np.linalg.norm(move.target - place) <= 1.5 * NEAR)

    def follows(self, steps: list[Step], start: int, end: int) -> bool:
        """Whether these moves carry the steps out. Different things may be moved in any order."""
        moves = sorted(self.moves[start:end], key=lambda move: move.thing)
        ordered = sorted(steps, key=lambda step: step["pick"])
        return len(moves) == len(steps) and all(map(self.does, ordered, moves, strict=True))


def demonstration_of(episode: Episode, segmenter: Segmenter) -> Demonstration | None:
    """None if it is no robot's, or cannot be followed."""
    with suppress(BadInput, ToolError, KeyError, TypeError, ValueError):
        if sight := first_sight(episode.messages):
            interpreter = Interpreter(sight, LocalMatcher({}), segmenter)
            # Only its picture tells a thing from what it lies in.
            for picture, scene in enumerate(interpreter.scenes, 1):
                if not scene:
                    interpreter.image_match(picture)
            if moves := _moves(episode, interpreter):
                return Demonstration(episode.id, interpreter, instruction_of(interpreter), moves)
    return None


def _moves(episode: Episode, interpreter: Interpreter) -> list[Move]:
    entities, moves = interpreter.entities, []
    centres = [entity.centre for entity in entities]
    for given in (s.call.arguments for s in steps_of(episode.messages) if s.call.name == "move"):
        pick, degrees = np.array(given["pick"], float), float(given.get("degrees", 0))
        # Of a thing and what it lies in, the smaller is on top.
        reach = {
            n: distance + entities[n].radius
            for n, centre in enumerate(centres)
            if (distance := np.linalg.norm(pick - centre)) <= entities[n].radius + NEAR
        }
        thing = min(reach, key=reach.__getitem__)
        target = given["place"] + (centres[thing] - pick) @ turn(degrees)
        moves.append(Move(thing, centres[thing], target, degrees))
        centres[thing] = target
    return moves
