from collections import Counter

from byheart.experience.messages import Call, assistant_message, is_taught, text_of, tool_message
from byheart.weights.examples import with_examples

SYSTEM = {"role": "system", "content": "Be brief."}


def exchange(request, reply):
    return [SYSTEM, {"role": "user", "content": request}, assistant_message(reply)]


def test_a_fifth_follow_their_nearest_examples_and_none_is_left_out():
    given = [exchange(f"land{n // 2} region{n // 4} q{n}", str(n)) for n in range(100)]
    made = with_examples(given, 3, seed=0)
    joined = [[int(text_of(m)) for m in talk[2::2]] for talk in made if len(talk) > 3]
    assert len(joined) == 20
    for *others, nearest, own in joined:
        assert nearest == own ^ 1 and {n // 4 for n in others} == {own // 4} and len(others) == 2
    assert all(talk[0] == SYSTEM and SYSTEM not in talk[1:] for talk in made)
    alone = {int(text_of(talk[2])) for talk in made if len(talk) == 3}
    assert alone == set(range(100)) - {n for numbers in joined for n in numbers}
    assert made == with_examples(given, 3, seed=0)


def test_episodes_with_calls_stay_as_they_are_and_so_do_all_where_none_is_shown():
    call = Call("look", {}, "1")
    steps = [assistant_message(calls=[call]), tool_message(call, "x"), assistant_message("x")]
    calling = [[{"role": "user", "content": f"look {n}"}, *steps] for n in range(20)]
    assert with_examples(calling, 3, 0) == calling
    plain = [exchange(f"say {n}", "x") for n in range(20)]
    assert with_examples(plain, 0, 0) == plain


def test_no_reply_is_taught_under_other_instructions_or_over_and_over():
    given = [
        [{"role": "system", "content": tongue}, *exchange(f"Order {n}", f"{tongue} {n}")[1:]]
        for n in range(100)
        for tongue in ("French", "German")
    ]
    made = with_examples(given, 3, 0)
    assert all(text_of(m).startswith(text_of(talk[0])) for talk in made for m in talk[2::2])
    taught = Counter(text_of(m) for talk in made for m in talk[2::2] if is_taught(m))
    assert len(taught) == 200 and max(taught.values()) == 3


def test_long_exchanges_are_not_joined():
    given = [exchange("word " * 200, str(n)) for n in range(20)]
    assert with_examples(given, 3, 0) == given
