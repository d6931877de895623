from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from byheart.experience.messages import Call
from byheart.models.local.grammar import json_grammar, tools_grammar
from tests.models.samples import FIND, tool
from tests.models.tiny import tiny_model


class Item(BaseModel):
    name: str
    parts: list[Item] = []


class Order(BaseModel):
    size: Literal["s", "m", 3]
    count: Annotated[int, Field(ge=1, le=9)] = 1
    note: str | None = None
    items: list[Item] = []
    prices: dict[str, float] = {}
    gift: bool = False
    more: Any = None


ORDER = {"type": "function", "function": {"name": "order", "parameters": Order.model_json_schema()}}
BARE = {"type": "function", "function": {"name": "shop.close-up"}}
LISTED = tool(
    "mark",
    done={"type": ["boolean", "null"]},
    ids={"type": "array", "items": {"type": "string"}, "minItems": 1},
    day={"type": "string", "format": "date"},
)


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    from byheart.models.local.network import load

    return load(tiny_model(tmp_path_factory.mktemp("model")))[1]


@pytest.fixture(scope="module")
def allows(chat):
    return checker(chat, tools_grammar([FIND, ORDER, BARE, LISTED]))


def checker(chat, grammar):
    from llguidance import LLMatcher

    start = LLMatcher(chat.vocabulary, grammar, log_level=0)
    assert not start.is_error(), start.get_error()

    def allowed(text):
        matcher = start.deep_copy()
        return matcher.consume_tokens(chat.encode(text)) and matcher.is_accepting()

    return allowed


def test_json_has_only_the_fields_that_its_schema_names(chat):
    allows = checker(chat, json_grammar(Order.model_json_schema()))
    assert allows('{"size": "s", "items": [{"name": "a"}], "prices": {"any": 1.5}}')
    assert not allows('{"size": "s", "title": "Order"}')
    assert not allows('{"size": "s", "items": [{"name": "a", "title": "Item"}]}')


text = st.text(st.characters(exclude_categories=["Cs"]), max_size=6)
optional = {
    "count": st.integers(1, 9),
    "note": st.none() | text,
    "items": st.lists(st.fixed_dictionaries({"name": text}), max_size=2),
    "prices": st.dictionaries(text, st.floats(-1e30, 1e30), max_size=2),
    "gift": st.booleans(),
    "more": st.lists(st.none() | st.integers(-99, 99) | text, max_size=2),
}


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.fixed_dictionaries({"size": st.sampled_from(["s", "m", 3])}, optional=optional))
def test_every_valid_call_can_be_written_as_training_writes_it(allows, arguments):
    assert allows(str(Call("order", arguments)))


@pytest.mark.parametrize(
    "text",
    [
        "shop.close-up()",
        "I will find(it).",
        "finding it",
        "mark(done=True)",
        "mark(done=None, ids=['a', 'b'])",
        'mark(day="2020-01-31")',
    ],
)
def test_what_is_allowed(allows, text):
    assert allows(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "find()",
        "find(id='7')",
        "find(id=7, x=1)",
        "find(id=7) and so on",
        "order(size='l')",
        "order(count=10, size='s')",
        "mark(ids=[])",
        'mark(day="soon")',
    ],
)
def test_what_is_not(allows, text):
    assert not allows(text)
