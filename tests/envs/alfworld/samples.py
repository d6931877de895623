"""Made-up games in upstream's format, and a stand-in that plays them without the package."""

import json
from pathlib import Path

from byheart.envs.alfworld.games import GAME, TYPES

PLACE, LIGHT, CLEAN, HEAT, COOL, TWO = TYPES
ROOM = {
    "cabinet 3": [], "cabinet 2": ["mug 1", "pen 1"], "cabinet 1": [],
    "countertop 2": ["pen 3", "pen 2"], "countertop 1": ["mug 2"], "desk 1": ["desklamp 1"],
    "fridge 1": [], "microwave 1": [], "shelf 2": [], "shelf 1": [], "sinkbasin 1": [],
}  # fmt: skip
DOORS = ("cabinet", "fridge", "microwave")
APPLIANCES = {"sinkbasin": "clean", "microwave": "heat", "fridge": "cool"}
REQUESTS = {
    PLACE: "put a mug in shelf.",
    LIGHT: "look at mug under the desklamp.",
    CLEAN: "put a clean mug in shelf.",
    HEAT: "put a hot mug in shelf.",
    COOL: "put a cool mug in shelf.",
    TWO: "put two mug in shelf.",
}
GRAMMAR = '"rhs": "Your task is to: UNKNOWN GOAL."'


def kind(name):
    return name.split()[0]


def fits(item, place):
    return (item, kind(place)) != ("pen", "sinkbasin")


def problem(type_, room):
    """Upstream numbers the things of a kind in falling order of their ids."""
    ids = {n: f"{kind(n)}_bar_{9 - int(n[-1])}".replace("basin_bar_8", "_bar_basin") for n in room}
    items = {n: f"{kind(n)}_bar_{9 - int(n[-1])}" for held in room.values() for n in held}
    # The shelves share a spot.
    spots = {n: f"loc_bar_{'s' if kind(n) == 'shelf' else i}" for i, n in enumerate(room)}
    facts = ["atLocation agent1 loc_bar_start"]
    for name, id_ in ids.items():
        facts += [f"receptacleType {id_} {kind(name)}Type"]
        facts += [f"receptacleAtLocation {id_} {spots[name]}"]
        facts += [f"openable {id_}"] * (kind(name) in DOORS)
        facts += [
            f"canContain {kind(name)}Type {item}Type" for item in ("mug", "pen") if fits(item, name)
        ]
        facts += [f"inReceptacle {items[item]} {id_}" for item in room[name]]
    able = {"mug": ["pickupable", "cleanable", "heatable", "coolable"], "pen": ["pickupable"]}
    for name, id_ in items.items():
        facts += [f"objectType {id_} {kind(name)}Type"]
        facts += [f"{can} {id_}" for can in able.get(kind(name), ["toggleable"])]
    placed = "(receptacleType ?r shelfType) (inReceptacle ?o ?r)"
    goal = {
        PLACE: placed,
        LIGHT: "(holds agent1 ?o) (isToggled ?p) (inReceptacle ?p ?r)"
        " (receptacleAtLocation ?r ?l) (atLocation agent1 ?l)",
        CLEAN: f"{placed} (isClean ?o)",
        HEAT: f"{placed} (isHot ?o)",
        COOL: f"{placed} (isCool ?o)",
        TWO: f"{placed} (not (= ?o ?p)) (objectType ?p mugType) (inReceptacle ?p ?r)",
    }[type_]
    more = {LIGHT: "?p - object ?l - location", TWO: "?p - object"}.get(type_, "")
    return f"""(define (problem sample) (:domain alfred)
    (:objects agent1 - agent {" ".join(ids.values())} - receptacle
        {" ".join(items.values())} - object mugType penType desklampType - otype
        {" ".join(sorted({f"{kind(name)}Type" for name in room}))} - rtype
        loc_bar_start {" ".join(sorted(set(spots.values())))} - location)
    (:init {" ".join(f"({fact})" for fact in facts)})
    (:goal (exists (?o - object ?r - receptacle {more}) (and (objectType ?o mugType) {goal}))))"""


