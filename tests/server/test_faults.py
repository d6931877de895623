"""A model's server that hangs, limits or cuts, behind the agent, `learn`, the proxy and wrapper."""

import asyncio
import json
from functools import partial

import openai
import pytest
from aiohttp import web

from byheart import Agent, Call, limits
from byheart.cli import main
from byheart.errors import ModelError
from byheart.experience.messages import assistant_message, is_taught, steps_of
from byheart.gate.versions import Skill
from byheart.models.base import Prompt
from byheart.models.endpoint import Endpoint
from byheart.server import proxy as proxy_module
from tests.agent.desk import Clerk, Counter, Desk
from tests.server.parts import ask, completion, events, make_live, running, said, stored, stream

BRIEF = 0.3
"""Seconds after which a test gives up on a server that will never answer."""
STAMP = assistant_message(calls=[Call("stamp", {"form_id": 7}, "c")])


async def hanging(request):
    await asyncio.Event().wait()


async def trickling(request):
    """Some gateways send spaces to keep a connection open."""
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.01)


async def limiting(request):
    headers = {"retry-after-ms": "1"}
    return web.json_response({"error": {"message": "Slow down"}}, status=429, headers=headers)


async def cutting(request):
    if (await request.json()).get("stream"):
        response = await stream(request, events(said("Half of it"))[:5])
    else:
        response = web.StreamResponse(headers={"Content-Length": "999"})
        await response.prepare(request)
        await response.write(json.dumps(completion(said("Half of it"))).encode()[:140])
    request.transport.close()
    return response


def ending(reason):
    async def handler(request):
        if (await request.json()).get("stream"):
            parts = [e.replace(b'"stop"', f'"{reason}"'.encode()) for e in events(said("Half"))]
            return await stream(request, parts)
        whole = completion(said("Half"))
        whole["choices"][0]["finish_reason"] = reason
        return web.json_response(whole)

    return handler


async def clerk(request):
    body = await request.json()
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    reply = Clerk().complete(Prompt(body["messages"], schema=schema))
    return web.json_response(completion(assistant_message(reply.text, reply.calls)))


LASTING = [
    (hanging, "did not answer within"),
    (trickling, "did not answer within"),
    (limiting, "answered 429.*Slow down"),
    (cutting, "could not be reached"),
]


def model(upstream, fault=None, retries=0):
    timeout = BRIEF if fault in (hanging, trickling) else 60
    return Endpoint(f"m@{upstream.url}", timeout=timeout, retries=retries)


@pytest.mark.parametrize("fault", [limiting, cutting, ending("error"), ending("length")])
def test_the_agent_asks_again_and_repeats_no_call(upstream, memory, fault):
    counter, upstream.script = Counter(), [STAMP, fault]
    result = Agent(counter.tools, model(upstream, retries=1), memory).run("Stamp form 7")
    assert (result.answer, counter.stamped) == ("Done.", [7])
    assert "Half" not in str(stored(memory)[0].messages)


def test_a_request_that_hangs_is_sent_again(upstream):
    upstream.script = [hanging]
    assert model(upstream, hanging, retries=9).complete(Prompt([said("Hi")])).text == "Done."


@pytest.mark.parametrize(("fault", "why"), LASTING)
def test_the_agent_names_a_lasting_fault_and_records_only_the_calls(upstream, memory, fault, why):
    class Failing:
        name, takes_adapters = "m", False

        def complete(self, prompt):
            return model(upstream, upstream.script[0]).complete(prompt)

    upstream.script = [STAMP, fault]
    with pytest.raises(ModelError, match=why):
        Agent(Counter().tools, Failing(), memory).run("Stamp form 7")
    (episode,) = stored(memory)
    assert [step.result for step in steps_of(episode.messages)] == ["stamped"]
    assert (episode.messages[-1]["role"], episode.success) == ("tool", None)


@pytest.mark.parametrize(
    ("fault", "why", "after"), [(*case, n) for case, n in zip(LASTING, (2, 7, 14, 20), strict=True)]
)
def test_learning_stops_at_a_lasting_fault_and_goes_on(upstream, memory, fault, why, after):
    def learn(fault=None):
        return Agent(model=model(upstream, fault), memory=memory).learn(Desk(), forms=["lessons"])

    upstream.script = [*[clerk] * after, *[fault] * 999]
    with pytest.raises(ModelError, match=why):
        learn(fault)
    assert memory.live.id == 0
    upstream.script = [clerk] * 999
    (verdict,) = learn().verdicts
    assert (verdict.outcome, verdict.evidence["losses"]) == ("approved", 0)
    assert [e.messages[-1] for e in stored(memory)] == [said("Done.")] * 6


