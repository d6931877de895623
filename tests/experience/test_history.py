from byheart.experience.history import as_prompted, shortened
from byheart.experience.messages import UNTAUGHT, Call, assistant_message, is_taught, tool_message


def steps(*places):
    calls = [Call("go", {"to": place}, f"call {place}") for place in places]
    return [m for c in calls for m in (assistant_message("", [c]), tool_message(c, f"In {c.id}."))]


TALK = [{"role": "user", "content": "Find it."}, *steps("a", "b", "c")]


def test_earlier_steps_shrink_to_their_calls():
    assert shortened(TALK, None) is TALK
    assert shortened(TALK, 1)[1:] == [
        {"role": "user", "content": "Find it.\ngo a\ngo b\ngo c\nIn call c."}
    ]
    assert "go b\nIn call b.\ngo c" in shortened(TALK, 2)[1]["content"]
    assert TALK[0]["content"] == "Find it."


def test_what_people_said_is_all_kept():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    system, asked = {"role": "system", "content": "Help."}, assistant_message("Which?")
    talk = [system, *TALK, asked, {"role": "user", "content": [image]}, *steps("d")]
    assert shortened(talk, 1) == [
        system,
        {"role": "user", "content": "Find it.\ngo a\ngo b\ngo c"},
        asked,
        {"role": "user", "content": [image, {"type": "text", "text": "go d\nIn call d."}]},
    ]


def test_each_turn_is_taught_once_after_the_prompt_that_it_would_get():
    talk = [*TALK, assistant_message("Found."), {"role": "user", "content": "Again"}, *steps("d")]
    talk[3] = talk[3] | UNTAUGHT
    taught = list(as_prompted(talk, 1))
    assert [t[-1] for t in taught] == [talk[1], talk[5], talk[7], talk[9]]
    assert taught[1][:-1] == shortened(talk[:5], 1)
    assert all(sum(m["role"] == "assistant" and is_taught(m) for m in t) == 1 for t in taught)


def test_the_list_of_calls_is_bounded():
    def lines(*places):
        return shortened([TALK[0], *steps(*places)], 1)[1]["content"].split("\n")[1:-1]

    assert lines(*"a" * 20) == lines(*"a" * 21) == ["go a"] * 6
    for count in (99, 100, 149, 150, 999):
        listed = lines(*range(count))
        assert 50 <= len(listed) < 100 and listed[-1] == f"go {count - 1}"
