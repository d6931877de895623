import json
from collections import Counter
from itertools import islice
from typing import ClassVar

import pytest

import byheart
from benchmarks.sorting import Sorting, stand_in
from byheart.cli.main import main
from tests.agent.desk import chat


class Mixed(Sorting):
    """The teacher's parcels go to the right bin, but no adapter's can."""

    def __init__(self):
        super().__init__(topics=2)

    def _bin(self, task):
        return task.id if task.topic == "parcels" else super()._bin(task)


class Sparing(Sorting):
    """Its test split is not to be touched."""

    def tasks(self, split, seed):
        assert split == "train"
        return super().tasks(split, seed)


class Grouped(Sorting):
    """It lists one topic after the other, and keeps the tasks that were played."""

    played: ClassVar = []

    def __init__(self):
        super().__init__(topics=2)

    def tasks(self, split, seed):
        return sorted(islice(super().tasks(split, seed), 1000), key=lambda task: task.topic)

    def start(self, task):
        self.played.append(task)
        return super().start(task)


def wrong(attempt):
    attempt.reply("No idea.")


@pytest.fixture
def run(tmp_path, capsys):
    def run(*words):
        main([*words, "--home", str(tmp_path / "home"), "--json"])
        return json.loads(capsys.readouterr().out)

    with stand_in():
        yield run


ENV = f"{__name__}:Mixed"
LEARN = ("learn", ENV, "--forms", "weights", "--model", "stand-in/table", "--max-probes", "30")


def table(run, name, *options):
    rows = run("table", name, ENV, "--episodes", "20", *options)["rows"]
    return {row["name"]: row for row in rows}


def scores(rows):
    return {name: row["metrics"]["score"]["mean"] for name, row in rows.items()}


def test_the_tables_share_their_results_and_agree_with_eval(run):
    run(*LEARN, "--episodes", "100")
    assert (
        "goes on" in run("table", "routes", ENV, "--episodes", "20", "--max-calls", "15")["error"]
    )
    routes = table(run, "routes", "--max-calls", "75")
    assert scores(routes) == {
        "retrieval": 0,
        "live": 0.5,
        "adapter": 0.5,
        "activated": 0.5,
        "base": 0,
    }
    evaluated = run("eval", ENV, "--episodes", "20")
    assert routes["live"]["costs"]["input_tokens"] == evaluated["input_tokens"] / 20
    gain = routes["live"]["differences"]["score"]
    assert 0.2 < gain["low"] < gain["mean"] == 0.5 < gain["high"] < 0.8

    release = table(run, "release", "--max-calls", "0")
    archived = run("status")["archived"]
    kept = [100, 0, 100 - archived, 100 - archived]
    assert [row["retrievable"] for row in release.values()] == kept
    tokens = {name: row["costs"]["input_tokens"] for name, row in release.items()}
    assert tokens["at-once"] < min(tokens["verified"], tokens["at-random"]) < tokens["keep-all"]
    assert list(scores(table(run, "ablations", "--max-calls", "0")).values()) == [
        0.5,
        0,
        0,
        0.5,
        0.5,
    ]
    assert "error" in run("table", "release", ENV, "--afresh", "--max-calls", "0")


def test_a_waiting_draft_can_be_measured(run):
    learned = run(*LEARN, "--episodes", "100", "--max-probes", "1")
    [draft] = (v["id"] for v in learned["verdicts"] if v["summary"] == "Release letters")
    assert scores(table(run, "routes", "--only", "adapter,live")) == {"adapter": 0.5, "live": 0}
    assert scores(table(run, "routes", "--only", "live", "--draft", str(draft))) == {"live": 0.5}


