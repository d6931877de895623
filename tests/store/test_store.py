import json
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart import Memory
from byheart.errors import BadInput, StoreError
from byheart.experience.episode import Episode, Usage
from byheart.gate.versions import Lesson
from byheart.store import episodes
from byheart.store.quick_json import canonical
from tests.agent.desk import chat

STATES = st.lists(st.dictionaries(st.sampled_from("abc"), st.integers(0, 3)), max_size=5)


def test_any_episode_comes_back_as_it_was(memory):
    @settings(max_examples=60, derandomize=True, deadline=None)
    @given(st.text(st.characters()), STATES, st.none() | st.floats(0, 1))
    def check(text, states, reward):
        episode = Episode(chat(text), reward=reward, states=states, usage=Usage(1, 2, 3))
        memory.store.episodes.put([episode])
        assert replace(memory.store.episodes.get(episode.id), probe=False) == episode

    check()


def test_a_task_keeps_its_side(memory):
    for _ in range(2):
        for number in range(100):
            memory.record(chat(f"Order {number}"))
    sides = [episode.probe for episode in memory.store.episodes.all()]
    assert sides[:100] == sides[100:]
    assert 15 < sum(sides[:100]) < 45


def test_a_failed_write_leaves_nothing(memory):
    with pytest.raises(KeyboardInterrupt), memory.store.db.writing():
        memory.record(chat("a"))
        raise KeyboardInterrupt
    assert memory.status()["episodes"] == 0


def test_an_adapter_has_its_name_only_once_it_is_whole(memory):
    files = memory.store.files
    with pytest.raises(KeyboardInterrupt), files.writing("one") as folder:
        (folder / "half").touch()
        raise KeyboardInterrupt
    assert not files.path("one").exists()
    with files.writing("one"):
        pass
    assert (files.path("one") / "half").exists()


def test_a_file_that_is_no_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "byheart.db").write_text("my notes " * 100)
    with pytest.raises(StoreError, match=r"byheart\.db"):
        Memory(tmp_path)
    assert (tmp_path / "byheart.db").read_text() == "my notes " * 100


def test_a_store_opens_by_url(tmp_path):
    Memory(f"sqlite:///{tmp_path}/my.db").record(chat("a"))
    assert Memory(f"sqlite:///{tmp_path}/my.db").status()["episodes"] == 1


def test_a_trial_outlasts_a_forget_that_retires_nothing(memory):
    versions = memory.store.versions
    source = memory.record(chat("a"), scope="source")
    tried = versions.add(memory.live.edited([Lesson(text="Be brief.", episodes=(source,))]))
    versions.happen("trial", 0, verdict=1, trial=tried, share=0.1)
    memory.record(chat("b"), scope="other")
    for scope in ("nobody", "other"):
        memory.forget(scope)
        assert (versions.standing().trial.id, versions.standing().event.share) == (tried, 0.1)
    memory.forget("source")
    assert versions.standing().trial is None


def test_lists_and_insertions_may_be_of_any_length(memory):
    db, names = memory.store.db, [f"'é\"{number}" for number in range(33_000)]
    db.insert("aliases", *({"name": name, "episode": "e"} for name in names), fresh=True)
    for some in ([], names[:1], names):
        assert memory.store.episodes.named(some).keys() == set(some)


def test_a_conversation_that_is_recorded_again_longer_keeps_its_side(memory):
    for number in range(60):
        memory.record(first := chat(f"Order {number}"))
        memory.record(first + chat("Thanks"))
    sides = [episode.probe for episode in memory.store.episodes.all()]
    assert any(sides) and sides[::2] == sides[1::2]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.none() | st.integers(), inner),
    max_leaves=4,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(VALUES)
def test_what_is_digested_is_what_python_would_write(value):
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert canonical(value) == text.encode(errors="surrogatepass")


@pytest.mark.parametrize("value", [b"bytes", {1}, Usage()])
def test_what_is_not_json_is_refused(value, tmp_path):
    with pytest.raises(BadInput, match="plain JSON"):
        Memory(tmp_path).record([{"role": "user", "content": "a", "extra": value}])


def test_a_system_prompt_and_tools_that_change_are_stored_as_they_were(memory):
    system, tools = {"role": "system", "content": "password=hunter22"}, [{"strict": 1}]
    first = memory.record([system, *chat("a")], tools=tools)
    system["content"], tools[0]["strict"] = "Be kind.", True
    second = memory.record([system, *chat("a")], tools=tools)
    stored = map(memory.store.episodes.get, (first, second))
    assert [(e.messages[0]["content"], repr(e.tools)) for e in stored] == [
        ("password=[masked]", "[{'strict': 1}]"),
        ("Be kind.", "[{'strict': True}]"),
    ]


@pytest.mark.parametrize("load", [1, 4_000, 10**6])
def test_equal_episodes_are_matched_by_number(memory, load, monkeypatch):
    monkeypatch.setattr(episodes, "LOAD", load)

    def add(texts):
        return memory.store.episodes.add_new(Episode(chat(text)) for text in texts)

    assert add("ab" * 2 + "c" * 12) == (16, 0)
    assert add("c" * 15 + "aab" + "d") == (4, 15)
    assert add("ab" * 3 + "c" * 15) == (2, 19)


def test_the_tally_is_what_counting_gives_after_any_writes(memory):
    random, ids, db = Random(0), [], memory.store.db
    for number in range(150):
        scope, outcome = random.choice(["a", "b", None]), random.choice([True, False, None])
        if number % 50 == 49:
            memory.forget("a")
            ids = [row.id for row in db.rows("SELECT id FROM episodes")]
        elif number % 3 == 2:
            memory.feedback(random.choice(ids), random.random() < 0.5)
        elif number % 3:
            memory.store.episodes.add_new(
                [Episode(chat(f"Log {number % 20}"), success=outcome)] * 2
            )
        else:
            ids.append(memory.record(chat(f"Order {number}"), outcome, scope=scope))
        rows, status = db.rows("SELECT retrievable, probe FROM episodes"), memory.status()
        counted = [len(rows), *map(sum, zip(*rows, strict=True))]
        assert [status[name] for name in ("episodes", "retrievable", "probes")] == counted
    assert all(counted)


def test_forget_takes_a_scope_by_its_whole_name(memory):
    memory.record(chat("Refund"), scope="bob")
    assert memory.forget("bob\0x").episodes == 0
    assert memory.forget("bob").episodes == 1
