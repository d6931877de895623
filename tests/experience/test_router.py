from collections import Counter
from dataclasses import replace
from itertools import islice

from benchmarks.router import asked, hotpotqa_types, with_found_topics
from byheart.agent.recall import adapter_for
from byheart.envs.load import load_environment
from byheart.experience.router import Router, accuracy
from byheart.experience.topics import OTHER, find_topics
from byheart.gate.versions import Adapter, Version
from tests.agent.desk import chat, put_live

KNOWN = [
    asked(text.format(n), topic)
    for n in range(8)
    for text, topic in (
        ("Please refund my order {}", "refund"),
        ("Please track my order {}", "track"),
        ("请帮我查询物流{}", "物流"),
        ("Sing a song about {}", OTHER),
    )
]


def said(*turns):
    return [message for turn in turns for message in chat(turn)][:-1]


def test_it_is_sure_only_of_what_is_like_one_topic():
    router = Router(KNOWN)
    assert router.topic(said("Refund my order #W77")) == "refund"
    assert router.topic(said("帮我查询物流")) == "物流"
    for text in ("Please see to my order", "Is my cat the oldest in France?", "Sing a song", ""):
        assert router.topic(said(text)) is None
    assert Router([]).topic(said("Refund")) is router.topic([]) is None


def test_it_switches_with_a_new_turn_but_not_with_a_mere_answer():
    router, first = Router(KNOWN), "Please refund my order 5"
    assert router.topic(said("Hi", first)) == router.topic(said(first, "Yes")) == "refund"
    assert router.topic(said(first, "Now track my order 6")) == "track"
    other = "Also write a long poem on the sea, the wind and all the ships that never came home"
    assert router.topic(said(first, other)) is None


def test_a_doubt_between_topics_on_the_same_route_does_not_matter(memory):
    memory.store.episodes.put(KNOWN)
    refund = Adapter(topic="refund", folder="a", model="m", archived=("e",))

    def routed(**changes):
        version = Version(1, (refund, refund.model_copy(update={"topic": "track"} | changes)))
        return adapter_for(memory.store, version, "Please see to my order", None)

    assert routed().folder == "a"
    assert routed(folder="b") is routed(archived=()) is routed(topic="absent") is None


def test_it_is_fitted_anew_when_a_scope_is_forgotten(memory):
    memory.record(chat("Refund my order"), topic="refund", scope="ann")
    put_live(memory, Adapter(topic="refund", folder="a", model="m"))
    assert adapter_for(memory.store, memory.live, "Refund my order", None)
    memory.forget("ann")
    assert not adapter_for(memory.store, memory.live, "Refund my order", None)


def test_real_questions_get_a_few_large_topics_that_can_be_routed_to(shared_data):
    train, test = (hotpotqa_types(shared_data, file) for file in ("train.json.xz", "dev.json.xz"))
    types = sum(accuracy(Router(train), test, {}).values(), Counter())
    assert types["right"] > 850 and types["wrong"] < 60

    train, test = with_found_topics(*([asked(e.request) for e in p] for p in (train[:200], test)))
    sizes = Counter(episode.topic for episode in train)
    assert 2 <= len(sizes) <= 5 and min(sizes.values()) >= 30
    found = sum(accuracy(Router(train), test, {}).values(), Counter())
    assert found["right"] > 850 and found["wrong"] < 30

    # Later questions join those topics, and a new kind of task does not.
    later = [replace(episode, topic=None) for episode in test[:100]]
    assert set(find_topics(train + later).values()) == set(sizes)
    errands = [asked(f"Refund order {n}") for n in range(40)]
    assert set(find_topics(train + errands).values()) == {"refund-order"}


def test_a_fixed_instruction_is_no_form(shared_data):
    tasks = islice(load_environment("webquestions", shared_data).tasks("train", 0), 300)
    assert "form:what" in find_topics(asked(task.request) for task in tasks).values()
