"""A script that shows how a life begins. It reads the game's recipes, and what the agent sees."""

from contextlib import suppress

from byheart.envs.attempt import Attempt
from byheart.envs.crafter.game import constants
from byheart.errors import ToolError
from byheart.experience.episode import State
from byheart.experience.messages import Call

CALLS = 40
"""Training takes time for each, and a small model learns little of what comes later."""
GOALS = (
    "make_wood_pickaxe", "make_wood_sword", "collect_drink", "eat_cow", "collect_stone",
    "place_stone", "place_furnace", "collect_coal",
)  # fmt: skip


def demonstrate(attempt: Attempt) -> None:
    while not attempt.over and attempt.calls < CALLS:
        state = attempt.state
        left = [goal for goal in GOALS if f"earned {goal}" not in state]
        if not left:
            return
        calls = [_toward(goal, state) for goal in left]
        with suppress(ToolError):
            attempt.call(next((call for call in calls if call.name != "explore"), calls[0]))


def _toward(goal: str, state: State) -> Call:
    verb, _, thing = goal.partition("_")
    return _use(thing, state) if verb == "eat" else _get(thing, state, placed=verb == "place")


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
