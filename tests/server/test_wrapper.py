import asyncio
import subprocess
import sys
from datetime import timedelta

import openai
import pytest
from pydantic import BaseModel

from byheart import ByheartError, wrap
from tests.server.parts import KEY, ask, said, stored, user


@pytest.fixture
def plain(sdk, upstream):
    return sdk.copy(base_url=upstream.url)


def test_feedback_works_at_once_and_the_given_client_is_untouched(plain, memory, streams):
    reply = ask(wrap(wrap(plain, memory), memory, scope="me"), "Hi", streams)
    assert memory.feedback(reply.id, success=True).scope == "me"
    ask(plain, "Hi", streams)
    assert len(stored(memory)) == 1


def test_an_async_client_recalls_records_and_streams(upstream, memory):
    async def main():
        plain = openai.AsyncOpenAI(api_key=KEY, base_url=upstream.url)
        async with wrap(plain, memory, scope="me") as client:
            reply = await client.chat.completions.create(model="m", messages=[user("Renew atlas")])
            await memory.afeedback(reply.id, correction="PLANTED")
            async with client.chat.completions.stream(
                model="m", messages=[user("Renew")]
            ) as stream:
                reply = await stream.get_final_completion()
            await memory.afeedback(reply.id, True)
            assert (await client.models.list()).asked == "GET /v1/models"
        assert plain.is_closed()

    asyncio.run(main())
    assert "PLANTED" in upstream.prompt
    assert [episode.success for episode in stored(memory)] == [False, True]


def test_the_sdks_own_helpers_work(plain, upstream, memory):
    class Count(BaseModel):
        n: int

    upstream.script = [said('{"n": 3}')]
    client = wrap(plain, memory).with_options(timeout=30)
    reply = client.chat.completions.parse(model="m", messages=[user("Hi")], response_format=Count)
    assert (reply.choices[0].message.parsed, len(stored(memory))) == (Count(n=3), 1)
    raw = client.chat.completions.with_raw_response.create(model="m", messages=[user("Hi")])
    assert isinstance(raw.elapsed, timedelta)


def test_a_stream_left_at_its_last_word_is_recorded(plain, memory):
    create = wrap(plain, memory).chat.completions.create
    with create(model="m", messages=[user("Hi")], stream=True) as stream:
        last = next(chunk for chunk in stream if chunk.choices[0].finish_reason)
    assert memory.feedback(last.id, True).messages[-1] == said("Done.")


def test_wrong_arguments_are_named(plain, memory):
    for arguments, why in [((object(), memory), "OpenAI"), ((plain, ".byheart"), "Memory")]:
        with pytest.raises(ByheartError, match=why):
            wrap(*arguments)


def test_it_needs_no_extra(upstream, memory):
    code = f"""
import sys
sys.modules.update(aiohttp=None, mcp=None, torch=None)
import byheart, openai
client = openai.OpenAI(api_key="k", base_url={upstream.url!r})
client = byheart.wrap(client, byheart.Memory({memory.store.home!r}))
client.chat.completions.create(model="m", messages=[{user("Hi")}])
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(stored(memory)) == 1
