"""Each limit, at the doors that the tests of their own files do not try."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from byheart import Agent, ByheartError, limits
from byheart.cli import main
from byheart.errors import BadInput, UnreadableReply
from byheart.experience.episode import Episode
from byheart.experience.messages import as_value, calls_of
from byheart.formats.logs import Log
from byheart.models.calls import parse_call
from byheart.models.reader import read
from tests.agent.desk import Script, chat


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def holding(value):
    """Messages that lie 3 levels above `value`, with the episode itself."""
    return [{"role": "user", "content": "Hi"}, {"role": "tool", "content": "x", "more": value}]


CIRCLE = []
CIRCLE += [CIRCLE, CIRCLE]
REFUSED = [
    ({"messages": holding(nested(limits.DEPTH - 2))}, "nested more than 100"),
    ({"messages": chat("Hi"), "tools": [{"name": "f", "parameters": nested(150)}]}, "nested"),
    ({"messages": chat("Hi"), "scope": "u" * (limits.NAME + 1)}, "scope may be at most 512"),
    ({"messages": chat("Hi"), "topic": "t" * (limits.NAME + 1)}, "topic may be at most 512"),
    ({"messages": chat("Hi"), "scope": "a\0b"}, "not text"),
    ({"messages": chat("Hi"), "topic": "\ud83d"}, "not text"),
]
TAKEN = {"messages": holding(nested(limits.DEPTH - 3)), "scope": "𠀀" * limits.NAME}


@pytest.mark.parametrize(("fields", "why"), REFUSED)
def test_record_and_import_draw_the_same_line(memory, tmp_path, fields, why):
    with pytest.raises(BadInput, match=why):
        memory.record(**fields)
    memory.record(**TAKEN)
    assert memory.status()["episodes"] == 1
    (tmp_path / "log").write_text(f"{json.dumps(fields)}\n{json.dumps(TAKEN)}\n")
    log = Log(tmp_path / "log")
    assert [episode.messages for episode in log] == [TAKEN["messages"]]
    assert [(fault.line, why in fault.reason) for fault in log.faults] == [(1, True)]


def test_a_value_that_holds_itself_is_refused(memory):
    with pytest.raises(BadInput, match="nested"):
        memory.record([{"role": "tool", "content": CIRCLE}])


def test_a_long_request_is_refused_before_anything_runs(memory):
    request, model = "x" * (limits.REQUEST + 1), Script()
    for door in (memory.recall, Agent(model=model, memory=memory).run):
        with pytest.raises(BadInput, match="a request may be at most 33,554,432"):
            door(request)
    assert not model.prompts


def test_a_long_episode_is_refused_and_costs_a_log_only_itself(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EPISODE", 5000)
    with pytest.raises(BadInput, match="an episode may be at most 5,000"):
        memory.record(chat("x" * 5000))
    # Each call is short, but they make one conversation.
    calls = [
        {"model": "m", "input": "x" * 300, "previous_response_id": n - 1, "id": n, "output": []}
        for n in range(1, 30)
    ]
    records = [{"messages": chat("y" * 5000)}, *calls, {"messages": chat("Hi")}]
    (tmp_path / "log").write_text("\n".join(map(json.dumps, records)))
    log = Log(tmp_path / "log")
    assert "Hi" in [episode.request for episode in log]
    assert [(f.line, "at most 5,000" in f.reason) for f in log.faults] == [(1, True), (30, True)]


def test_mcp_tells_the_model_the_limit(memory):
    mcp = pytest.importorskip("mcp")
    from byheart.server.mcp import server_for

    async def answers():
        async with mcp.Client(server_for(memory)) as client:
            return [await client.call_tool("record", REFUSED[n][0]) for n in (0, 3)]

    for answer, (_, why) in zip(asyncio.run(answers()), (REFUSED[0], REFUSED[3]), strict=True):
        assert answer.is_error and why in answer.content[0].text
    with pytest.raises(ByheartError, match="at most 512"):
        server_for(memory, "u" * 513)


def test_deep_json_inside_a_string_stays_text():
    for depth in (limits.DEPTH, 5000):
        text = '{"a": %s}' % ("[" * depth + "]" * depth)
        (call,) = calls_of({"tool_calls": [{"function": {"name": "f", "arguments": text}}]})
        assert (call.arguments, as_value(text)) == ({"input": text}, text)


def test_a_reply_may_be_only_so_long_and_so_deep():
    class Shape(BaseModel):
        a: list | str

    deep = "[" * limits.DEPTH + "]" * limits.DEPTH
    for value, why in ((f'"{"x" * limits.REPLY}"', "longer than 2,000,000"), (deep, "nested")):
        with pytest.raises(UnreadableReply, match=why):
            read(f'{{"a": {value}}}', Shape)
        assert parse_call(f"f(a={value})") is None
    assert (
        read(f'{{"a": {deep[1:-1]}}}', Shape).a == parse_call(f"f(a={deep[1:-1]})").arguments["a"]
    )


def test_what_an_earlier_version_stored_still_works(memory, capsys):
    old = Episode(holding(nested(300)), scope="u" * 600, topic="t" * 600)
    memory.store.episodes.put([old])
    assert memory.feedback(old.id, True).messages == old.messages
    assert memory.recall("Hi", old.scope).episodes
    assert main(["export", "--home", str(memory.store.folder), "--scope", old.scope]) == 0
    assert json.loads(capsys.readouterr().out)["messages"] == old.messages
    assert memory.forget(old.scope).episodes == 1


def test_the_page_gives_each_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    given = dict(re.findall(r"(?m)^\| `(\w+)` \|[^|]*\| ([\d,]+(?: MB)?)", page))
    numbers = {n: v for n, v in vars(limits).items() if type(v) is int and n != "MB"}
    written = {n: f"{v >> 20} MB" if v % limits.MB == 0 else f"{v:,}" for n, v in numbers.items()}
    assert given == written