def test_numbers_of_examples_are_compared_on_held_out_training_tasks(run):
    env = f"{__name__}:Sparing"
    run("learn", env, *LEARN[2:], "--episodes", "100")

    def tokens(name, *options):
        rows = run("table", name, env, "--episodes", "10", *options)["rows"]
        return {row["name"]: row["costs"]["input_tokens"] for row in rows}

    read = tokens("examples")
    assert read["0"] < read["1"] < read["2"] < read["3"] < read["6"] < read["12"]
    # No call is allowed, so these are the same results.
    routes = ("routes", "--split", "probes", "--only", "retrieval", "--max-calls", "0")
    assert tokens(*routes) == {"retrieval": read["3"]}
    assert tokens(*routes, "--examples", "6") == {"retrieval": read["6"]}


def test_a_topic_may_have_a_margin_of_its_own(run):
    def released(*margins):
        learned = run(*LEARN, "--episodes", "100", "--max-probes", "12", *margins)
        return [v["summary"] for v in learned["verdicts"] if v["outcome"] == "approved"]

    assert released("--margin", "letters=-0.5") == []
    assert released("--margin", "parcels=-0.5") == ["Release letters"]
    assert "single topic" in run(*LEARN, "--margin", "-0.1")["error"]


def test_a_table_s_probes_are_of_every_topic_and_not_the_gate_s(run, tmp_path):
    env = f"{__name__}:Grouped"
    run("learn", env, *LEARN[2:], "--episodes", "100")
    with byheart.Memory(tmp_path / "home") as memory:
        judged = {pair.label for verdict in memory.store.verdicts.all() for pair in verdict.pairs}
    Grouped.played.clear()
    only = ("--only", "retrieval", "--episodes", "20")
    assert run("table", "routes", env, "--split", "probes", *only)["split"] == "probes"
    assert Counter(task.topic for task in Grouped.played) == {"letters": 10, "parcels": 10}
    assert judged and judged.isdisjoint(task.id for task in Grouped.played)


def test_a_gain_asked_over_retrieval_does_not_stand_in_the_way_of_a_renewal(run):
    def approved(episodes):
        learn = ("learn", "benchmarks.sorting:Sorting", *LEARN[2:-2])
        learned = run(*learn, "--episodes", episodes, "--margin", "letters=-0.4")
        return [v["summary"] for v in learned["verdicts"] if v["outcome"] == "approved"]

    assert (approved("7"), approved("60")) == (["Release letters"], ["Renew letters"])


@pytest.mark.parametrize("option", ["--floor", "--margin"])
def test_a_setting_for_no_topic_is_pointed_out(tmp_path, capsys, option):
    with stand_in():
        main([*LEARN, "--episodes", "4", option, "Letters=0.1", "--home", str(tmp_path), "--json"])
    assert "'Letters', which is no topic" in " ".join(capsys.readouterr().err.split())


def test_a_function_is_a_teacher(run):
    cost = run(*LEARN, "--episodes", "4", "--teacher", f"{__name__}:wrong")["teaching"]["teacher"]
    assert (cost["episodes"], cost["successes"], cost["usage"]["model_calls"]) == (4, 0, 0)
    assert "cannot be imported" in run(*LEARN, "--teacher", f"{__name__}:absent")["error"]


def test_the_router_is_scored_on_the_store_s_own_probes(run, memory):
    assert "No held-out" in run("table", "router")["error"]
    for n in range(40):
        memory.record(chat(f"Refund order {n}"), topic="refund")
        memory.record(chat(f"Track parcel {n}"), topic="track")
    found = run("table", "router")
    assert (found["right"], found["wrong"], found["unsure"]) == (memory.status()["probes"], 0, 0)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("routes",), "needs an ENV"),
        (("release", ENV), "No adapter"),
        (("routes", ENV, "--only", "fast"), "no row 'fast'"),
        (("routes", ENV, "--draft", "9"), "no draft 9"),
        (("routes", ENV, "--episodes", "0"), "at least 1"),
        (("routes", ENV, "--examples", "-1"), "examples must be a whole number"),
    ],
)
def test_what_cannot_be_measured_is_refused(run, words, cause):
    assert cause in run("table", *words)["error"]
