"""Odd values in each place of a record, and records of odd shapes."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart.experience.episode import Episode
from byheart.experience.messages import is_taught, steps_of
from byheart.formats.exports import to_line
from byheart.formats.imports import import_log
from byheart.formats.logs import Log
from byheart.formats.records import records
from byheart.formats.shapes import DECODER
from tests.formats.samples import MESSAGES, TOOLS
from tests.formats.test_logs import places

ODD = [
    None,
    True,
    -1,
    10**30,
    1e308,
    float("inf"),
    "",
    "\ud800",
    "\0",
    "x" * 600,
    [[]],
    {"\ud800": 1},
]


def test_no_value_in_an_export_stops_the_import_or_spoils_the_next_export(memory, tmp_path):
    episode = Episode(MESSAGES[1:4], TOOLS, True, version=1, metrics={"f1": 1}, states=[{"a": 1}])
    record, lines = json.loads(to_line(episode)), []
    for holder, key in list(places(record)):
        for value in ODD:
            record["byheart"]["id"] = str(len(lines))
            old, holder[key] = holder[key], copy.deepcopy(value)
            lines.append(json.dumps(record).replace("Infinity", "1e999"))
            holder[key] = old
    (tmp_path / "log").write_text("\n".join(lines))
    imported = import_log(memory.store, Log(tmp_path / "log"), print)
    assert imported.error is None
    assert imported.added + imported.already + imported.skipped == len(lines)
    assert min(imported.added, imported.skipped) > 100
    for stored in memory.store.episodes.all():
        json.loads(to_line(stored), parse_constant=pytest.fail)


PIECES = [
    "1",
    "-0",
    "1.10",
    "1e400",
    "9" * 30,
    "NaN",
    '"é"',
    r'"\ud83d"',
    r'"\u0000"',
    "null",
    "01",
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, *'[]{},:"\t', '"a":']), max_size=4).map("".join))
def test_the_quick_parser_agrees_with_pythons(tmp_path_factory, inside):
    path, line = tmp_path_factory.getbasetemp() / "line", f'{{"a": 0, "a": [{inside}]}}\n'
    path.write_text(line, encoding="utf-8")
    with path.open("rb") as file:
        values = [record.value for record in records(file)]
    wanted = None
    with suppress(ValueError):
        wanted = DECODER.decode(line)
    assert (
        repr(values) == repr([wanted]) if wanted else any(isinstance(v, Exception) for v in values)
    )


@pytest.mark.parametrize("named", [{"name": "other"}, {"tool_call_id": "same"}])
def test_many_calls_at_once_are_paired_in_order(read, named):
    """Searching those that wait for each result would take minutes."""
    calls = [{"id": "same", "name": "f", "arguments": {"n": n}} for n in range(20_000)]
    results = [{"role": "tool", "content": str(n), **named} for n in range(len(calls))]
    (episode,), _ = read([{"messages": [{"role": "assistant", "tool_calls": calls}, *results]}])
    assert all(step.result == str(step.call.arguments["n"]) for step in steps_of(episode.messages))


def test_a_reply_that_is_not_to_be_taught_stays_so_in_any_format(read):
    messages = [MESSAGES[1], MESSAGES[-1] | {"weight": 0}, MESSAGES[-1]]
    turns = [{"from": m["role"], "value": "x", "weight": m.get("weight", 1)} for m in messages]
    logs = [
        {"messages": messages},
        {"messages": messages, "system": "Hi"},
        {"conversations": turns},
    ]
    taught = [list(map(is_taught, episode.messages[-2:])) for episode in read(logs)[0]]
    assert taught == [[False, True]] * 3
