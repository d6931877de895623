"""SAM and a vision model, for real and small."""

import pytest

from tests.robot.drawn import Piece, alone, drawn

pytest.importorskip("transformers")

from byheart.models.base import Meter
from byheart.models.load import load_model
from byheart.robot.advisers import Adviser
from byheart.robot.images import encoded
from byheart.robot.interpreter import Interpreter
from byheart.robot.matchers import LocalMatcher
from byheart.robot.sam import Sam
from byheart.robot.segmenters import plain_table
from byheart.robot.vision import ModelMatcher

PIECES = [Piece("tray", "blau", (30, 40), 20), Piece("ell", "gelb", (95, 45))]


def sight(table):
    return {"instruction": "", "pictures": [alone(PIECES[1])], "table": encoded(table)}


def test_sam_finds_the_things_on_a_table_that_is_not_plain():
    table = drawn(PIECES)
    truth = plain_table(table)
    ground = ~(truth[0] | truth[1])
    table[:, :, 1] += (ground * range(128) // 3).astype("uint8")
    seen = Interpreter(sight(table), LocalMatcher({}), Sam(size=384, step=12))
    for mask in truth:
        assert max((e.mask & mask).sum() / (e.mask | mask).sum() for e in seen.entities) > 0.7
    assert seen.entities[seen.image_match(1)["id"]].distance(PIECES[1].at) < 4


def test_a_small_vision_model_is_shown_the_image_and_chooses():
    eyes = Adviser(load_model("vision:HuggingFaceTB/SmolVLM-256M-Instruct"), Meter())
    seen = Interpreter(sight(drawn(PIECES)), ModelMatcher(eyes))
    # It is too small to choose well, but its reply must be readable.
    assert seen.image_match(1)["id"] in (0, 1)
    assert eyes.meter.usage.model_calls == 1
    assert eyes.meter.usage.input_tokens > 150
