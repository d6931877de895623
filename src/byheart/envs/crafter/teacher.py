"""A script that shows how a life begins. It reads the game's recipes, and what the agent sees."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from byheart.envs.attempt import Attempt
from byheart.envs.crafter.game import constants
from byheart.errors import ToolError
from byheart.experience.episode import State
from byheart.experience.messages import Call

CALLS = 16
"""A small model learns more from many beginnings than from a few long lives."""
LOW = 7
"""A vital that has fallen so far is seen to."""
SLIP = 0.08
"""The chance of a wrong turn, so that a student sees how to go on after its own."""


def demonstrate(attempt: Attempt) -> None:
    random = Random(attempt.task.id)
    while not attempt.over and attempt.calls < CALLS and (calls := list(_wishes(attempt.state))):
        best = next((call for call in calls if call.name != "explore"), calls[0])
        walks = [call for call in attempt.legal() if call.name in ("go_to", "do")]
        call = random.choice(walks) if random.random() < SLIP else best
        with suppress(ToolError):
            attempt.call(call, exemplary=call == best)


def _wishes(state: State) -> Iterator[Call]:
    """The next call toward each thing that is wanted, by what the latest result shows."""
    if state.get("has energy", 0) <= LOW:
        yield Call("sleep")
    for vital, source in (("drink", "water"), ("food", "cow")):
        if state.get(f"has {vital}", 0) <= LOW + (f"facing {source}" in state):
            yield _use(source, state)
    for thing in ("wood_pickaxe", "wood_sword", "stone_pickaxe", "stone_sword", "coal"):
        if f"has {thing}" not in state:
            yield _get(thing, state)
    if "known furnace" not in state:
        yield _get("furnace", state, placed=True)


def _get(thing: str, state: State, placed: bool = False) -> Call:
    if not placed and thing not in constants.make:
        source = next(name for name, rule in constants.collect.items() if thing in rule["receive"])
        tools = constants.collect[source]["require"]
        missing = [tool for tool in tools if f"has {tool}" not in state]
        return _get(missing[0], state) if missing else _use(source, state)
    rule = (constants.place if placed else constants.make)[thing]
    stations = [name for name in rule.get("nearby", ()) if f"beside {name}" not in state]
    unbuilt = [name for name in stations if f"known {name}" not in state]
    # Enough for the station, and for a second thing, so that one trip serves.
    recipes = [rule, *(r for name in unbuilt for r in (constants.place[name], rule))]
    for item in dict.fromkeys(item for recipe in recipes for item in recipe["uses"]):
        wanted = sum(recipe["uses"].get(item, 0) for recipe in recipes)
        if state.get(f"has {item}", 0) < min(wanted, constants.items[item]["max"]):
            return _get(item, state)
    if unbuilt:
        return _get(unbuilt[0], state, placed=True)
    if stations:
        return Call("go_to", {"thing": stations[0]})
    if placed and "facing space" not in state:
        return Call("go_to", {"thing": "space"})
    return Call("place" if placed else "make", {"thing": thing})


def _use(thing: str, state: State) -> Call:
    if f"facing {thing}" in state:
        return Call("do")
    if f"known {thing}" in state:
        return Call("go_to", {"thing": thing})
    return Call("explore", {"along": "grass"})
