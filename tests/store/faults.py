"""Jobs that are killed at random moments, and what must hold afterwards.

Each runs in a fork of this process, which has already imported all that it needs.
"""

import io
import json
import multiprocessing
import os
import signal
import time
from collections import Counter
from contextlib import redirect_stdout
from itertools import count
from unittest.mock import patch

import byheart.cli.commands.import_
import byheart.store.migrations  # noqa: F401
from byheart import Agent, Call, Memory
from byheart.cli import main
from byheart.store import blocks, episodes
from tests.agent.desk import LESSON, Clerk, Desk, chat, lookups, put_live

WRITERS = 8
PRACTICE = 6
WEIGHTS = b"stamp " * 5_000
_FORKS = multiprocessing.get_context("fork")


def forked(job, *arguments):
    def run():
        # So that a few episodes take several transactions, and fill several blocks.
        episodes.LOAD, blocks.BLOCK = 40_000, 32
        job(*arguments)

    (process := _FORKS.Process(target=run)).start()
    return process


def finished(*processes):
    for process in processes:
        process.join()
    return [process.exitcode for process in processes] == [0] * len(processes)


def killed(process, seconds):
    """Whether it was still running after `seconds`. If not, it must have ended well."""
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def check_whole(memory):
    store, live = memory.store, memory.live
    assert store.shared or store.db.value("SELECT * FROM pragma_integrity_check") == "ok"
    digests = store.db.value("SELECT items FROM versions WHERE id = :id", id=live.id) or "[]"
    assert len(json.loads(digests)) == len(live.items)
    assert all(store.files.whole(adapter.folder) for adapter in live.adapters.values())
    approved = {verdict.version for verdict in memory.verdicts() if verdict.outcome == "approved"}
    assert approved == {event.version for event in store.versions.events() if event.verdict}
    for verdict in memory.verdicts():
        assert len({(pair.task, pair.against) for pair in verdict.pairs}) == len(verdict.pairs)


class Ledger:
    """What writers were told had been stored."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder = folder

    def write(self, home, writer, turns=None):
        """Record, give feedback and recall, with now and then a new version or a forget."""
        memory, scope = Memory(home), f"user {writer % 2}"
        with (self.folder / str(os.getpid())).open("a", buffering=1) as told:
            for turn in range(turns) if turns else count():
                request = f"Refund order {writer}-{turn}"
                id = memory.record(chat(request), scope=scope, task_id="one")
                told.write(json.dumps([id, request, False]) + "\n")
                memory.feedback(id, True)
                told.write(json.dumps([id, request, True]) + "\n")
                assert memory.recall(request, scope).episodes
                if turn % 50 == 5:
                    with memory.store.db.writing():
                        put_live(memory, f"Lesson {id}.")
                if (writer, turn % 100) == (0, 8):
                    memory.forget(episode=memory.record(chat("Forget me"), scope=scope))

    def check(self, home):
        """Returns how many writes were acknowledged."""
        lines = [line for file in self.folder.iterdir() for line in file.read_text().splitlines()]
        with Memory(home) as memory:
            check_whole(memory)
            stored = {episode.id: episode for episode in memory.store.episodes.all()}
            assert len(stored) == memory.status()["episodes"]
        for id, request, succeeded in map(json.loads, lines):
            assert stored[id].request == request and (stored[id].success or not succeeded)
        return len(lines)


def kill_writers(home, folder, kills, draws, seconds=0.3):
    """Eight write at once. Each that is killed gets a successor."""
    ledger = Ledger(folder)
    writers = [forked(ledger.write, home, number) for number in range(WRITERS)]
    try:
        while not any(file.stat().st_size for file in folder.iterdir()):
            assert all(writer.is_alive() for writer in writers)
            time.sleep(0.01)
        for _ in range(kills - WRITERS):
            number = draws.randrange(WRITERS)
            assert killed(writers[number], draws.uniform(0, seconds))
            writers[number] = forked(ledger.write, home, number)
        assert all(killed(writer, draws.uniform(0, seconds / WRITERS)) for writer in writers)
    finally:
        for writer in writers:
            writer.kill()
    return ledger.check(home)


class Import:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.log, self.talks = folder / "log.jsonl", [lookups(n % 150) for n in range(200)]
        self.log.write_text("\n".join(json.dumps({"messages": talk}) for talk in self.talks))

    def run(self, home):
        with redirect_stdout(io.StringIO()):
            assert main(["import", str(self.log), "--home", home, "--json"]) == 0

    def check(self, memory):
        assert [episode.messages for episode in memory.store.episodes.all()] == self.talks
        assert memory.recall("Which floor is form 3 from?").episodes[0].messages == lookups(3)


class Learn:
    def run(self, home):
        Agent(model=Clerk(), memory=home).learn(Desk(), forms="lessons", episodes=PRACTICE)

    def check(self, memory):
        assert [lesson.text for lesson in memory.live.lessons] == [LESSON]
        # A kill after a round's last write leaves nothing to resume, so a whole new round follows.
        assert memory.status()["episodes"] % PRACTICE == 0


class Trainee(Clerk):
    """A scripted model that stamps only with the weights that `train` writes."""

    name, takes_adapters = "scripted/trainee", True

    def complete(self, prompt):
        assert not prompt.adapter or (prompt.adapter / "weights").read_bytes() == WEIGHTS
        return Clerk(stamps=bool(prompt.adapter)).complete(prompt)


def train(model, conversations, folder, **options):
    with (folder / "weights").open("wb", buffering=0) as file:
        for start in range(0, len(WEIGHTS), 1_000):
            file.write(WEIGHTS[start : start + 1_000])
            time.sleep(0.001)


def teacher(attempt):
    attempt.call(Call("stamp", {"form_id": int(attempt.task.id.removeprefix("form-"))}))
    attempt.reply("Done.")


class Release:
    def run(self, home):
        with patch("byheart.weights.learner.train", train):
            agent = Agent(model=Trainee(), memory=home)
            return agent.learn(Desk(), forms="weights", episodes=PRACTICE, teacher=teacher)

    def check(self, memory):
        archived = memory.live.adapters["forms"].archived
        assert memory.status()["archived"] == len(archived) >= PRACTICE
        recalled = memory.recall("Handle form", episodes=100, budget=10**6).episodes
        assert not {episode.id for episode in recalled} & set(archived)


def kill_and_resume(job, new_home, kills, draws):
    """Run `job` on one new store after another, each until a run is left to finish."""
    done, seconds = Counter(), None
    while done["kills"] < kills:
        home, began = new_home(), time.perf_counter()
        while killed(
            forked(job.run, home),
            draws.uniform(0, seconds) if seconds and done["kills"] < kills else None,
        ):
            done["kills"] += 1
            with Memory(home) as memory:
                check_whole(memory)
        # The first run shows how long one takes.
        seconds = seconds or time.perf_counter() - began
        with Memory(home) as memory:
            check_whole(memory)
            job.check(memory)
        done["stores"] += 1
    return dict(done)


def jobs(folder):
    return {"import": Import(folder), "learn": Learn(), "release": Release()}
