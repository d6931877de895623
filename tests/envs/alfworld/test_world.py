from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from byheart.envs.alfworld.sight import Room, Sight, by_kind
from byheart.envs.alfworld.world import Household
from byheart.envs.attempt import Attempt
from byheart.envs.base import Observable, Stateful
from byheart.experience.episode import Task
from byheart.experience.messages import Call
from tests.envs.alfworld.samples import HEAT, TWO, House


def test_an_episode_as_the_agent_sees_it():
    world = Household(House(HEAT))
    assert isinstance(world, Observable) and not isinstance(world, Stateful)
    attempt = Attempt(Task("a", "Do."), world)
    room = "cabinet3 countertop2 desk fridge microwave shelf2 sinkbasin"
    assert attempt.messages[0]["content"] == f"Do.\n{room}"
    for name, arguments, result in [
        ("go", {"to": "countertop2"}, "countertop2: pen3,2"),
        ("go", {"to": "Cabinet 2"}, "cabinet2: closed"),
        ("take", {"item": "mug1"}, "Nothing happens.\ncabinet2: closed"),
        ("open", {"at": "cabinet2"}, "cabinet2: mug1 pen1"),
        ("take", {"item": "mug1"}, "cabinet2: pen1; holding mug1"),
        ("do", {"command": "inventory"}, "Some words.\ncabinet2: pen1; holding mug1"),
        ("close", {}, "cabinet2: closed; holding mug1"),
        ("go", {"to": "microwave 1"}, "microwave: closed; holding mug1"),
        ("heat", {}, "microwave: closed; holding mug1"),
        ("go", {"to": "shelf2"}, "shelf2: empty; holding mug1"),
        ("go", {"to": "shelf1"}, "shelf1: empty; holding mug1"),
        ("put", {}, "shelf1: mug1"),
    ]:
        assert not attempt.over and attempt.outcome.metrics == {"success": 0}
        assert attempt.call(Call(name, arguments)) == result
    assert attempt.over and attempt.outcome.metrics == {"success": 1}


def test_each_admissible_command_is_one_legal_call():
    random, house = Random(0), House(TWO)
    played, step = [], house.step
    house.step = played.append
    attempt = Attempt(Task("a", "Do."), Household(house))
    for _ in range(60):
        house.step, house.text = played.append, "Some words."
        played.clear()
        for call in attempt.legal():
            attempt.call(call)
        assert played == house.commands
        house.step = step
        attempt.call(random.choice(attempt.legal()))


@pytest.mark.parametrize(
    "texts",
    [
        [
            "You arrive at loc 11. On the bed 1, you see a cd 2.",
            "You put the cd 1 in/on the bed 1.",
        ],
        ["You arrive at bed 1. On the bed 1, you see a cd 2.", "You move the cd 1 to the bed 1."],
    ],
)
def test_both_wordings_look_the_same(texts):
    sight = Sight(held="cd1")
    for text in texts:
        sight, rest = Room(["bed 1"]).after(sight, text)
        assert not rest
    assert str(sight) == "bed: cd2,1"


def test_a_room_with_gaps_lists_its_numbers():
    names = ["shelf 3", "shelf 1", "desk 2", *(f"drawer {n}" for n in range(1, 13))]
    assert str(Room(names)) == "desk drawer12 shelf3,1"


def test_a_receptacle_that_the_agent_starts_at_is_in_the_room():
    house = House(HEAT)
    house.step("go to desk 1")
    house.text = "You are facing the desk 1. Next to it, you see a pen 9."
    assert Household(house).observe() == Household(House(HEAT)).observe()


NAMES = st.builds("{}{}".format, st.sampled_from(["cd", "pen", "pencil"]), st.integers(1, 30))


@given(st.none() | st.sets(NAMES), st.just("") | NAMES)
def test_a_sight_loses_nothing(names, held):
    items = None if names is None else tuple(n for same in by_kind(names).values() for n in same)
    sight = Sight("drawer10", items, held)
    assert Sight.read(f"Some words.\n{sight}") == sight
