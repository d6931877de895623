import ast
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart.experience.messages import Call
from byheart.models.calls import parse_call

plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
text = st.text(max_size=8) | st.text("'\"\\=(), a\n", max_size=8)
values = st.recursive(plain | text, lambda v: st.lists(v) | st.dictionaries(text, v), max_leaves=4)
names = st.sampled_from(["id", "from", "max-age", "true", "名字", "$top", "a.b"])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(names, values, max_size=3))
def test_a_written_call_reads_back(arguments):
    call = Call("shop.find-it", arguments)
    assert parse_call(str(call)) == call


def test_json_values_are_taken():
    assert parse_call('f(a = true, b={"c": null})') == Call("f", {"a": True, "b": {"c": None}})


@pytest.mark.filterwarnings("error")
def test_odd_escapes_give_text_that_can_be_stored():
    assert parse_call(r"f(a='\d \ud83d')") == Call("f", {"a": "\\d ?"})


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"{}[](),='\"\\#:+", "a=", "1", "1j", "9" * 400, "\\ud83d"])))
def test_any_text_is_a_call_with_arguments_or_none(pieces):
    call = parse_call(f"f({''.join(pieces)})")
    assert call is None or parse_call(str(call).encode().decode()) in (call, None)


@pytest.mark.parametrize(
    "text",
    [
        "f(7)",
        "f(a=g())",
        "f(a=1",
        "f(a=1e999)",
        "f(a=b'x')",
        "f",
        "f(a=1}, {b=2)",
        f"f(a={10**400}+1j)",
    ],
    ids=lambda text: text[:16],
)
def test_anything_else_is_no_call(text):
    assert parse_call(text) is None


def test_threads_that_read_calls_leave_the_program_s_warnings_as_they_were(monkeypatch):
    def slowly(text, read=ast.literal_eval):
        time.sleep((value := read(text))["pause"])
        return value

    monkeypatch.setattr(ast, "literal_eval", slowly)
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(parse_call, ["f(pause=0.05)", "f(pause=0.1)"]))
    assert warnings.filters == before
