"""The recording is model-written: a large model saw only the prompts, through `typed:FOLDER`.

When a prompt changes, delete it and run with BYHEART_TYPED=FOLDER to answer again.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from byheart.experience.episode import Episode
from byheart.experience.messages import Call, as_text, assistant_message, tool_message
from byheart.lessons.critic import Critic
from byheart.lessons.locate import locate
from byheart.models.base import Meter
from byheart.models.load import load_model
from tests.agent.desk import Script
from tests.lessons.faults import planted

RECORDING = Path(__file__).parent / "recordings" / "faults.jsonl"
RETOLD = json.dumps({"chosen": "A blue mug.", "instruction": "Wrap it."})


def compared(same_things, same_steps):
    found = {"wanted": "A red mug.", "difference": "It is blue."}
    return json.dumps(found | {"same_things": same_things, "same_steps": same_steps})


@pytest.mark.parametrize(
    ("things", "steps", "stages"),
    [(False, True, ("choice",)), (True, False, ("plan",)), (True, True, ())],
)
def test_no_call_sees_both_the_request_and_the_actions(things, steps, stages):
    call = Call("wrap", {"item": 77}, "c")
    messages = [{"role": "user", "content": "Ship the scarlet mug."}]
    messages += [assistant_message("The scarlet one.", [call]), tool_message(call, "wrapped")]
    model = Script(RETOLD, compared(things, steps))
    assert locate(Critic(model, Meter()), Episode(messages, success=False)).stages == stages
    retelling, comparing = (as_text(prompt.messages) for prompt in model.prompts)
    assert "77" in retelling and "scarlet" not in retelling
    assert "scarlet" in comparing and "blue mug" in comparing and "77" not in comparing


def test_each_locator_finds_its_own_planted_faults():
    folder = os.environ.get("BYHEART_TYPED")
    model = load_model(f"record:{RECORDING}:typed:{folder}" if folder else f"replay:{RECORDING}")
    critic, faults = Critic(model, Meter()), planted()
    with ThreadPoolExecutor(len(faults)) as pool:
        found = list(pool.map(lambda fault: locate(critic, fault[1]).stages, faults))
    assert len(found) == 40
    for locator in ("choice", "plan"):
        pairs = zip(found, faults, strict=True)
        right = sum((locator in stages) == (locator == stage) for stages, (stage, _) in pairs)
        print(f"{locator}: right on {right} of {len(faults)}")
        assert right >= 0.85 * len(faults)
