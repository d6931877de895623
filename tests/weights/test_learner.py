from dataclasses import replace

import pytest

from byheart import Agent
from byheart.experience.episode import Episode
from byheart.experience.messages import transcript
from byheart.gate.versions import Version
from byheart.learner import Silent, Study
from byheart.models.base import Meter
from byheart.weights import learner
from byheart.weights.admission import admitted
from byheart.weights.learner import WeightsLearner
from tests.agent.desk import chat


def episodes(topic, successes, failures=0, **fields):
    outcomes = [False] * failures + [True] * successes
    return [Episode(chat(f"Do {topic}"), success=s, topic=topic, **fields) for s in outcomes]


def test_a_topic_is_admitted_by_demonstrations_or_by_mastery():
    seen = episodes("taught", 2, source="teacher") + episodes("taught", 0, 9)
    seen += episodes("skilled", 2, route="skills") + episodes("mastered", 5, 5)
    seen += episodes("shaky", 4, 6) + episodes("new", 3) + episodes("once", 1, 5, source="teacher")
    seen += [Episode(chat("Unknown"), topic="unknown")] * 12
    found = {topic: len(successes) for topic, successes in admitted(seen).items()}
    assert found == {"taught": 2, "skilled": 2, "mastered": 5}


@pytest.fixture
def trained(monkeypatch):
    """What each run of training was given. Training itself is tested beside this file."""
    runs = []
    monkeypatch.setattr(learner, "train", lambda name, talks, *_, **__: runs.append(talks))
    return runs


@pytest.fixture
def study(memory, small_model):
    seen = episodes("a", 2, 1, source="teacher") + episodes("b", 2, source="teacher")
    return Study(
        lambda: seen, Version, dict, list, small_model, Meter(), memory.store.files, Silent(),
        resettable=True,
    )  # fmt: skip


def test_a_topic_that_is_not_released_is_tried_with_retrieval(study, trained):
    drafts = list(WeightsLearner(floors={"b": 0.8}).drafts(study))
    assert [(d.summary, d.before, d.after, d.floor, len(d.put[0].archived)) for d in drafts] == [
        ("Release a", "retrieval", "adapter", 0.5, 2),
        ("Activate a", "retrieval", "activated", 0, 0),
        ("Release b", "retrieval", "adapter", 0.8, 2),
        ("Activate b", "retrieval", "activated", 0.8, 0),
    ]
    assert list(map(len, trained)) == [4]


def test_a_round_stopped_between_two_releases_does_not_train_again(study, trained):
    first = next(WeightsLearner().drafts(study))
    later = replace(study, live=lambda: Version(1, tuple(first.put)), resettable=False)
    assert [(d.summary, d.floor) for d in WeightsLearner().drafts(later)] == [("Release b", 0.9)]
    assert len(trained) == 1


def test_no_scope_s_text_is_trained_on(study, trained):
    secret = chat("Write to quillon.vex@example.org for Quillon Vexley", "Sent to Quillon Vexley.")
    seen = [Episode(secret, success=True, topic="a", scope="u1", source="teacher")] * 2
    next(WeightsLearner().drafts(replace(study, episodes=lambda: seen)))
    text = transcript(trained[0][0]).casefold()
    assert "write to" in text and "quillon" not in text and "vex" not in text


def test_a_topic_that_gave_no_sample_is_not_released(study, trained):
    asked, said = chat("Do c")
    silent = [[asked], [asked, said | {"weight": 0}], [asked, said | {"content": " "}]]
    seen = [Episode(talk, success=True, topic="c", source="teacher") for talk in silent]
    drafts = WeightsLearner().drafts(replace(study, episodes=lambda: study.episodes() + seen))
    assert {draft.topic for draft in drafts} == {"a", "b"}
    assert list(map(len, trained)) == [4]


def test_another_history_or_number_of_epochs_trains_from_the_base(study, monkeypatch):
    runs = []
    monkeypatch.setattr(learner, "train", lambda *_, **given: runs.append(given))
    first = next(WeightsLearner().drafts(study)).put
    again = WeightsLearner(earlier=lambda: first)
    assert next(again.drafts(study)).put == first
    next(again.drafts(replace(study, history=1)))
    next(replace(again, epochs=3).drafts(study))
    found = [(run["history"], run["epochs"], run["start"]) for run in runs]
    assert found == [(None, 2, None), (1, 2, None), (None, 3, None)]


def test_a_real_network_goes_on_from_its_last_adapter(memory, tmp_path):
    from tests.models.tiny import tiny_model

    load_file = pytest.importorskip("safetensors.numpy").load_file
    agent = Agent(model=tiny_model(tmp_path / "model"), memory=memory)
    for number in range(4):
        memory.store.episodes.put(episodes("a", 1, source="teacher", task_id=str(number)))
        if number % 2:
            agent.learn(forms="weights", epochs=1, seed=number)
    first, second = (verdict.changes["adapter:a"] for verdict in memory.verdicts())
    assert (len(first.episodes), len(second.episodes)) == (2, 4)
    old, new = (
        load_file(memory.store.files.path(adapter.folder) / "adapter_model.safetensors")
        for adapter in (first, second)
    )
    # Another seed would have drawn these factors anew.
    assert all(
        0 < abs(new[k] - old[k]).max() < 0.01 for k in old if "layers.0.mlp" in k and "_A" in k
    )
