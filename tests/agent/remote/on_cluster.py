"""Runs beside a two-node cluster, for test_cluster.py: python -m … ADDRESS FOLDER HOME."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from byheart import Budget, Memory
from byheart.agent.evaluate import evaluate
from byheart.agent.kit import Kit
from byheart.agent.routes import Player
from byheart.agent.workers import Executor
from byheart.errors import BudgetSpent
from byheart.models.base import Meter
from tests.agent.desk import LESSON, Clerk, Desk, put_live
from tests.agent.remote import jobs
from tests.agent.remote.test_processes import end_with_workers, results

address, folder = sys.argv[1], Path(sys.argv[2])
memory, shown = Memory(sys.argv[3]), jobs.Shown()
put_live(memory, LESSON)
player = Player(memory.store, Clerk(), progress=shown)
(folder / "met").mkdir()

with Executor(Kit(player), cluster=address) as executor:
    workers = results(executor, jobs.meet, [folder / "met"] * 2)
    nodes = {psutil.Process(parent) for _, parent, _ in workers}
    assert [node.name() for node in nodes] == ["raylet"] * 2

    assert results(executor, jobs.die_once, [folder / "a"]) == ["a"]
    assert "A worker died" in shown.notes.pop()

    player.meter = Meter(Budget(calls=9))
    with pytest.raises(BudgetSpent):
        results(executor, jobs.ask, [10**9] * 2)
    assert 9 <= player.meter.usage.model_calls <= 10

    assert executor.run(jobs.training, "Training") != os.getpid()
    assert shown.steps == [("Training", 1, 2)]

player.meter = Meter()
here, there = (evaluate(player, Desk(), cluster=cluster) for cluster in (None, address))
assert (there.metrics, there.input_tokens) == (here.metrics, here.input_tokens)
assert there.metrics["success"] == 1 and not shown.notes
assert not list(memory.store.folder.glob(".run-*"))
end_with_workers(folder, signal.SIGKILL, address)
print("All is well.")
