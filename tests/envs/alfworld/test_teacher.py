from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from byheart.envs.alfworld import ALFWorld
from byheart.envs.alfworld.games import TYPES
from byheart.envs.alfworld.habits import Habits
from byheart.envs.alfworld.teacher import teach
from byheart.envs.alfworld.world import Household
from byheart.envs.attempt import Attempt
from byheart.errors import BadInput, ToolError
from byheart.experience.messages import Call, steps_of
from tests.envs.alfworld.samples import HEAT, LIGHT, PLACE, ROOM, TWO, House, write


def begun(env, type_, *lines, room=ROOM, split="train"):
    task = next(task for task in env.tasks(split, 0) if task.topic == type_)
    attempt = Attempt(task, Household(House(type_, room)))
    for name, *values in map(str.split, lines):
        attempt.call(Call(name, {"to" if name == "go" else "item": v for v in values}))
    return attempt


def made(attempt):
    """A call that is not to be learned is marked with a `!`."""
    return ", ".join(
        "!" * ("weight" in attempt.messages[step.turn])
        + " ".join([step.call.name, *step.call.arguments.values()])
        for step in steps_of(attempt.messages)
    )


def taught(env, attempt, id_=None):
    game = attempt.task.data
    habits = Habits(task.data for task in env.tasks("train", 0))
    teach(attempt, replace(game, id=id_ or game.id), habits, erring=bool(id_))
    assert attempt.outcome.score == 1, made(attempt)
    return made(attempt)


FOUND = "go countertop2, go countertop1, take mug2"
SECOND = "go cabinet3, open, go cabinet2, open, take mug1"


@pytest.mark.parametrize(
    ("type_", "rest"),
    [
        (HEAT, "go microwave, heat, go shelf2, put"),
        (LIGHT, "go desk, use desklamp1"),
        (TWO, f"go shelf2, put, go countertop1, {SECOND}, go shelf2, put"),
    ],
)
def test_it_searches_likely_kinds_first_and_counts_down(data, type_, rest):
    env = ALFWorld(data)
    assert taught(env, begun(env, type_)) == f"{FOUND}, {rest}"


@pytest.mark.parametrize(
    ("type_", "student", "rest"),
    [
        (PLACE, "go countertop2, take pen2", "put, go countertop1, take mug2, go shelf2, put"),
        (PLACE, "go countertop1, go desk", f"go countertop2, {SECOND}, go shelf2, put"),
        (
            PLACE,
            "go countertop1, go desk, go shelf1, go shelf2, go sinkbasin, go desk",
            "go countertop2, !go countertop1, take mug2, go shelf2, put",
        ),
        (
            PLACE,
            "go countertop2, take pen2, go sinkbasin",
            "go countertop2, put, go countertop1, take mug2, go shelf2, put",
        ),
        (PLACE, "go cabinet3", "open, go cabinet2, open, take mug1, go shelf2, put"),
        (HEAT, f"{FOUND}, go shelf1, put", "take mug2, go microwave, heat, go shelf2, put"),
        (LIGHT, f"go desk, use desklamp1, {FOUND}", "go desk"),
        (TWO, f"{FOUND}, go shelf1, put", f"go countertop1, {SECOND}, go shelf1, put"),
    ],
)
def test_it_takes_over_from_a_student(data, type_, student, rest):
    env = ALFWorld(data)
    env.teacher(attempt := begun(env, type_, *student.split(", ")))
    assert made(attempt) == f"{student}, {rest}" and attempt.outcome.score == 1


def test_it_leaves_a_long_and_unlikely_kind_that_a_student_began(data):
    env, room = ALFWorld(data), ROOM | {f"shelf {n}": [] for n in range(1, 13)}
    env.teacher(attempt := begun(env, PLACE, "go shelf12", room=room))
    assert made(attempt) == f"go shelf12, {FOUND}, go shelf12, put"


@pytest.mark.parametrize("type_", TYPES)
def test_it_wins_from_wherever_random_calls_lead(data, type_):
    env = ALFWorld(data)
    for seed in range(25):
        random, attempt = Random(seed), begun(env, type_)
        with suppress(ToolError):
            attempt.call(Call("use", {"what": 1}))
        while attempt.calls < 20 and not attempt.over:
            legal = attempt.legal()
            tool = random.choice(sorted({call.name for call in legal}))
            attempt.call(random.choice([call for call in legal if call.name == tool]))
        env.teacher(attempt)
        assert attempt.outcome.score == 1, made(attempt)


def test_wrong_turns_are_marked_seeded_and_recovered_from(data):
    env = ALFWorld(data)
    plain = taught(env, begun(env, HEAT))
    runs = [taught(env, begun(env, HEAT), str(n)) for n in range(40)]
    assert runs == [taught(env, begun(env, HEAT), str(n)) for n in range(40)]
    assert all(("!" in run) == (run != plain) for run in runs)
    assert 0 < runs.count(plain) < 40


def test_where_this_game_hides_things_does_not_steer_it(tmp_path):
    orders = []
    for place in ("fridge 1", "desk 1"):
        write(tmp_path / place, "train", PLACE, 0, {n: [] for n in ROOM} | {place: ["mug 1"]})
        write(tmp_path / place, "train", HEAT, 0)
        games = {task.topic: task.data for task in ALFWorld(tmp_path / place).tasks("train", 0)}
        orders.append(Habits(games.values()).order("mug", games[PLACE]))
    assert orders[0] == orders[1] and orders[0][:2] == ["countertop", "cabinet"]


def test_it_refuses_a_test_game(data):
    env = ALFWorld(data)
    with pytest.raises(BadInput, match="not a training task"):
        env.teacher(begun(env, PLACE, split="test"))
