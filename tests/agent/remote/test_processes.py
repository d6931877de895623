import os
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event

import psutil
import pytest

from byheart import Agent, Budget, ByheartError
from byheart.agent.evaluate import evaluate
from byheart.agent.kit import Kit
from byheart.agent.remote.crew import Crew
from byheart.agent.remote.packing import Unsendable, packed, unpacked
from byheart.agent.remote.processes import cores
from byheart.agent.routes import Player
from byheart.agent.workers import Executor
from byheart.errors import BudgetSpent
from byheart.models.base import Meter
from byheart.models.endpoint import Endpoint
from byheart.models.load import load_model
from tests.agent.desk import Clerk, Counter, Desk
from tests.agent.remote import jobs

ROOT = Path(__file__).parents[3]


def results(executor, work, items):
    with executor.map(work, items) as found:
        return list(found)


@pytest.fixture
def player(memory):
    return Player(memory.store, Clerk(), Meter(Budget(calls=40)), progress=jobs.Shown())


def test_workers_share_the_cores_the_budget_and_the_screen(player, tmp_path, monkeypatch, capfd):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (folder := tmp_path / "met").mkdir()
    with Executor(Kit(player), 2) as executor:
        workers = results(executor, jobs.meet, [folder] * 2)
        assert {threads for *_, threads in workers} == {str(max(cores() // 2, 1))}
        results(executor, jobs.ask, [3, 4])
        assert player.meter.usage.model_calls == 7
        assert sorted(player.progress.notes) == ["asked 3", "asked 4"]

        with pytest.raises(KeyError, match="lost") as raised:
            results(executor, jobs.fail, ["plainly"])
        assert "jobs.py" in raised.value.__notes__[0]
        with pytest.raises(RuntimeError, match="Awkward: not portable"):
            results(executor, jobs.fail, ["awkwardly"])

        with pytest.raises(BudgetSpent):
            results(executor, jobs.ask, [10**9] * 2)
        assert 40 <= player.meter.usage.model_calls <= 41
        player.meter.budget = Budget()
        with executor.map(jobs.ask, [1, 10**9, 10**9]) as found:
            list(islice(found, 1))
        assert sorted(results(executor, jobs.meet, [folder] * 2))[0] in workers
        assert executor.run(jobs.training, "Training") == os.getpid()
    assert player.progress.steps == [("Training", 1, 2)]
    assert not any(psutil.pid_exists(pid) for pid, *_ in workers)
    assert not capfd.readouterr().out


def test_a_dead_worker_s_task_is_done_again_but_not_for_ever(player, tmp_path):
    with Executor(Kit(player), 2) as executor:
        assert results(executor, jobs.die_once, [tmp_path / "a", tmp_path]) == ["a", tmp_path.name]
        assert player.progress.notes == ["A worker died (signal 9). Its task is done again."]
        with pytest.raises(ByheartError, match=r"begun 3 times.*died \(signal 9\)"):
            results(executor, jobs.die, [0])


def test_workers_give_the_same_pairs_as_one(tmp_path):
    def learn(workers):
        agent, shown = Agent(model=Clerk(), memory=tmp_path / str(workers)), jobs.Shown()
        [verdict] = agent.learn(
            Desk(), forms=["lessons"], episodes=1, workers=workers, progress=shown
        ).verdicts
        assert not shown.notes
        return verdict.outcome, verdict.pairs

    assert learn(2) == learn(1)


def test_what_cannot_be_sent_runs_in_threads(player):
    started = []

    class Closed(Desk):
        def start(self, task):
            started.append(task.id)
            return Counter()

    assert evaluate(player, Closed(), episodes=6, workers=2).episodes == len(started) == 6
    [note] = player.progress.notes
    assert "threads" in note and "Closed" in note


class Unloadable(Desk):
    def __reduce__(self):
        return partial(__import__, "absent_from_workers"), ()


def test_what_a_worker_cannot_load_runs_in_threads(player):
    assert evaluate(player, Unloadable(), episodes=3, workers=2).episodes == 3
    assert "absent_from_workers" in player.progress.notes[0]


def test_a_model_travels_by_name_or_not_at_all(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-to-be-sent")
    sent = packed(load_model("openai:big"))
    assert b"sk-not" not in sent and unpacked(sent).name == "openai:big"
    for name in ("typed", f"record:{tmp_path / 'r.jsonl'}:openai:big"):
        with pytest.raises(Unsendable, match="one process only"):
            packed(load_model(name))


def test_an_endpoint_keeps_its_patience_on_the_way():
    sent = unpacked(packed(Endpoint("big", timeout=7, retries=1)))
    assert (sent.timeout, sent.retries) == (7, 1)


def test_no_worker_is_started_while_the_last_ones_are_being_ended(player, monkeypatch):
    started = []

    class Ending:
        def __init__(self, *given):
            started.append(self)

        def run(self, *given):
            return "there"

        def close(self):
            assert play() is Kit  # as a thread may, that Ctrl-C did not wait for

    def play():
        return crew.play(type, kit, 2, Event())

    monkeypatch.setattr("byheart.agent.remote.crew.Pool", Ending)
    crew = Crew(kit := Kit(player), 2, None)
    assert play() == "there"
    crew.close()
    assert len(started) == 1


SCRIPT = """
import pathlib, sys, byheart
from byheart.agent.routes import Player
from byheart.agent.kit import Kit
from byheart.agent.workers import Executor
from tests.agent.remote import jobs
folder = pathlib.Path(sys.argv[1])
kit = Kit(Player(byheart.Memory(folder.parent / "home").store, None))
with Executor(kit, 2, *sys.argv[2:]).map(jobs.hang_in_a_skill, [folder] * 2) as results:
    list(results)
"""


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_the_parent(tmp_path, end):
    end_with_workers(tmp_path, end)


def end_with_workers(tmp_path, end, *cluster):
    (folder := tmp_path / "hung").mkdir()
    parent = psutil.Popen(
        [sys.executable, "-c", SCRIPT, folder, *cluster], cwd=ROOT, stderr=subprocess.DEVNULL,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    while len(list(folder.iterdir())) < 2:
        assert parent.poll() is None
        time.sleep(0.02)
    family = [psutil.Process(int(file.name)) for file in folder.iterdir()]
    family += [child for worker in family for child in worker.children(recursive=True)]
    assert len(family) >= 4, "two workers, and a sandbox of each"
    parent.send_signal(end)
    parent.wait()
    while any(map(lives, family)):
        time.sleep(0.02)


def lives(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
