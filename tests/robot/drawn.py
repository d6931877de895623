"""A drawn table with a language of its own, and a scripted teacher."""

from dataclasses import dataclass, replace
from itertools import count
from random import Random

import numpy as np
import pytest

from byheart import Outcome, Task
from byheart.envs.attempt import Attempt
from byheart.envs.table import look
from byheart.experience.episode import Episode
from byheart.experience.messages import Call

cv2 = pytest.importorskip("cv2", reason="the robot extra is not installed")

from byheart.robot.images import encoded, turn, wrapped  # noqa: E402

TABLE, WHITE = (40, 60, 50), (255, 255, 255)
COLOURS = {
    "rot": (220, 60, 50),
    "blau": (60, 90, 220),
    "gelb": (230, 200, 50),
    "lila": (180, 80, 200),
}
SHAPES = {
    "ell": [(-6, -8), (0, -8), (0, 2), (9, 2), (9, 8), (-6, 8)],
    "wedge": [(-9, -5), (12, 0), (-5, 7)],
    "tray": [(-14, -14), (14, -14), (14, 14), (-14, 14)],
}
SPOTS = [(x, y) for x in (22, 64, 106) for y in (22, 62)]
KINDS = ("lay", "spin", "copy", "name")


@dataclass(frozen=True)
class Piece:
    shape: str
    colour: str
    at: tuple[float, float]
    degrees: float = 0

    @property
    def corners(self):
        corners = np.array(SHAPES[self.shape], float)
        return (corners - corners.mean(axis=0)) @ turn(self.degrees) + self.at


def drawn(pieces, ground=TABLE):
    image = np.full((84, 128, 3), ground, np.uint8)
    for piece in sorted(pieces, key=lambda piece: piece.shape != "tray"):
        cv2.fillPoly(image, [piece.corners.round().astype(np.int32)], COLOURS[piece.colour])
    return image


def alone(piece):
    return encoded(drawn([replace(piece, at=(64, 42), degrees=0)], WHITE))


class Table:
    """Pieces 0 and 1 can be moved, and 2 and 3 are trays. Piece 0 is to become `goal`."""

    def __init__(self, kind, seed):
        random = Random(seed)
        colours, spots = random.sample(sorted(COLOURS), 4), random.sample(SPOTS, 5)
        shapes = [*random.sample(["ell", "wedge"], 2), "tray", "tray"]
        self.pieces = [
            Piece(*entry, random.randrange(360))
            for entry in zip(shapes, colours, spots, strict=False)
        ]
        first, tray, angle = self.pieces[0], self.pieces[2], random.choice([40, 70, 110])
        spun, copied = replace(first, degrees=first.degrees - angle), replace(first, at=spots[4])
        laid = replace(first, at=tray.at)
        self.instruction, self.pictures, self.goal = {
            "lay": ("Auf {1} lege {2}!", [alone(tray), alone(first)], laid),
            "spin": (f"Drehe {{1}} um {angle} Grad nach links", [alone(first)], spun),
            "copy": ("Baue {1} nach", [encoded(drawn([copied]))], copied),
            "name": (f"In das {tray.colour} Fach gehört das {first.colour} Teil", [], laid),
        }[kind]
        self.tools, self.moves, self.stuck = [self.look, self.move], 0, 0

    def look(self) -> dict:
        """See."""
        table = encoded(drawn(self.pieces))
        return {"instruction": self.instruction, "pictures": self.pictures, "table": table}

    def move(self, pick: list[float], place: list[float], degrees: float = 0) -> str:
        """Move."""
        self.moves += 1
        for n, piece in enumerate(self.pieces[:2]):
            under = cv2.pointPolygonTest(piece.corners.astype(np.float32), pick, True) >= -1
            if under and self.moves > self.stuck:
                at = place + (np.array(piece.at) - pick) @ turn(degrees)
                self.pieces[n] = replace(piece, at=tuple(at), degrees=piece.degrees + degrees)
                break
        return "moved"

    def outcome(self, answer):
        piece, goal = self.pieces[0], self.goal
        there = np.linalg.norm(np.subtract(piece.at, goal.at)) < 6
        done = bool(there and abs(wrapped(piece.degrees - goal.degrees)) < 10)
        return Outcome(float(done), done=done or self.moves >= 3)


class Drawn:
    name, trials = "drawn", 3

    def __init__(self, kinds=KINDS, pilot="byheart.robot:Robot"):
        self.kinds, self.pilot = kinds, pilot

    def tasks(self, split, seed):
        for number in count():
            for kind in self.kinds:
                yield Task(f"{split} {seed} {kind} {number}", "Los", kind)

    def start(self, task):
        return Table(task.topic, task.id)

    def teacher(self, attempt):
        table = self.start(attempt.task)
        piece, goal = table.pieces[0], table.goal
        pick = np.array(piece.at) + np.array([-3, 0]) @ turn(piece.degrees)
        degrees = goal.degrees - piece.degrees
        place = goal.at + (pick - piece.at) @ turn(degrees)
        look(attempt)
        attempt.call(Call("move", {"pick": [*pick], "place": [*place], "degrees": degrees}))
        look(attempt)


def attempt_at(kind, number=0):
    task = Task(f"test 0 {kind} {number}", "Los", kind)
    table = Table(kind, task.id)
    return Attempt(task, table), table


def demonstrated(kind, number):
    attempt, _ = attempt_at(kind, f"shown {number}")
    Drawn().teacher(attempt)
    assert attempt.outcome.score == 1
    return Episode(attempt.messages, attempt.toolbox.specs, success=True, topic=kind)
