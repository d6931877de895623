"""A small language of plans, the search of it for what explains a demonstration, and its code.

A program is up to three statements, and a statement takes some things to some place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from byheart.robot.demonstrations import Demonstration, Step
from byheart.robot.interpreter import Found

DEPTH = 3
NAMED = 2
"""The most things that one instruction may name in words."""

THINGS = {
    "pictured": ("the thing in picture {n}", "thing = image_match(picture={n})"),
    "staged": (
        "each thing in scene {n}",
        'for thing in scene_match(picture={n})["things"]:',
    ),
    "in the way": (
        "whatever is in the way of scene {n}",
        'for thing in scene_match(picture={n})["in_the_way"]:',
    ),
    "named in": (
        "the thing in scene {n} that words name",
        "thing = semantic_match({named}, picture={n})",
    ),
    "named": ("the thing that words name", "thing = semantic_match({named})"),
}
PLACES = {
    "pictured": ("to the thing in picture {n}", 'image_match(picture={n})["id"]'),
    "each pictured": (
        "to each pictured thing from picture {n} on",
        'image_match(picture=picture)["id"]',
    ),
    "goal": ("to where the scene shows it", 'thing["goal"]'),
    "start": ("back to where it was", 'thing["at"]'),
    "clockwise": ("round clockwise by number {n}", "numbers[{n} - 1]"),
    "anticlockwise": ("round anticlockwise by number {n}", "-numbers[{n} - 1]"),
    "aside": ("aside", '"aside"'),
    "named": ("to the thing that words name", 'semantic_match({named})["id"]'),
}
"""The two halves of a statement: each in words, and as code."""
_OPEN = {"named in": 1, "named": 2, "aside": 4}
"""How much a half leaves unexplained. Words could name anything, until their looks are known."""

Half = tuple[str, int]
Program = tuple[tuple[Half, Half], ...]


@dataclass(frozen=True)
class Explanation:
    program: Program = ()
    slack: int = 0
    named: tuple[int, ...] = ()
    """The entities that words must have named, in the program's order."""


def explanations(shown: Demonstration) -> list[Explanation]:
    """Every program that makes the demonstration's moves, and no others."""
    statements = list(_statements(shown))

    def from_move(start: int, before: Explanation) -> Iterator[Explanation]:
        if start == len(shown.moves):
            yield before
        elif len(before.program) < DEPTH:
            for more, steps in statements:
                named, end = before.named + more.named, start + len(steps)
                if len(named) <= NAMED and shown.follows(steps, start, end):
                    program, slack = before.program + more.program, before.slack + more.slack
                    yield from from_move(end, Explanation(program, slack, named))

    return list(from_move(0, Explanation()))


def _statements(shown: Demonstration) -> Iterator[tuple[Explanation, list[Step]]]:
    for (half, things), (place, targets) in product(_things(shown), _places(shown)):
        if place[0] == "goal" and half[0] != "staged":
            continue
        steps = [_step(thing, place[0], target) for thing, target in product(things, targets)]
        if all(step["pick"] != step.get("place") for step in steps):
            named = [thing["id"] for thing in things if half[0].startswith("named")]
            named += targets if place[0] == "named" else []
            slack = len(steps) * (_OPEN.get(half[0], 0) + _OPEN.get(place[0], 0))
            if steps or place[0] == "aside":
                yield Explanation(((half, place),), slack, tuple(named)), steps


def _things(shown: Demonstration) -> Iterator[tuple[Half, list[Found]]]:
    interpreter = shown.interpreter
    for n, scene in enumerate(interpreter.scenes, 1):
        if not scene:
            yield ("pictured", n), [interpreter.image_match(n)]
        elif (found := interpreter.scene_match(n))["things"]:
            yield ("staged", n), found["things"]
            yield ("in the way", n), found["in_the_way"]
            yield from ((("named in", n), [thing]) for thing in found["things"])
    yield from ((("named", 0), [thing]) for thing in interpreter.extract_entities())


def _places(shown: Demonstration) -> Iterator[tuple[Half, list[int] | list[float]]]:
    interpreter, scenes = shown.interpreter, shown.interpreter.scenes
    for n in range(1, len(scenes) + 1):
        if not scenes[n - 1]:
            yield ("pictured", n), [interpreter.image_match(n)["id"]]
        if not any(scenes[n - 1 :]):
            ids = [interpreter.image_match(later)["id"] for later in range(n, len(scenes) + 1)]
            yield ("each pictured", n), ids
    for n, number in enumerate(shown.instruction.numbers, 1):
        yield ("clockwise", n), [number]
        yield ("anticlockwise", n), [-number]
    yield from (((kind, 0), [0]) for kind in ("goal", "start", "aside"))
    yield from ((("named", 0), [id]) for id in range(len(interpreter.entities)))


def _step(thing: Found, place: str, target: float) -> Step:
    if place.endswith("clockwise"):
        return {"pick": thing["id"], "degrees": target}
    own = {"goal": thing.get("goal"), "start": thing["at"], "aside": "aside"}
    return {"pick": thing["id"], "place": own.get(place, target)}


def in_words(program: Program) -> str:
    said = [
        f"{THINGS[things][0].format(n=m)} {PLACES[place][0].format(n=n)}"
        for (things, m), (place, n) in program
    ]
    return f"Move {'; then '.join(said)}."


def as_code(name: str, program: Program, named: Sequence[tuple[int, tuple[int, int]]]) -> str:
    """`named` has the phrase, and the range of sizes, of each thing that words name."""
    lines, slots = [f"def {name}(pictures, phrases, numbers):", "    plan = []"], count()

    def filled(code: str, n: int) -> str:
        if "{named}" not in code:
            return code.format(n=n).replace(f"[{n} - 1]", f"[{n - 1}]")
        phrase, sizes = named[next(slots)]
        return code.format(n=n, named=f"words=phrases[{phrase}], sizes={list(sizes)}")

    for (things, m), (place, n) in program:
        block = [filled(THINGS[things][1], m)]
        if place == "each pictured":
            block.append(f"for picture in pictures[{n - 1}:]:")
        turns = place.endswith("clockwise")
        action, field = ("PickRotate", "degrees") if turns else ("PickPlace", "place")
        indent = 1
        for line in block:
            lines.append("    " * indent + line)
            indent += line.endswith(":")
        lines += [
            "    " * indent + f"{field} = {filled(PLACES[place][1], n)}",
            "    " * indent
            + f'plan.append({{"action": "{action}", "pick": thing["id"], "{field}": {field}}})',
        ]
    return "\n".join([*lines, "    return plan\n"])
