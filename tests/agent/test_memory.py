from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart import ByheartError, Memory
from byheart.agent.hints import BUDGET, fitted
from byheart.experience.episode import Episode
from byheart.experience.messages import estimate_tokens
from byheart.gate.versions import Adapter, Lesson, Skill
from tests.agent.desk import chat, draft, lookups, put_live

FOLDER = "0123456789abcdef"
SECRET = "zanzibar.quill@example.org"


def test_episodes_stay_within_their_scope(memory):
    memory.record(chat(f"Refund {SECRET}"), success=True, scope="u1")
    assert SECRET in str(memory.recall("Refund please", scope="u1"))
    assert str(memory.recall(f"Refund {SECRET}", scope="u2")) == ""
    assert str(memory.recall(f"Refund {SECRET}")) == ""


def test_an_unknown_outcome_is_no_success_and_a_failure_is_shown_only_if_corrected(memory):
    id = memory.record(chat("Refund order 1"))
    assert "outcome unknown" in str(memory.recall("Refund"))
    memory.feedback(id, success=False)
    assert memory.recall("Refund").episodes == []
    memory.feedback(id, correction="Ask for the receipt.")
    assert "correction: Ask for the receipt." in str(memory.recall("Refund"))


def test_the_prompt_is_within_its_budget_after_500_episodes(memory):
    put_live(memory, *(f"Lesson {n} is {'very ' * 30}long." for n in range(20)))
    for number in range(500):
        memory.record(lookups(number) * (1 + number % 20), success=True)
    hints = memory.recall("Which floor is form 19 from?")
    assert hints.episodes
    assert estimate_tokens(str(hints)) <= BUDGET
    assert estimate_tokens(str(memory.recall("Which floor?", budget=100))) <= 100


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(min_size=1), max_size=6), st.integers(1, 90), st.integers(0, 900))
def test_hints_fit_any_budget(texts, repeats, budget):
    episodes = [Episode(chat(text * repeats) * repeats) for text in texts]
    hints = fitted([Lesson(text=text) for text in texts], [], episodes, budget)
    assert estimate_tokens(str(hints)) <= budget


def test_forget_leaves_the_text_in_no_file_and_retires_what_was_learned(memory):
    home = memory.store.folder
    kept = memory.record(chat("Refund order 7"), success=True, scope="u2")
    ids = [memory.record(chat(f"Refund {SECRET} {n}"), True, scope="u1") for n in range(30)]
    memory.feedback(ids[0], correction=f"Write to {SECRET}")
    with memory.store.files.writing(FOLDER) as folder:
        (folder / "adapter").write_text(SECRET)
    (home / "reports").mkdir()
    (home / "reports" / "report.html").write_text(SECRET)
    lesson = Lesson(text="Ask zanzibar first.", episodes=(ids[3], kept))
    adapter = Adapter(topic="refund", folder=FOLDER, model="m", episodes=(ids[4],))
    put_live(memory, lesson, adapter, Lesson(text="Be kind.", episodes=(kept,)))
    memory.pin(lesson.id)
    other = Memory(memory.store.home)
    assert other.recall("Refund", "u1").episodes

    forgotten = memory.forget("u1")
    assert (forgotten.episodes, set(forgotten.retired)) == (30, {lesson.id, adapter.id})
    assert not [f for f in home.rglob("*") if f.is_file() and b"zanzibar" in f.read_bytes()]
    assert str(other.recall("Refund", "u1")).endswith("- Be kind.")
    memory.rollback(0)
    assert [item.text for item in memory.rollback(1).items] == ["Be kind."]
    assert memory.status()["episodes"] == 1


def test_threads_share_a_memory(memory):
    def work(number):
        memory.record(chat(f"Refund order {number}"), success=True, scope=f"u{number % 3}")
        return len(memory.recall("Refund order", scope=f"u{number % 3}").episodes)

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(work, range(200))) == 3
    assert memory.status()["episodes"] == 200


@pytest.mark.parametrize(("rate", "outcome"), [(0.9, "approved"), (0.1, "refused")])
def test_a_trial_on_traffic_settles_a_draft(memory, rate, outcome):
    id, random, tried = memory.trial(draft(memory, "Be brief."), 0.3).id, Random(0), []
    while memory.store.versions.standing().trial:
        request = f"Question {len(tried)}"
        tried.append(bool(memory.recall(request, episodes=0).lessons))
        memory.feedback(
            memory.record(chat(request)), random.random() < (rate if tried[-1] else 0.5)
        )
    assert 0.15 < sum(tried) / len(tried) < 0.45
    assert memory.store.verdicts.get(id).outcome == outcome
    assert len(memory.live.lessons) == (outcome == "approved")
    assert memory.status()["waiting"] == 0


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda m: m.record([]), "not empty"),
        (lambda m: m.record([{"role": "robot"}]), "role"),
        (lambda m: m.record(chat("a"), success="yes"), "true or false"),
        (lambda m: m.record(chat("a"), reward=7), "from 0 to 1"),
        (lambda m: m.record(chat("a"), scope=""), "scope"),
        (lambda m: m.recall(None), "text"),
        (lambda m: m.feedback("nothing", True), "no episode"),
        (lambda m: m.forget(), "either"),
        (lambda m: m.approve(5), "no draft 5"),
        (lambda m: m.rollback(), "no earlier version"),
        (lambda m: m.rollback(9), "no version 9"),
        (lambda m: m.undo("x"), "no items"),
    ],
)
def test_bad_input_is_named(memory, act, cause):
    with pytest.raises(ByheartError, match=cause):
        act(memory)
    assert memory.status()["episodes"] == 0


def test_a_request_that_repeats_counts_once_in_either_arm_of_a_trial(memory):
    id = memory.trial(draft(memory, "Be brief."), 0.5).id
    for number in range(60):
        memory.record(chat("The same again"), False, version=0)
        memory.record(chat(f"Live {number}"), True, version=0)
        memory.record(chat("The same again"), False, version=0)
        memory.record(chat(f"Tried {number}"), True, version=1)
    verdict = memory.store.verdicts.get(id)
    assert verdict.outcome != "approved"
    assert verdict.evidence["before"] == 1
    with pytest.raises(ByheartError, match="never been live"):
        memory.rollback(1)


def test_forget_deletes_only_byheart_s_own_files(memory):
    names = ("reports/mine.txt", "adapters/.DS_Store", "adapters/mine/weights")
    for file in (files := [memory.store.folder / name for name in names]):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    memory.forget(episode=memory.record(chat(SECRET)))
    assert all(file.exists() for file in files)


def test_a_forget_that_was_cut_off_can_be_run_again(memory, monkeypatch):
    id = memory.record(chat(SECRET))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(memory.store.db, "scrub", lambda *tables: 1 / 0)
        memory.forget(episode=id)
    memory.forget(episode=id)
    assert not [f for f in memory.store.folder.glob("*") if b"zanzibar" in f.read_bytes()]


def test_forget_keeps_a_rollback_and_drops_a_forgotten_topic_s_name(memory):
    id = memory.record(chat("Hello"), scope="u1", topic="zanzibar")
    put_live(memory, Adapter(topic="zanzibar", folder=FOLDER, model="m", episodes=(id,)))
    put_live(memory, Skill(name="act", description="", code="good", tools=(), episodes=(id,)))
    put_live(memory, Skill(name="act", description="", code="bad", tools=()))
    memory.rollback()
    memory.undo("zanzibar")
    memory.forget("u1")
    assert memory.store.history.held() == {"skill:act": None}
    assert not [f for f in memory.store.folder.glob("*") if b"zanzibar" in f.read_bytes()]
