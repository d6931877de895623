from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart import Memory
from byheart.errors import StoreError
from byheart.experience.episode import Episode, Usage
from byheart.gate.versions import Lesson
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
    episodes = list(memory.store.episodes.all())
    assert [e.probe for e in episodes[:100]] == [e.probe for e in episodes[100:]]
    assert 15 < sum(e.probe for e in episodes[:100]) < 45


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
