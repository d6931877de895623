import resource
import shutil
import threading
from contextlib import suppress
from itertools import count
from random import Random

import pytest

from byheart import Agent, Memory
from byheart.errors import ModelError, StoreError
from byheart.gate.versions import Adapter
from byheart.store import driver
from byheart.store.learning import learning
from tests.agent.desk import Counter, chat, put_live
from tests.store import faults
from tests.store.faults import PRACTICE, WRITERS, check_whole, finished, forked, killed


def test_eight_processes_make_and_write_one_store_at_once(home, tmp_path):
    ledger = faults.Ledger(tmp_path / "told")
    assert finished(*(forked(ledger.write, home, number, 10) for number in range(WRITERS)))
    assert ledger.check(home) == WRITERS * 10 * 2


def test_writers_that_are_killed_lose_nothing_that_they_were_told_is_stored(home, tmp_path):
    assert faults.kill_writers(home, tmp_path / "told", 12, Random(0), 0.1)


@pytest.mark.parametrize("name", ["import", "learn", "release"])
def test_a_command_that_is_killed_goes_on(name, home_at, tmp_path):
    homes = (home_at(tmp_path / str(number)) for number in count())
    job = faults.jobs(tmp_path)[name]
    assert faults.kill_and_resume(job, homes.__next__, 3, Random(0))["kills"] == 3


def test_a_memory_that_was_open_before_a_fork_serves_both_sides(memory):
    def record(name):
        for number in range(20):
            id = memory.record(chat(f"{name} {number}"))
            assert memory.store.episodes.get(id).request == f"{name} {number}"

    record("before")
    children = [forked(record, name) for name in "ab"]
    record("parent")
    memory.close()
    assert finished(*children)
    assert memory.status()["episodes"] == 80


@pytest.mark.parametrize("job", [faults.Learn(), faults.Release()], ids=["lessons", "weights"])
def test_two_learners_take_turns(job, home):
    assert finished(forked(job.run, home), forked(job.run, home))
    with Memory(home) as memory:
        check_whole(memory)
        job.check(memory)
        played = [e.task_id for e in memory.store.episodes.all() if e.source == "student"]
        assert len(played) == len(set(played))
        assert len(memory.store.tasks.played()) == 2 * PRACTICE


def test_a_learner_waits_only_while_the_other_lives(memory, home):
    def hold():
        with learning(Memory(home).store, print):
            memory.store.keep("began", True)
            threading.Event().wait()

    other, notes = forked(hold), []
    while not memory.store.note("began"):
        other.join(0.01)
        assert other.is_alive()
    memory.record(chat("Writers do not wait for a learner."))
    with learning(memory.store, lambda text: notes.append((text, killed(other, 0.1)))):
        assert notes == [("Another learner is using this store. Waiting for it.", True)]


def test_a_writer_that_never_lets_go_is_named(home, monkeypatch):
    with Memory(home) as first, first.store.db.writing():
        monkeypatch.setattr(driver, "PATIENCE", 0.1)
        second = Memory(home)
        assert second.status()["episodes"] == 0
        with pytest.raises(StoreError, match="Another program has kept the store"):
            second.record(chat("a"))
    assert second.record(chat("a"))


def flip(folder):
    (folder / "weights").write_bytes(faults.WEIGHTS.replace(b"s", b"r", 1))


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, flip, lambda folder: (folder / "weights").unlink()]
)
def test_a_damaged_adapter_is_passed_over_until_learn_mends_it(damage, tmp_path):
    memory, job = Memory(tmp_path), faults.Release()
    job.run(memory)
    adapter = memory.live.adapters["forms"]
    agent = Agent(Counter().tools, faults.Trainee(), memory)
    assert not {e.id for e in memory.recall("Handle form").episodes} & set(adapter.archived)

    damage(memory.store.files.path(adapter.folder))
    hints = memory.recall("Handle form")
    assert hints.adapter is None and {e.id for e in hints.episodes} & set(adapter.archived)
    assert memory.status()["archived"] == 0
    assert agent.run("Handle form 7", topic="forms").route == "retrieval"
    with pytest.raises(ModelError, match="missing or damaged"):
        memory.store.files.checked(adapter.folder)

    assert [verdict.outcome for verdict in job.run(memory).verdicts] == ["approved"]
    check_whole(memory)
    job.check(memory)
    assert agent.run("Handle form 8", topic="forms").route == "adapter"


def test_a_pinned_adapter_that_is_lost_stays_and_is_named(memory):
    put_live(memory, Adapter(topic="forms", folder="gone", model="m"))
    memory.pin("forms")
    with learning(memory.store, (notes := []).append):
        assert list(memory.live.adapters) == ["forms"] and "Unpin" in notes[0]


def test_a_full_disk_refuses_writes_until_there_is_room(tmp_path):
    def fill():
        memory, ids, log = Memory(tmp_path / "home"), [], faults.Import(tmp_path)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, unlimited[1]))
        with pytest.raises(StoreError, match="full"):
            while True:
                ids.append(memory.record(chat("Refund " * 500), task_id="one"))
        with pytest.raises(StoreError, match="too large"), memory.store.files.writing("a") as path:
            (path / "weights").write_bytes(bytes(700_000))
        assert not memory.store.files.path("a").exists()
        assert ids and [episode.id for episode in memory.store.episodes.all()] == ids
        assert memory.recall("Refund").episodes

        with pytest.raises(AssertionError):
            log.run(str(tmp_path / "other"))
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        log.run(str(tmp_path / "other"))
        log.check(Memory(tmp_path / "other"))
        memory.record(chat("Refund"))
        check_whole(memory)

    assert finished(forked(fill))


def test_a_server_that_crashes_loses_nothing_and_is_found_again(server, tmp_path):
    memory, idle = (Memory(home) for home in [server.new_home(tmp_path)] * 2)
    ids = [memory.record(chat("Refund"))]
    with pytest.raises(StoreError), memory.store.db.writing():
        memory.record(chat("Never acknowledged"))
        server.crash()
    try:
        with pytest.raises(StoreError, match="connection"):
            memory.status()
    finally:
        server.start()
    ids += [each.record(chat("Refund")) for each in (memory, idle)]
    assert [episode.id for episode in memory.store.episodes.all()] == ids


def test_a_transaction_that_the_server_undid_is_not_acknowledged(server, tmp_path):
    memory = Memory(server.new_home(tmp_path))
    with pytest.raises(StoreError, match="undone"), memory.store.db.writing():
        memory.record(chat("a"))
        with suppress(StoreError):
            memory.store.db.rows("SELECT nothing")
