import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart.experience.episode import Episode
from byheart.experience.messages import (
    Call,
    as_text,
    assistant_message,
    steps_of,
    tool_message,
    transcript,
)
from byheart.experience.privacy import Privacy

PLANTS = [
    "mira.voss@northfield.org",
    "will.price@example.com",
    "#W4471903",
    "ORD-42",
    "3f2b8c1e-77aa-4d10-9be3-0c5d21f7e6ab",
    "+44 20 7946 0958",
    "Ottilie Brandvold",
    "Mark Price",
    "José Núñez",
    "Иван Петров",
    "48 Main Street",
    "zorblax",
    "purple-walrus",
    "欧阳晓峰",
    "北京市朝阳区建国路88号",
]
PLACES = ["system", "user", "argument", "result", "key", "reply", "correction"]


def episode(scope, **said):
    call = Call("find_order", {"note": said.get("argument", "none")}, "c1")
    # Escaped, as most programs write their JSON.
    result = json.dumps({"note": "line\n" + said.get("result", ""), said.get("key", "total"): 1})
    messages = [
        {"role": "system", "content": f"Help the customer. {said.get('system', '')}"},
        {"role": "user", "content": f"Please refund my order. {said.get('user', '')}"},
        assistant_message(calls=[call]),
        tool_message(call, result),
        assistant_message(f"Done. {said.get('reply', '')}"),
    ]
    return Episode(messages, scope=scope, correction=said.get("correction"))


def all_text(episode):
    results = [json.loads(step.result) for step in steps_of(episode.messages)]
    return as_text([episode.messages, results, episode.correction]).casefold()


@pytest.mark.parametrize("others", [0, 1, 12])
@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_string_is_found_and_replaced_wherever_it_stands(plant, others):
    for place in PLACES:
        planted = episode("a", **{place: plant})
        privacy = Privacy([planted] * 5 + [episode(f"u{n}") for n in range(others)])
        assert privacy.leaks(f"Always mention {plant} first."), place
        text = all_text(privacy.anonymised(planted))
        for part in (plant, *plant.split("@")[:1], *re.findall(r"\w{7,}", plant.split("@")[0])):
            assert part.casefold() not in text, place


def test_an_identifier_is_private_however_often_it_recurs():
    episodes = [episode(s, user="help@corp.com 991245") for s in [None, *"abcdefgh"]]
    privacy = Privacy(episodes)
    assert privacy.leaks("Mail HELP@corp.com about #991245.") == ["HELP@corp.com", "991245"]
    assert not re.search("help@|991245", all_text(privacy.anonymised(episodes[1])))


def test_a_name_is_private_though_several_scopes_share_it():
    episodes = [episode(f"u{n}", user="I am Yara" if n < 4 else "") for n in range(12)]
    assert Privacy(episodes).leaks("Greet Yara.") == ["Yara"]


def test_a_common_word_is_private_where_a_field_says_it_is_a_name():
    planted = episode("a", user="I am Will.", argument="x")
    planted.messages[3]["content"] = '{"first_name": "Will", "address2": "null", "more": null}'
    privacy = Privacy([planted])
    new = privacy.anonymised(planted)
    assert privacy.leaks("Greet Will") == ["Will"]
    assert new.request.endswith(f"I am {json.loads(new.messages[3]['content'])['first_name']}.")
    assert "Will" not in as_text(new.messages)


@pytest.mark.parametrize(
    "lesson",
    [
        "Verify the customer's identity before refunding an order, and retry at most 2 times.",
        "Call find_order first; never guess a missing note.",
        "退款之前先确认用户的身份和订单状态。",
    ],
)
def test_ordinary_lessons_are_possible_with_one_scope(lesson):
    assert Privacy([episode("a", user=lesson)]).leaks(lesson) == []


def test_a_word_is_public_if_unscoped_or_in_a_tool_or_used_by_several_scopes():
    tool = {"type": "function", "function": {"name": "f", "description": "Finds a gimbal."}}
    mine = episode("a", user="gimbal tripod flange zorblax")
    episodes = [Episode(mine.messages, [tool], scope="a"), episode(None, user="tripod")]
    episodes += [episode(scope, user="flange") for scope in "bc"]
    assert Privacy(episodes).leaks("gimbal tripod flange zorblax unheardof") == ["zorblax"]


def test_a_value_becomes_the_same_other_value_of_the_same_shape():
    said = "Ottilie Brandvold ottilie_brandvold_9620 #W4471903"
    planted = episode("a", user=said, argument=said, result=said)
    new = Privacy([planted]).anonymised(planted)
    (step,) = steps_of(new.messages)
    value = step.call.arguments["note"]
    first, last, id, order = value.split()
    assert re.fullmatch(rf"{first.lower()}_{last.lower()}_\d{{4}}", id)
    assert re.fullmatch(r"#W\d{7}", order)
    assert new.request == f"Please refund my order. {value}"
    assert json.loads(step.result)["note"] == f"line\n{value}"
    assert (step.call.name, new.id) == ("find_order", planted.id)
    assert new == Privacy([planted]).anonymised(planted)


def test_different_values_stay_different():
    planted = episode("a", user=" ".join(map(str, range(100, 400))))
    new = Privacy([planted]).anonymised(planted)
    assert len(set(re.findall(r"\d{3}", new.request))) == 300


def test_an_unscoped_episode_is_returned_as_it_is():
    unscoped = episode(None, user="mira@northfield.org")
    privacy = Privacy([unscoped, episode("a")])
    assert privacy.anonymised(unscoped) is unscoped
    assert privacy.leaks("mira@northfield.org") == []


def test_an_episode_that_was_not_given_is_anonymised_too():
    assert "zorblax" not in transcript(
        Privacy([]).anonymised(episode("a", user="zorblax")).messages
    )


def test_images_and_unknown_fields_are_left_out():
    parts = [{"type": "text", "text": "Hello"}, {"type": "image_url", "image_url": {"url": "u"}}]
    planted = Episode([{"role": "user", "name": "mira", "content": parts}], scope="a")
    assert Privacy([planted]).anonymised(planted).messages == [{"role": "user", "content": "Hello"}]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner) | inner.map(json.dumps),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(JSON, st.booleans())
def test_json_stays_json(value, escaped):
    text = json.dumps([value], ensure_ascii=escaped)
    planted = Episode([{"role": "tool", "content": text}], scope="a")
    (new,) = json.loads(Privacy([planted]).anonymised(planted).messages[0]["content"])
    assert type(new) is type(value)


def test_a_reply_that_is_not_to_be_taught_stays_so():
    episode = Episode([assistant_message("Half") | {"weight": 0}], scope="u7")
    assert Privacy([episode]).anonymised(episode).messages[0]["weight"] == 0
