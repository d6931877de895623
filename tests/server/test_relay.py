"""What passes through, in the proxy and the wrapper alike."""

import asyncio
import json
import re
import threading
import time

import openai
import pytest
from aiohttp import web

from byheart.agent.hints import hinted
from byheart.experience.episode import Usage
from byheart.experience.messages import Call, assistant_message, calls_of
from byheart.gate.versions import Lesson
from byheart.server import recorder
from tests.server.parts import (
    KEY,
    ask,
    completion,
    events,
    make_live,
    on_disk,
    refusing,
    said,
    stored,
    stream,
    user,
)

LESSON = Lesson(text="Check the date first.")


def test_unknown_fields_pass_both_ways_and_no_key_is_stored(client, upstream, memory, streams):
    make_live(memory, LESSON)
    upstream.script = [said("Voilà, 好的")]
    messages = [{"role": "system", "content": "Be brief.", "tag": 1}, user("Hi") | {"tag": 2}]
    reply = ask(client, messages, streams, extra_body={"top_k": 3}, extra_headers={"X-Own": "a"})
    assert (reply.choices[0].message.content, reply.novel) == ("Voilà, 好的", {"kept": True})
    (sent,) = upstream.requests
    assert (sent["top_k"], [m["tag"] for m in sent["messages"]]) == (3, [1, 2])
    assert sent["messages"][0]["content"].startswith("Be brief.\n\n")
    assert LESSON.text in sent["messages"][0]["content"]
    assert upstream.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert upstream.headers[0]["X-Own"] == "a"
    (episode,) = stored(memory)
    assert episode.messages == [*messages, said("Voilà, 好的")]
    assert (episode.usage, episode.version, episode.success) == (Usage(1, 10, 2), 1, None)
    assert KEY.encode() not in on_disk(memory)


def test_calls_are_recorded(client, upstream, memory, streams):
    calls = [Call("find", {"q": "é"}, "a"), Call("find", {"q": 2}, "b")]
    upstream.script = [assistant_message("Looking.", calls)]
    tools = [{"type": "function", "function": {"name": "find"}}]
    ask(client, "Find it", streams, tools=tools)
    (episode,) = stored(memory)
    assert (calls_of(episode.messages[-1]), episode.tools) == (calls, tools)


@pytest.mark.parametrize("index", [b', "index": 0}]', b"}]"])
def test_streamed_calls_with_one_index_or_none_stay_apart(client, upstream, memory, index):
    calls = [Call("find", {"q": 1}, "a"), Call("find", {"q": 2}, "b")]
    parts = [re.sub(rb', "index": \d}]', index, e) for e in events(assistant_message("", calls))]
    upstream.script = [lambda request: stream(request, parts)]
    list(client.chat.completions.create(model="m", messages=[user("Hi")], stream=True))
    assert calls_of(stored(memory)[0].messages[-1]) == calls


def test_hints_stand_where_the_gate_puts_them(client, upstream, memory):
    make_live(memory, LESSON)
    part = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    first, last = {"role": "system", "content": "Hi."}, {"role": "developer", "content": [part]}
    ask(client, [first, last, user("Hi")])
    hints = memory.recall("Hi")
    served = [first, last | {"content": [part, {"type": "text", "text": hints.text}]}, user("Hi")]
    assert upstream.requests[0]["messages"] == served == hinted([first, last, user("Hi")], hints)


def test_a_stream_passes_as_it_comes_and_byte_for_byte(client, upstream, memory):
    first, *rest = [e.replace(b"\n", b"\r\n") for e in [b": ping\n\n", *events(said("好的"))]]
    heard, rest = threading.Event(), b"".join(rest)
    parts = [first, heard, *(rest[at : at + 7] for at in range(0, len(rest), 7))]
    upstream.script = [lambda request: stream(request, parts)]
    create = client.chat.completions.with_streaming_response.create
    with create(model="m", messages=[user("Hi")], stream=True) as response:
        chunks = response.iter_bytes()
        assert next(chunks) == first
        heard.set()
        assert b"".join(chunks) == rest
    assert stored(memory)[0].messages[-1] == said("好的")


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_an_upstream_error_passes_and_records_nothing(client, upstream, memory, streams, status):
    upstream.script = [refusing(status, "Not now")]
    with pytest.raises(openai.APIStatusError, match="Not now") as raised:
        ask(client, "Hi", streams)
    assert (raised.value.status_code, raised.value.code) == (status, "its_own")
    assert raised.value.response.headers["Retry-After"] == "7"
    assert (len(upstream.requests), stored(memory)) == (1, [])


