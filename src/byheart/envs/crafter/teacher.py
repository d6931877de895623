"""A script that shows how a life begins. It reads the game's recipes, and what the agent sees."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from byheart.envs.attempt import Attempt
from byheart.envs.crafter.game import constants
from byheart.envs.crafter.world import LOW
from byheart.errors import ToolError
from byheart.experience.episode import State
from byheart.experience.messages import Call

CALLS = 60
SLIP = 0.08
"""The chance of a wrong turn, so that a student sees how to go on after its own."""
AGAIN = 0.2
"""The share of steps that are taught, of those that this life has already shown."""
AIMS = (
    "place plant", "make wood_pickaxe", "make wood_sword", "make stone_pickaxe",
    "make stone_sword", "place furnace", "place stone", "collect coal",
)  # fmt: skip


def demonstrate(attempt: Attempt) -> None:
    random, shown = Random(attempt.task.id), set()
    while not attempt.over and attempt.calls < CALLS:
        calls = list(_wishes(attempt.state))
        best = next((call for call in calls if call.name != "explore"), calls[0])
        slips = [call for call in attempt.legal() if call.name in ("go_to", "do")]
        slips += [_call(aim) for aim in AIMS[:-1]]
        call = random.choice(slips) if random.random() < SLIP else best
        step = (
            str(call),
            *(fact for fact in attempt.state if call.name == "do" and "facing" in fact),
        )
        taught = call == best and (step not in shown or random.random() < AGAIN)
        if taught:
            shown.add(step)
        with suppress(ToolError):
            attempt.call(call, exemplary=taught)


def _wishes(state: State) -> Iterator[Call]:
    """The next call toward each thing that is wanted, the most pressing first."""
    for creature in ("zombie", "skeleton", "cow"):
        if f"facing {creature}" in state or (creature != "cow" and f"beside {creature}" in state):
            yield _use(creature, state)
    for vital, source in (("drink", "water"), ("food", "cow")):
        if state.get(f"has {vital}", 0) <= LOW:
            yield _use(source, state)
    if state.get("has energy", 0) <= LOW:
        yield Call("sleep")
    left = [_call(aim) for aim in AIMS if f"earned {aim.replace(' ', '_')}" not in state]
    stations = {name for aim in left for name in _recipe(aim).get("nearby", ())}
    unbuilt = [_call(f"place {name}") for name in stations if f"known {name}" not in state]
    stock = sum((Counter(_recipe(aim).get("uses")) for aim in left + unbuilt), Counter[str]())
    for aim in left:
        yield _toward(aim, stock, state)
    yield _use("cow", state)


def _toward(aim: Call, stock: Counter[str], state: State) -> Call:
    """`stock` is what all the aims will take, so that one trip serves them."""
    if aim.name == "collect":
        thing = aim.arguments["thing"]
        source = next(name for name, rule in constants.collect.items() if thing in rule["receive"])
        missing = [t for t in constants.collect[source]["require"] if f"has {t}" not in state]
        return (
            _toward(_call(f"make {missing[0]}"), stock, state) if missing else _use(source, state)
        )
    recipe = _recipe(aim)
    for item, count in recipe["uses"].items():
        if state.get(f"has {item}", 0) < min(max(stock[item], count), constants.items[item]["max"]):
            return _toward(_call(f"collect {item}"), stock, state)
    for station in recipe.get("nearby", ()):
        if f"known {station}" not in state:
            return _toward(_call(f"place {station}"), stock, state)
        if f"beside {station}" not in state:
            return Call("go_to", {"thing": station})
    if aim.name == "place" and not (
        "facing space" in state and any(f"facing {tile}" in state for tile in recipe["where"])
    ):
        return Call("go_to", {"thing": "space" if "path" in recipe["where"] else "grass"})
    return aim


def _use(thing: str, state: State) -> Call:
    if f"facing {thing}" in state:
        return Call("do")
    if f"known {thing}" in state:
        return Call("go_to", {"thing": thing})
    return Call("explore", {"along": "grass"})


def _call(aim: str) -> Call:
    verb, thing = aim.split()
    return Call(verb, {"thing": thing})


def _recipe(aim: Call) -> dict[str, Any]:
    recipes = {"make": constants.make, "place": constants.place}.get(aim.name, {})
    return dict(recipes.get(aim.arguments["thing"], {}))
