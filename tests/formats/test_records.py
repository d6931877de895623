import gzip
import json
import lzma
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart import limits
from byheart.errors import BadInput
from byheart.formats import records
from byheart.formats.logs import Log

TEXTS = ["plain", "订单 مرحبا 🙂", 'line\u2028break\x85 "]}, {\n']
RECORDS = [{"messages": [{"role": "user", "content": text}], "success": False} for text in TEXTS]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
LAYOUTS = [
    "\n".join(LINES),
    "\n\n  \n".join(LINES) + "\n\n",
    json.dumps(RECORDS),
    json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "\n".join(json.dumps(record, indent="\t") for record in RECORDS),
    "\n".join(json.dumps(record["messages"]) for record in RECORDS),
    "\n\ufeff".join(LINES),  # Files with a BOM each, put end to end.
]


def requests(episodes):
    return [episode.request for episode in episodes]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
    st.sampled_from([bytes, gzip.compress, lambda data: lzma.compress(data, preset=0)]),
    st.sampled_from([1, 3, 1 << 16]),
)
def test_however_it_was_saved_a_log_reads_the_same(read, text, newline, encoding, pack, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_CHUNK", chunk)
        episodes, faults = read(pack(text.replace("\n", newline).encode(encoding)))
    assert (requests(episodes), faults) == (TEXTS, [])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"messages": [', "cut short"),
        (b'{"messages": [{"role": "us', "cut short"),
        (b"{", "not valid JSON"),
        (b"[INFO] started", "not valid JSON"),
        (b"2026-01-02 10:00:00 started", "not valid JSON"),
        (b'"GET /" 200 OK', "not valid JSON"),
        (b"{'messages': []}", "at character 2"),
        (b'{"messages": [{"role": "user", "content": "caf\xe9"}]}', "UTF-8"),
        (b'{"a":' * 1_000_000, "nested"),
        (b'{"messages": [{"role": "user", "x": %b}]}' % (b"[" * 5000 + b"]" * 5000), "nested"),
        (b'{"messages": [{"role": "user", "x": %b}]}' % (b"[" * 200 + b"]" * 200), "nested"),
        (b'{"a": %b}' % (b"1" * 5000), "digits"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_line_costs_only_itself(read, bad, cause):
    episodes, (fault,) = read(b"\n".join([LINES[0].encode(), b"", bad, LINES[1].encode()]))
    assert (requests(episodes), fault.line) == (TEXTS[:2], 3)
    assert cause in fault.reason


def test_a_bad_item_of_a_pretty_array_costs_only_itself(read):
    episodes, (fault,) = read(json.dumps(RECORDS, indent=2).replace('"plain"', "plain"))
    assert (requests(episodes), fault.line) == (TEXTS[1:], 2)
    assert "on line 6" in fault.reason


def test_what_precedes_the_cut_in_a_file_is_taken(read):
    episodes, (fault,) = read(json.dumps(RECORDS)[:-1])
    assert (len(episodes), "never closed" in fault.reason) == (3, True)
    episodes, (fault,) = read(json.dumps(RECORDS)[:-30])
    assert (len(episodes), "rest of the line" in fault.reason) == (2, True)
    episodes, faults = read(gzip.compress(f"{LINES[0]}\n".encode() * 1000)[:-20])
    assert (len(episodes) > 500, "damaged" in faults[-1].reason) == (True, True)


def test_a_record_may_be_only_so_long(read, monkeypatch):
    monkeypatch.setattr(limits, "RECORD", 1 << 20)
    episodes, (fault,) = read(LINES[0].replace("plain", "x" * (5 << 20)) + "\n" + LINES[1])
    assert (requests(episodes), "characters long" in fault.reason) == ([TEXTS[1]], True)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from([b"", b"[", b"\x1f\x8b", b"\xfd7zXZ\0", b"\xff\xfe"]), st.binary())
def test_a_file_without_episodes_is_an_error(read, start, rest):
    with pytest.raises(BadInput, match="log"):
        read(start + rest)


def test_a_missing_file_and_a_folder_are_errors(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(BadInput, match="Cannot read"):
            list(Log(path))


def test_an_array_on_one_line_is_streamed(tmp_path):
    path = tmp_path / "log.json"
    path.write_text(json.dumps([[{"role": "user", "content": "x" * 20_000}]] * 1000))
    tracemalloc.start()
    count = sum(1 for _ in Log(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < path.stat().st_size / 3) == (1000, True)
