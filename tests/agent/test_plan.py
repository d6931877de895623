from types import SimpleNamespace

import pytest

from byheart.agent.plan import Plan
from byheart.agent.teachers import load_teacher
from byheart.errors import BadInput
from byheart.models.load import load_model
from tests.agent.desk import Clerk, Desk


def test_a_pilot_s_learners_stand_in_and_it_needs_no_model(memory):
    own, env = [SimpleNamespace(form="skills"), SimpleNamespace(form="lessons")], Desk()
    assert Plan(env).needs_model
    env.pilot = SimpleNamespace(learners=lambda: own)
    assert not Plan(env).needs_model
    assert Plan(env).learners(None, memory.store) == own[:1]
    assert Plan(env).learners(Clerk(), memory.store) == own
    with pytest.raises(BadInput, match="not weights"):
        Plan(env, "weights").learners(Clerk(), memory.store)


def test_an_environment_s_epochs_are_the_default(memory):
    env, model = Desk(), load_model("some/model")
    env.epochs = 5
    plans = (Plan(env, "weights"), Plan(env, "weights", epochs=1), Plan(Desk(), "weights"))
    assert [plan.learners(model, memory.store)[0].epochs for plan in plans] == [5, 1, 2]


@pytest.mark.parametrize(
    "given",
    [
        {"epochs": 0},
        {"rounds": 0},
        {"history": 0},
        {"history": 1, "env": Desk()},
        {"replay": float("nan")},
        {"checks": -1},
        {"admission": "luck"},
    ],
)
def test_a_bad_setting_is_named(given):
    with pytest.raises(BadInput, match=next(iter(given))):
        Plan(**given)


def test_a_model_s_name_may_look_like_a_function_s():
    assert load_teacher("mistral:instruct").name == "openai:mistral:instruct"
    assert load_teacher("openai:chat").name == "openai:chat"
    with pytest.raises(BadInput, match="must be a function"):
        load_teacher("tests.agent.desk:LESSON")
