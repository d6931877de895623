"""The robot's prompts, on model-written replies: a large model saw only them, by `typed:FOLDER`.

These test the pipeline, and measure nothing. When a prompt changes, delete the recording and run
with BYHEART_TYPED=FOLDER to answer again.
"""

import os
from pathlib import Path

import pytest

from tests.robot.drawn import attempt_at

# isort: split
from byheart.envs.table import look
from byheart.models.base import Meter
from byheart.models.load import load_model
from byheart.robot.actions import LIBRARY, checked
from byheart.robot.advisers import Adviser, ModelLocator
from byheart.robot.interpreter import Interpreter
from byheart.robot.matchers import LocalMatcher
from byheart.robot.pilot import Robot
from byheart.robot.reflection import fault_in
from byheart.robot.trial import Trial
from tests.robot.parts import briefing

RECORDING = Path(__file__).parent / "recordings" / "table.jsonl"


@pytest.fixture(scope="module")
def model():
    if folder := os.environ.get("BYHEART_TYPED"):
        return load_model(f"record:{RECORDING}:typed:{folder}")
    if not RECORDING.exists():
        pytest.skip("there is no recording: make one with BYHEART_TYPED=FOLDER")
    return load_model(f"replay:{RECORDING}")


@pytest.mark.parametrize("kind", ["lay", "spin", "copy", "name"])
def test_a_large_model_does_a_task_that_it_was_never_shown(kind, model):
    attempt, _ = attempt_at(kind)
    Robot().act(attempt, briefing(model=model))
    assert attempt.outcome.score == 1


@pytest.mark.parametrize("stage", ["choice", "plan"])
def test_a_large_model_locates_a_planted_fault(stage, model):
    attempt, table = attempt_at("spin")
    wrong = {"{1}": [table.pieces[0].at]} if stage == "choice" else None
    interpreter = Interpreter(look(attempt), LocalMatcher({}), ruled_out=wrong)
    degrees = table.goal.degrees - table.pieces[0].degrees if wrong else 175
    plan = [{"action": "PickRotate", "pick": interpreter.image_match(1)["id"], "degrees": degrees}]
    trial = Trial([], interpreter, actions=checked(plan, LIBRARY, interpreter))
    assert fault_in(trial, ModelLocator(Adviser(model, Meter()))).stage == stage