def test_the_same_command_goes_on_after_a_rate_limit(upstream, memory, capsys):
    command = ["learn", "tests.agent.desk:Desk", "--forms", "lessons", "--workers", "1"]
    command += ["--model", f"m@{upstream.url}", "--home", memory.store.home]
    upstream.script = [*[clerk] * 3, *[limiting] * 6, *[clerk] * 999]
    assert main(command) == 1
    assert "answered 429" in capsys.readouterr().err
    assert main(command) == 0
    assert (memory.live.id, memory.status()["episodes"]) == (1, 6)


@pytest.mark.parametrize("fault", [limiting, cutting])
def test_a_clients_own_retry_is_recorded_once(client, upstream, memory, fault):
    upstream.script = [fault]
    assert ask(client.with_options(max_retries=1), "Hi").choices[0].message.content == "Done."
    assert [episode.messages[-1] for episode in stored(memory)] == [said("Done.")]


async def stalling(request):
    await stream(request, events(said("Half of it"))[:5])
    await hanging(request)


@pytest.mark.parametrize("fault", [hanging, stalling])
def test_a_clients_timeout_holds(client, upstream, memory, streams, fault):
    upstream.script = [fault]
    with pytest.raises(openai.APITimeoutError):
        ask(client.with_options(timeout=BRIEF), "Hi", streams)
    assert stored(memory) == []
    upstream.script = []
    assert ask(client, "Hi", streams).choices[0].message.content == "Done."


def test_the_proxy_gives_up_on_silence(sdk, upstream, memory, monkeypatch):
    monkeypatch.setattr(proxy_module, "SILENCE", BRIEF)
    with running(proxy_module.serving(memory, upstream.url)) as url:
        upstream.script = [hanging]
        with pytest.raises(openai.APIStatusError, match=r"504.*did not answer in time"):
            ask(sdk.copy(base_url=url), "Hi")
        upstream.script = [stalling]
        with pytest.raises(openai.APIError):
            ask(sdk.copy(base_url=url), "Hi", streams=True)
    assert stored(memory) == []


@pytest.mark.parametrize("rest", [b"", b'data: {"choi'])
def test_a_stream_that_ends_early_but_cleanly_is_an_error(client, upstream, memory, rest):
    upstream.script = [partial(stream, parts=[*events(said("Half of it"))[:5], rest])]
    with pytest.raises(openai.APIError, match="ended before its reply did"):
        ask(client, "Hi", streams=True)
    assert stored(memory) == []


def test_half_a_call_of_a_skill_never_reaches_the_client(client, upstream, memory):
    code = "def look():\n    return see()"
    make_live(memory, Skill(name="look", description="Looks.", code=code, tools=("see",)))
    calling = events(assistant_message(calls=[Call("look", {}, "c")]))
    upstream.script, chunks = [partial(stream, parts=calling[:3])], []
    tools = [{"type": "function", "function": {"name": "see"}}]
    create = partial(client.chat.completions.create, model="m", tools=tools, stream=True)
    with pytest.raises(openai.APIError, match="ended before"):
        chunks += create(messages=[{"role": "user", "content": "Look"}])
    assert (len(upstream.requests[0]["tools"]), "look" in str(chunks)) == (2, False)


def test_a_reply_that_was_cut_is_not_recorded_as_whole(client, upstream, memory, streams):
    upstream.script = [ending("error"), ending("length")]
    replies = [ask(client, "Hi", streams) for _ in range(2)]
    assert [reply.choices[0].finish_reason for reply in replies] == ["error", "length"]
    (episode,) = stored(memory)
    assert (episode.messages[-1]["content"], is_taught(episode.messages[-1])) == ("Half", False)


async def endless(request):
    response = await stream(request, [])
    while True:
        await response.write(events(said("x"))[1] * 100)
        await asyncio.sleep(0)


def test_a_response_without_end_is_stopped(client, upstream, memory, monkeypatch):
    async def whole(request):
        return web.json_response(completion(said("x" * 2 * limits.MB)))

    monkeypatch.setattr(limits, "RESPONSE", limits.MB // 16)
    upstream.script = [endless, whole, endless]
    for streams in (True, False):
        with pytest.raises(openai.APIError, match="sent more than"):
            ask(client, "Hi", streams)
    with pytest.raises(ModelError, match="sent more than"):
        model(upstream).complete(Prompt([said("Hi")]))
    assert stored(memory) == []
