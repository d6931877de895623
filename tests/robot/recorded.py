"""The recorded episodes of VIMA-Bench's oracle, as the agent may see them."""

import json

import cv2
import pytest

from byheart.envs.table import showing
from byheart.envs.vima.bench import move_of, numbered
from byheart.experience.episode import Episode
from byheart.experience.messages import Call, assistant_message
from byheart.robot.images import encoded


def folders(shared_data):
    found = sorted(path.parent for path in shared_data.glob("vima/*/*/episode.json"))
    return found or pytest.skip("the recorded VIMA-Bench episodes are absent")


def image(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def sight_in(folder):
    instruction, names = numbered(json.loads((folder / "episode.json").read_text())["prompt"])
    *pictures, table = (
        encoded(image(folder / f"{name}.png")) for name in [*map("asset_{}".format, names), "top_0"]
    )
    return {"instruction": instruction, "pictures": pictures, "table": table}, names


def episode_in(folder):
    sight, _ = sight_in(folder)
    actions = json.loads((folder / "episode.json").read_text())["oracle_actions"]
    moves = [assistant_message("", [Call("move", move_of(action))]) for action in actions]
    opening = showing(sight["instruction"], [*sight["pictures"], sight["table"]])
    return Episode([opening, *moves], success=True, topic=folder.parent.name)
