from collections import Counter
from importlib.util import find_spec
from itertools import islice

import pytest

from byheart.agent.evaluate import tasks_of
from byheart.envs.attempt import Attempt
from byheart.envs.base import Outcome
from byheart.envs.table import first_sight, look
from byheart.envs.vima import Vima
from byheart.envs.vima.bench import numbered, pixel_of, position_of
from byheart.errors import BadInput, ByheartError, MissingExtra
from byheart.experience.messages import steps_of


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "vima_bench").mkdir()
    return tmp_path


def test_tests_are_spread_evenly_and_are_never_training_episodes(checkout):
    env = Vima(checkout)
    tasks = tasks_of(env, "test", 0, 360)
    assert set(Counter(task.topic for task in tasks).values()) == {20}
    assert {task.data[0].seed % 2 for task in tasks} == {1}
    training = [task.data[0] for task in islice(env.tasks("train", 0), 60)]
    assert {(layout.partition, layout.seed % 2) for layout in training} == {("train", 0)}
    assert not {task.id for task in tasks} & {task.id for task in tasks_of(env, "test", 1, 360)}
    assert len({task.topic for task in tasks_of(env, "L4", 0, 40)}) == 4
    with pytest.raises(BadInput, match="L1, L2"):
        next(env.tasks("dev", 0))


def test_each_group_is_averaged_over_its_own_episodes(checkout):
    scores = {"rotate": 1, "rearrange": 0}
    outcomes = [Outcome(s, metrics={"L1": s, name: s}) for name, s in scores.items()]
    assert Vima(checkout).summarise(outcomes) == {"L1": 0.5, "rotate": 1, "rearrange": 0}


def test_a_prompt_does_not_tell_its_pictures_roles():
    assert numbered("Put {b} into {a}, then {b}.") == ("Put {1} into {2}, then {1}.", ["b", "a"])
    assert position_of(pixel_of([0.3, 0.4])) == pytest.approx([0.3, 0.4], abs=1e-3)


@pytest.mark.parametrize(
    ("source", "error", "why"),
    [("import no_such", MissingExtra, "robot"), ("1 / 0", ByheartError, "ZeroDivisionError")],
)
def test_a_broken_install_is_named(checkout, source, error, why):
    (checkout / "vima_bench" / "__init__.py").write_text(source)
    env = Vima(checkout)
    with pytest.raises(error, match=why):
        env.start(next(env.tasks("train", 0)))


@pytest.mark.skipif(find_spec("vima_bench") is not None, reason="VIMA-Bench is installed")
def test_a_missing_install_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"not found in .*Clone"):
        Vima(tmp_path)


@pytest.mark.skipif(not find_spec("vima_bench"), reason="VIMA-Bench is not on PYTHONPATH")
def test_the_oracles_moves_succeed_again_in_a_fresh_world(capfd):
    env = Vima(only=["rotate"])
    task = next(env.tasks("train", 0))
    env.teacher(shown := Attempt(task, env.start(task)))
    again = Attempt(task, env.start(task))
    assert look(again) == first_sight(shown.messages)
    for step in steps_of(shown.messages):
        again.call(step.call)
    assert shown.outcome.score == again.outcome.score == 1
    assert capfd.readouterr() == ("", "")
    test = next(env.tasks("L1", 0))
    with pytest.raises(BadInput, match="training tasks only"):
        env.teacher(Attempt(test, env.start(test)))
