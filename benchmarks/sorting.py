"""A toy environment whose rules can shift, and a stand-in for a model and its training.

The stand-in is a table, so it shows nothing about networks. It lets the real loop, gate, store and
watch run many rounds in seconds.
"""

import json
import re
from contextlib import contextmanager
from itertools import count
from random import Random
from unittest.mock import patch

from byheart import Outcome, Task
from byheart.experience.episode import Usage
from byheart.experience.messages import text_of
from byheart.gate.probes import draw
from byheart.models.base import Reply
from byheart.models.local.model import LocalModel

GOODS = ("letters", "parcels", "crates", "barrels", "pallets")
TOWNS = 10
_ASKED = re.compile(r"(\w+) for town (\d+)")


class Bins:
    tools = ()

    def __init__(self, right):
        self.right = right

    def outcome(self, answer):
        return Outcome(float(answer == self.right))


class Sorting:
    """Goods of each kind go to one bin for each town. A kind is a topic."""

    name = "sorting"

    def __init__(self, topics=1):
        self.topics = GOODS[:topics]
        self.moved = {}
        """By topic, for how many towns the bin has changed."""
        self.started = 0

    def tasks(self, split, seed):
        for number in count(10**6 * (2 * seed + (split == "test"))):
            town = Random(number // TOWNS).sample(range(TOWNS), TOWNS)[number % TOWNS]
            for goods in self.topics:
                request = f"Sort {goods} for town {town}, slip {number}"
                yield Task(f"{goods}-{number}", request, goods, data=town)

    def start(self, task):
        self.started += 1
        return Bins(self._bin(task))

    def teacher(self, attempt):
        attempt.reply(self._bin(attempt.task))

    def _bin(self, task):
        return f"{'new' if task.data < self.moved.get(task.topic, 0) else 'old'} bin {task.data}"


@contextmanager
def stand_in(slips=0.0):
    """A model that knows only what it was trained on, and `slips` on that share of tasks.

    Training forgets every topic that it is not shown. `trained` has each run's start and turns.
    """
    trained = []

    def train(name, conversations, folder, start=None, **options):
        turns = (turn for talk in conversations for turn in zip(talk[::2], talk[1::2], strict=True))
        exchanges = list({text_of(turn[0]): turn for turn in turns}.values())
        shown = {_key(asked): text_of(said) for asked, said in exchanges}
        topics = {key.split()[0] for key in shown}
        kept = {key: bin for key, bin in _table(start).items() if key.split()[0] in topics}
        (folder / "table.json").write_text(json.dumps(kept | shown))
        trained.append((start, exchanges))

    def complete(self, prompt):
        asked = prompt.messages[-1]
        known = _table(prompt.adapter) if draw(text_of(asked)) >= slips else {}
        usage = Usage(1, sum(len(text_of(message)) for message in prompt.messages), 1)
        return Reply(known.get(_key(asked), "I do not know."), usage=usage)

    with (
        patch("byheart.weights.learner.train", train),
        patch.object(LocalModel, "complete", complete),
    ):
        yield LocalModel("stand-in/table"), trained


def _key(message):
    return " ".join(word for found in _ASKED.findall(text_of(message)) for word in found)


def _table(folder):
    return json.loads((folder / "table.json").read_text()) if folder else {}
