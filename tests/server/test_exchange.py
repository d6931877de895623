"""A released topic, answered by a real adapter on the real small model."""

import pytest

from byheart import wrap
from byheart.experience.messages import Call, assistant_message, tool_message
from byheart.gate.versions import Adapter
from byheart.models.load import DEFAULT_MODEL
from byheart.models.local.card import Card
from tests.agent.desk import Script
from tests.server.parts import ask, make_live, said, stored, user


@pytest.fixture
def folder(memory):
    id = memory.record([user("What is the capital of France?"), said("Paris")], True, topic="maps")
    make_live(memory, Adapter(topic="maps", folder="f", model=DEFAULT_MODEL, archived=(id,)))
    return memory.store.files.path("f")


def test_a_released_topic_goes_to_its_adapter(client, upstream, memory, folder, small_model):
    from byheart.models.local.network import load
    from byheart.weights.lora import Lora

    with memory.store.files.writing(folder.name) as partial:
        Lora(load(small_model.name)[0], seed=0).save(partial, small_model.name)
    request = "What is the capital of France?"
    for streams in (False, True):
        reply = ask(client, request, streams)
        assert reply.model == "byheart/adapter:maps"
        assert "Paris" in reply.choices[0].message.content
    assert upstream.requests == []
    assert [(e.route, e.topic) for e in stored(memory)[1:]] == [("adapter", "maps")] * 2

    ask(client, "Bake bread")
    ask(client, request, response_format={"type": "json_object"})
    ask(client, request, max_tokens=1)
    assert len(upstream.requests) == 3


def test_an_adapter_that_fails_leaves_the_request_to_the_upstream(client, folder, caplog):
    assert ask(client, "What is the capital of France?").choices[0].message.content == "Done."
    assert "the adapter of maps" in caplog.text


def test_each_turn_is_routed_and_the_named_model_is_prompted_as_it_was_trained(
    sdk, upstream, memory, folder
):
    with memory.store.files.writing(folder.name) as partial:
        Card(history=0).write(partial)
    model = Script("Paris")
    model.name, model.takes_adapters = DEFAULT_MODEL, True
    client, call = wrap(sdk.copy(base_url=upstream.url), memory, model=model), Call("heat", {}, "c")
    messages = [user("Bake bread"), assistant_message(calls=[call]), tool_message(call, "WARM")]
    messages += [ask(client, messages).choices[0].message, user("What is the capital of France?")]
    assert ask(client, messages).model == "byheart/adapter:maps"
    (prompt,) = model.prompts
    assert (prompt.adapter, "WARM" in str(prompt.messages)) == (folder, False)
    assert (len(upstream.requests), len(stored(memory))) == (1, 2)