def write(folder: Path, split, type_, trial, room=ROOM, domain="", grammar=GRAMMAR, **fields):
    target = "DeskLamp" if type_ == LIGHT else "Shelf"
    name = f"{type_}-Mug-None-{target}-1/trial_{split}_{trial}"
    path = folder / "alfworld" / "json_2.1.1" / split / name / GAME
    path.parent.mkdir(parents=True, exist_ok=True)
    game = {
        "pddl_domain": domain,
        "grammar": grammar.replace("UNKNOWN GOAL.", REQUESTS[type_]),
        "pddl_problem": problem(type_, room),
        "solvable": True,
    }
    path.write_text(json.dumps(game | fields))
    return path


class House:
    """Answers as the real engine does, which test_engine.py checks."""

    text, won = "", False

    def __init__(self, type_, room=ROOM):
        self._type, self._room = type_, {name: list(items) for name, items in room.items()}
        self._closed = {name for name in room if kind(name) in DOORS}
        self._near, self._held, self._marks = [], None, set()

    @property
    def commands(self):
        held = self._held
        commands = ["help", "inventory", "look", *[f"examine {held}"] * bool(held)]
        commands += [f"go to {name}" for name in self._room if name not in self._near]
        for place in self._near:
            commands.append(f"examine {place}")
            if held and kind(held) == "mug" and kind(place) in APPLIANCES:
                commands.append(f"{APPLIANCES[kind(place)]} {held} with {place}")
            if place in self._closed:
                commands.append(f"open {place}")
                continue
            commands += [f"close {place}"] * (kind(place) in DOORS)
            commands += [f"move {held} to {place}"] * bool(held and fits(kind(held), place))
            for item in self._room[place]:
                if kind(item) == "desklamp":
                    commands.append(f"use {item}")
                elif not held:
                    commands.append(f"take {item} from {place}")
        return sorted(commands)

    def step(self, command):
        assert command in self.commands
        verb, *words = command.split()
        first, last = " ".join(words[:2]), " ".join(words[-2:])
        self.text = "Some words."
        if verb == "go":
            self._near = [n for n in self._room if n == last or kind(n) == kind(last) == "shelf"]
            self.text = f"You arrive at {last}. {self._view(last)}"
        elif verb == "open":
            self._closed.remove(last)
            self.text = f"You open the {last}. {self._view(last)}"
        elif verb == "close":
            self._closed.add(last)
            self.text = f"You close the {last}."
        elif verb == "examine" and last in self._room:
            self.text = self._view(last)
        elif verb == "take":
            self._room[last].remove(first)
            self._held, self.text = first, f"You pick up the {first} from the {last}."
        elif verb == "move":
            self._room[last].append(first)
            self._held, self.text = None, f"You move the {first} to the {last}."
        elif verb == "use":
            self._marks.add("lit")
            self.text = f"You turn on the {last}."
        elif verb in APPLIANCES.values():
            self._marks.discard(({"heat": "cool", "cool": "heat"}.get(verb), first))
            self._marks.add((verb, first))
            self.text = f"You {verb} the {first} using the {last}."
        self.won = self._won()

    def _view(self, place):
        if place in self._closed:
            return f"The {place} is closed."
        items = sorted(self._room[place], key=lambda name: (kind(name), -int(name[-1])))
        *others, last = [f"a {item}" for item in items] or ["nothing"]
        listed = ", ".join([*others, f"and {last}"]) if others else last
        where = f"The {place} is open. In it" if kind(place) in DOORS else f"On the {place}"
        return f"{where}, you see {listed}."

    def _won(self):
        if self._type == LIGHT:
            return "lit" in self._marks and "desk 1" in self._near and "mug" in (self._held or "")
        verb = {CLEAN: "clean", HEAT: "heat", COOL: "cool"}.get(self._type)
        return any(
            sum(kind(i) == "mug" and (not verb or (verb, i) in self._marks) for i in items)
            > (self._type == TWO)
            for place, items in self._room.items()
            if kind(place) == "shelf"
        )
