from random import Random

import pytest

from benchmarks.drift import alarm
from byheart.experience.episode import Episode
from byheart.gate.versions import Adapter
from tests.agent.desk import chat, put_live


def test_steady_scores_seldom_raise_an_alarm_and_a_fall_soon_does():
    random = Random(0)
    assert sum(bool(alarm([0.85] * 1000, random)) for _ in range(100)) <= 5
    found = [alarm([0.9] * 100 + [0.3] * 30, random) for _ in range(40)]
    assert sum(at is not None and at > 100 for at in found) >= 38
    assert alarm([0.2] * 100 + [1.0] * 100, random) is None


@pytest.mark.parametrize("pinned", [False, True])
def test_a_topic_that_begins_to_fail_is_reopened(memory, pinned):
    old = memory.record(chat("Stamp form 1"), success=True, topic="forms")
    with memory.store.files.writing("f"):
        pass
    put_live(memory, Adapter(topic="forms", folder="f", model="m", archived=(old,)))
    if pinned:
        memory.pin("forms")
    assert not memory.recall("Stamp form 1").episodes
    for number in range(50):
        assert number > 40 or memory.live.adapters
        episode = Episode(chat(f"Task {number}"), topic="forms", route="adapter", version=1)
        memory.store.episodes.put([episode])
        memory.feedback(episode.id, success=number < 40)
    assert bool(memory.live.adapters) == pinned
    assert (old in [episode.id for episode in memory.recall("Stamp form 1").episodes]) != pinned
    assert bool(memory.store.history.held()) == pinned
