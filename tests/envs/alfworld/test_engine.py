import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from importlib.util import find_spec
from random import Random

import pytest

from byheart.envs.alfworld import ALFWorld
from byheart.envs.alfworld.games import ANY_REQUEST, TYPES
from byheart.envs.alfworld.world import Household
from byheart.envs.attempt import Attempt
from byheart.errors import BadInput
from tests.envs.alfworld.samples import PLACE, House, write

pytestmark = pytest.mark.skipif(not find_spec("alfworld"), reason="needs the alfworld extra")


@pytest.fixture(scope="module")
def logic():
    """The package's own, which have the new wording."""
    files = distribution("alfworld").locate_file("alfworld/data")
    names = {"domain": "alfred.pddl", "grammar": "alfred.twl2"}
    return {key: (files / name).read_text() for key, name in names.items()}


@pytest.fixture
def env(tmp_path, logic):
    for type_ in TYPES:
        write(tmp_path, "train", type_, 0, **logic)
    return ALFWorld(tmp_path)


@pytest.fixture
def engine():
    from byheart.envs.alfworld import engine

    return engine


def wander(commands, random):
    """Each verb is as likely as the next."""
    verb = random.choice(sorted({command.split()[0] for command in commands}))
    return random.choice([command for command in commands if command.split()[0] == verb])


def assert_as_the_package(engine, task, teacher, tmp_path):
    """Along a random walk, from which the teacher then wins."""
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

    domain, grammar, problem = task.data.texts()
    grammar = grammar.replace(ANY_REQUEST, task.request)
    path = tmp_path / "game.tw-pddl"
    path.write_text(
        json.dumps({"pddl_domain": domain, "grammar": grammar, "pddl_problem": problem})
    )
    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    plain, game = textworld.start(str(path), infos, [AlfredDemangler()]), engine.Engine(task.data)

    def same(state):
        assert (game.text, game.commands) == (state.feedback, state.admissible_commands)
        assert game.won == state.won

    def both(command, step=game.step):
        step(command)
        same(plain.step(command)[0])

    same(plain.reset())
    attempt, random, game.step = Attempt(task, Household(game)), Random(task.id), both
    both("fly")
    while attempt.calls < 12 and not attempt.over:
        legal = attempt.legal()
        tool = random.choice(sorted({call.name for call in legal}))
        attempt.call(random.choice([call for call in legal if call.name == tool]))
    teacher(attempt)
    return game.won


@pytest.fixture(autouse=True)
def arguments(monkeypatch):
    """The plain package overwrites them."""
    monkeypatch.setattr(sys, "argv", ["byheart", "learn"])


def test_the_new_wording_plays_as_in_the_package(env, engine, tmp_path):
    for task in list(env.tasks("train", 0))[:1]:
        assert assert_as_the_package(engine, task, env.teacher, tmp_path)


def test_the_published_games_play_as_in_the_package(shared_data, engine, tmp_path):
    (tmp_path / "alfworld").mkdir()
    shutil.copy(shared_data / "alfworld" / "train_600.tar.xz", tmp_path / "alfworld")
    env = ALFWorld(tmp_path)
    tasks = sorted(env.tasks("train", 0), key=lambda task: sum(task.data.effort.values()))
    assert len(tasks) == 600
    assert len({(task.request, task.topic) for task in tasks}) == len({t.request for t in tasks})
    for type_ in TYPES[1::4]:
        task = next(task for task in tasks if task.topic == type_)
        assert assert_as_the_package(engine, task, env.teacher, tmp_path)


def test_games_in_threads_share_few_copies_of_the_planner(env, engine, monkeypatch):
    """Each is held against the stand-in, which the tests without the package rely on."""
    monkeypatch.setattr(engine, "LIBRARIES", 2)
    monkeypatch.setattr(engine, "_holders", {})
    tasks = list(env.tasks("train", 0))
    games = [(engine.Engine(task.data), House(task.topic), Random(task.id)) for task in tasks]

    def step(game, house, random):
        assert game.commands == house.commands
        game.step(command := wander(game.commands, random))
        house.step(command)
        assert game.won == house.won and house.text in (game.text, "Some words.")

    with ThreadPoolExecutor(3) as pool:
        for _ in range(40):
            list(pool.map(step, *zip(*games, strict=True)))
    assert len(engine._holders) == 2


def test_worlds_in_turn_use_one_copy_and_ground_once(env, engine, monkeypatch, capsys):
    monkeypatch.setattr(engine, "_holders", {})
    for _ in range(2):
        for task in env.tasks("train", 0):
            env.teacher(attempt := Attempt(task, env.start(task)))
            assert attempt.outcome.metrics == {"success": 1}
        monkeypatch.setattr("byheart.envs.alfworld.grounding._ground", None)
    assert len(engine._holders) == 1
    assert sys.argv == ["byheart", "learn"] and not capsys.readouterr().out


@pytest.mark.parametrize("problem", ["", "(define", "(define (problem a) (:domain other))"])
def test_a_broken_game_is_named(tmp_path, logic, problem):
    write(tmp_path, "train", PLACE, 7, **logic, pddl_problem=problem)
    env = ALFWorld(tmp_path)
    with pytest.raises(BadInput, match="trial_train_7 cannot be loaded"):
        env.start(next(env.tasks("train", 0)))