def test_an_error_within_a_stream_passes_and_records_nothing(client, upstream, memory):
    parts = [*events(said("Hi"))[:2], b'data: {"error": {"message": "Overloaded"}}\n\n']
    upstream.script = [lambda request: stream(request, parts)]
    with pytest.raises(openai.APIError, match="Overloaded"):
        ask(client, "Hi", streams=True)
    assert stored(memory) == []


def test_a_stream_that_breaks_does_not_look_whole(client, upstream, memory):
    async def breaking(request):
        response = await stream(request, events(said("Hello"))[:3])
        request.transport.close()
        return response

    upstream.script = [breaking]
    with pytest.raises(openai.APIConnectionError):
        ask(client, "Hi", streams=True)
    assert stored(memory) == []


def test_a_request_that_the_hints_spoil_is_sent_again_without(client, upstream, memory, streams):
    make_live(memory, LESSON)
    upstream.script = [refusing(400, "Context too long")]
    assert ask(client, "Hi", streams).choices[0].message.content == "Done."
    assert [len(request["messages"]) for request in upstream.requests] == [2, 1]


def test_a_broken_store_stops_no_request(client, upstream, memory, streams, caplog, monkeypatch):
    monkeypatch.setattr(recorder, "OUTAGE", 0)
    memory.store.db.rows("DROP TABLE aliases")
    assert ask(client, "Hi", streams, user="a").choices[0].message.content == "Done."
    assert stored(memory) == []
    assert "not recorded" in caplog.text
    memory.store.db.rows("DROP TABLE events")
    assert ask(client, "Hi", streams, user="a").choices[0].message.content == "Done."
    assert "went through as it was" in caplog.text


def test_turns_outlast_a_store_that_fails_for_a_while(client, memory, caplog, monkeypatch):
    monkeypatch.setattr(recorder, "PAUSE", 0.01)
    memory.store.db.rows("ALTER TABLE aliases RENAME TO away")
    for text in ("One", "Two"):
        assert ask(client, text).choices[0].message.content == "Done."
    while "wait to be recorded" not in caplog.text:
        time.sleep(0.01)
    memory.store.db.rows("ALTER TABLE away RENAME TO aliases")
    assert [episode.request for episode in stored(memory)] == ["One", "Two"]


def test_a_request_too_deep_to_store_goes_through(client, upstream, memory, caplog):
    deep = json.loads("[" * 100 + "]" * 100)
    assert ask(client, [user("Hi") | {"more": deep}]).choices[0].message.content == "Done."
    assert (stored(memory), "nested more than 100" in caplog.text) == ([], True)


def test_a_request_that_byheart_cannot_read_goes_through(client, upstream, memory):
    messages = [{"role": "oracle", "content": 5}]
    assert ask(client, messages).choices[0].message.content == "Done."
    assert (upstream.requests[0]["messages"], stored(memory)) == (messages, [])


def test_a_compressed_reply_is_read(client, upstream, memory):
    async def compressed(request):
        response = web.json_response(completion(said("Packed")))
        response.enable_compression(web.ContentCoding.gzip)
        return response

    upstream.script = [compressed]
    assert ask(client, "Hi").choices[0].message.content == "Packed"
    assert stored(memory)[0].messages[-1] == said("Packed")


def test_a_client_that_hangs_up_stops_the_upstream(client, upstream, memory):
    stopped = threading.Event()

    async def endless(request):
        try:
            await stream(request, events(said("Hello"))[:2])
            await asyncio.Event().wait()
        finally:
            stopped.set()

    upstream.script = [endless]
    with client.chat.completions.create(model="m", messages=[user("Hi")], stream=True) as chunks:
        next(chunks)
    assert stopped.wait(30)
    assert stored(memory) == []


def test_other_paths_and_headers_pass(client, upstream, memory):
    assert client.models.list(extra_query={"a": "b/c"}).asked == "GET /v1/models?a=b%2Fc"
    assert client.files.create(file=b"\xff" * 99_999, purpose="batch").asked == "POST /v1/files"
    assert b"\xff" * 99_999 in upstream.bodies[-1]
    assert stored(memory) == []
    assert ask(client, "Hi")._request_id == "req_7"
