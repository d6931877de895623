from dataclasses import replace
from random import Random

import pytest

from byheart import Call
from byheart.agent.hints import BUDGET, fitted, hinted
from byheart.agent.turns import size
from byheart.experience.episode import Episode
from byheart.experience.messages import (
    EXAMPLE,
    assistant_message,
    calls_of,
    estimate_tokens,
    text_of,
    tool_message,
)
from byheart.gate.versions import Lesson

ASKED = {"role": "user", "content": "Tidy the attic."}


def episode(room, steps, result="A dusty box of old letters." * 4, success=True):
    messages = [{"role": "user", "content": f"Tidy the {room}."}]
    for step in range(steps):
        call = Call("open", {"box": step}, f"{room}_{step}")
        messages += [assistant_message(calls=[call]), tool_message(call, result)]
    return Episode([*messages, assistant_message("Done.")], success=success)


def shown(*episodes):
    *examples, asked = hinted([ASKED], fitted([], [], episodes, BUDGET), as_turns=True)
    assert asked == ASKED
    return [{key: value for key, value in m.items() if key != EXAMPLE} for m in examples]


@pytest.mark.parametrize(("steps", "count"), [(2, 3), (18, 2), (30, 1)])
def test_as_many_whole_examples_as_fit_are_turns_with_the_nearest_last(steps, count):
    nearest_first = [episode(room, steps) for room in ("loft", "cellar", "shed")]
    wanted = [turn for one in reversed(nearest_first[:count]) for turn in one.messages]
    assert shown(*nearest_first) == wanted


def test_one_that_is_too_long_gives_way_to_one_that_fits():
    short = episode("shed", 2)
    assert shown(episode("loft", 200), short) == short.messages


def test_where_none_fits_the_nearest_is_begun():
    nearest = episode("loft", 200)
    turns = shown(nearest, episode("shed", 200))
    assert len(turns) > 50 and turns == nearest.messages[: len(turns)]
    assert turns[-1]["role"] == "tool"


def test_a_failure_is_described_and_never_imitated():
    [system] = shown(episode("loft", 2, success=False))
    assert system["role"] == "system" and "(failed)" in system["content"]


def test_a_correction_is_kept_beside_the_turns():
    wrong, right = episode("loft", 2, success=False), episode("shed", 2)
    system, *turns = shown(replace(wrong, correction="Ask before opening."), right)
    assert "Ask before opening." in system["content"] and "shed" not in system["content"]
    assert turns == right.messages


@pytest.mark.parametrize("budget", [120, 200, 300, 700, BUDGET])
@pytest.mark.parametrize("count", [2, 11, 23])
def test_a_correction_is_kept_however_little_room_there_is(budget, count):
    wrong = replace(episode("loft", 0, success=False), correction="Ask before opening.")
    hints = fitted([], [], [wrong, *(episode(n, 0) for n in range(count))], budget)
    *added, _ = hinted([ASKED], hints, as_turns=True)
    assert "Ask before opening." in added[0]["content"] and size(added) <= budget


def test_more_may_be_turns_than_could_be_described():
    episodes = [episode(n, 8, "Empty.") for n in range(24)]
    assert len(fitted([], [], episodes, BUDGET).episodes) < 24
    assert sum(turn["role"] == "user" for turn in shown(*episodes)) == 24


@pytest.mark.parametrize("role", ["system", "user"])
def test_text_in_parts_is_a_turn_like_any_other(role):
    first = {"role": role, "content": [{"type": "text", "text": "Be kind."}]}
    plain = episode("shed", 1).messages
    assert shown(Episode([first, *plain], success=True))[-len(plain) :] == plain


def test_long_replies_have_the_whole_budget():
    said = [{"role": "user", "content": "Why?"}, assistant_message("Because it is so. " * 50)]
    assert shown(*[Episode(said, success=True)] * 3) == said * 3


def test_an_example_never_ends_on_an_open_request():
    first = [{"role": "user", "content": "Hello"}, assistant_message("Hello!")]
    second = [{"role": "user", "content": "Why?"}, assistant_message("Because. " * 2000)]
    assert shown(Episode(first + second, success=True)) == first


def test_lessons_come_out_of_the_same_budget():
    lessons = [Lesson(text=f"Rule {n}: " + "dust it first, " * 12) for n in range(14)]
    system, *turns, _ = hinted([ASKED], fitted(lessons, [], [episode("loft", 200)], BUDGET), True)
    assert "Rule 13" in system["content"] and turns and size([system, *turns]) <= BUDGET


@pytest.mark.parametrize("seed", range(30))
def test_examples_keep_to_the_budget_and_every_call_has_its_result(seed):
    random = Random(seed)
    sizes = [(random.randrange(80), "box " * random.randrange(1, 300)) for _ in range(3)]
    turns = shown(*(episode(f"room {n}", *size) for n, size in enumerate(sizes)))
    calls = [call for turn in turns for call in calls_of(turn)]
    assert [call.id for call in calls] == [t["tool_call_id"] for t in turns if t["role"] == "tool"]
    said = "".join([*map(text_of, turns), *map(str, calls)])
    assert turns and estimate_tokens(said) <= BUDGET
