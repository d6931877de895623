"""Gives each conversation its hints, and the same ones at every turn."""

import threading
import time
from collections import OrderedDict
from collections.abc import Container
from dataclasses import dataclass, replace

from byheart.agent.hints import BUDGET, Hints
from byheart.agent.memory import Memory
from byheart.agent.recall import NO_USER, hints_for
from byheart.agent.trial import version_for
from byheart.errors import BadInput
from byheart.gate.versions import Version
from byheart.models.base import Model
from byheart.models.load import load_model
from byheart.server.recorder import REACH, Recorder, Turn
from byheart.store.episodes import BATCH

REMEMBERED = 20_000
"""Turns whose hints stay in memory."""
WAITS, WAIT_EVERY = 30, 0.2
"""So many recalls may wait for the recorder, then one in so many seconds. Waits spoil batches."""


@dataclass(frozen=True, slots=True)
class Recalled:
    hints: Hints
    version: Version
    event: int
    """The store's last event. After another, such as a `forget`, the hints no longer hold."""


class Conversations:
    def __init__(
        self, memory: Memory, budget: int = BUDGET, model: str | Model | None = None
    ) -> None:
        if budget < 0:
            raise BadInput("The budget must not be negative.")
        self.memory = memory
        self.model = None if model is None else load_model(model)
        """What answers with the adapters that were trained on it."""
        if self.model and not self.model.takes_adapters:
            raise BadInput(f"{self.model.name} takes no adapters. Name one as vllm:MODEL@URL.")
        self.recorder = Recorder(memory.store)
        self._budget = budget
        self._recalled: OrderedDict[str, Recalled] = OrderedDict()
        self._event = 0
        self._paid_until = 0.0
        self._lock = threading.Lock()

    def should_wait(self, scope: str, marks: list[str]) -> bool:
        """Whether to have waiting turns written first, since a recall would miss its scope's."""
        if scope == NO_USER or not self.recorder.holds(scope) or self._known(marks):
            return False
        with self._lock:
            now = time.monotonic()
            if self._paid_until > now + WAITS * WAIT_EVERY:
                return False
            self._paid_until = max(self._paid_until, now) + WAIT_EVERY
            return True

    def recall(self, request: str, scope: str, marks: list[str], tools: Container[str]) -> Recalled:
        store = self.memory.store
        standing = store.versions.standing()
        with self._lock:
            if standing.event.id > self._event:
                self._event = standing.event.id
                self._recalled.clear()
        if known := self._known(marks):
            return known
        own = store.episodes.named(marks[-BATCH:]) if marks else {}
        version = version_for(standing, request, scope)
        hints = hints_for(
            store, version, request, scope,
            budget=self._budget, tools=tools, without=frozenset(own.values()),
        )  # fmt: skip
        return Recalled(replace(hints, episodes=[]), version, standing.event.id)

    def record(self, turn: Turn, recalled: Recalled) -> None:
        with self._lock:
            if recalled.event == self._event:
                self._recalled[turn.marks[-1]] = recalled
                self._recalled.move_to_end(turn.marks[-1])
                if len(self._recalled) > REMEMBERED:
                    self._recalled.popitem(last=False)
        self.recorder.add(turn)

    def _known(self, marks: list[str]) -> Recalled | None:
        return next(filter(None, map(self._recalled.get, reversed(marks[-REACH:]))), None)
