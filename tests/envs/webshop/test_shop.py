import pytest

from byheart.envs.base import Observable, Stateful
from byheart.envs.webshop.search import words_of
from byheart.envs.webshop.shop import click
from byheart.errors import ToolError
from byheart.experience.messages import Call
from tests.envs.webshop.samples import attempt_at


def search(attempt, query):
    return attempt.call(Call("search", {"query": query}))


def clicks(attempt, *labels):
    return [attempt.call(click(label)) for label in labels][-1]


def labels(attempt):
    return [call.arguments["label"] for call in attempt.legal()]


def test_a_purchase_page_by_page(env):
    attempt = attempt_at(env)
    world = env.start(attempt.task)
    assert isinstance(world, Observable) and not isinstance(world, Stateful)
    assert labels(attempt) == []
    assert search(attempt, "Steel lids") == "1 Steel Travel Mug with Lid and Handl… $12.00+"
    assert labels(attempt) == ["Back to Search", "1"]
    assert clicks(attempt, "1").endswith("$12.00 to $18.00\nTo choose: color, size")
    assert labels(attempt) == [
        *("Back to Search", "Prev", "small", "large", "black", "red | white", "navyblue"),
        *("Description", "Features", "Reviews", "Buy Now"),
    ]
    assert clicks(attempt, "navyblue", " BLACK") == "Chosen: black\nTo choose: size"
    assert clicks(attempt, "Features") == "Keeps tea warm.\nDishwasher safe."
    assert labels(attempt) == ["Back to Search", "Prev"]
    assert clicks(attempt, "Prev", "large") == "Chosen: black, large\nTo choose: nothing"
    assert not attempt.over and attempt.outcome.score == 0
    clicks(attempt, "buy now")
    assert attempt.over and attempt.outcome.metrics == {"success": 1, "score": 1}


def test_results_turn_by_page_and_leave_out_what_was_opened(env):
    attempt = attempt_at(env)
    search(attempt, "cups")
    assert labels(attempt) == ["Back to Search", "Next", "1", "2", "3", "4", "5"]
    assert clicks(attempt, "Next", "Next", "11", "Prev") == "12 Paper Cup 11 $15.00"
    assert labels(attempt) == ["Back to Search", "Prev", "11", "12"]
    assert clicks(attempt, "Back to Search") == "Search page"
    assert search(attempt, "the zebra") == "No results."


def test_leaving_an_item_forgets_its_options(env):
    attempt = attempt_at(env)
    search(attempt, "steel")
    assert clicks(attempt, "1", "black", "Prev", "1").endswith("To choose: color, size")


@pytest.mark.parametrize("call", [click("Buy Now"), click("6"), Call("search", {"query": " "})])
def test_a_wrong_call_changes_nothing(env, call):
    attempt = attempt_at(env)
    page, legal = search(attempt, "cups"), attempt.legal()
    with pytest.raises(ToolError):
        attempt.call(call)
    assert attempt.messages[-1]["content"].endswith(page) and attempt.legal() == legal


def test_pages_and_legal_calls_do_not_depend_on_the_goal(env):
    one, other = attempt_at(env), attempt_at(env, "desk lamps")
    for call in [Call("search", {"query": "mug lid"}), *map(click, ["1", "small", "Prev", "2"])]:
        assert one.call(call) == other.call(call) and one.legal() == other.legal()


def test_only_the_first_bullet_point_is_searched(env):
    assert search(attempt_at(env), "dishwasher") == "No results."
    assert search(attempt_at(env), "warm").startswith("1 Steel")


def test_words_break_as_in_lucene():
    assert words_of("The Women's 10.5 X-Large, U.S.A") == ["women", "10.5", "x", "large", "u.s.a"]


@pytest.mark.parametrize(
    ("goal", "query", "options", "score"),
    [
        ("black, and size: large", "steel", ["black", "small"], 3 / 4),
        ("black, and size: large", "steel", [], 2 / 4),
        # Upstream cuts a chosen value down to its colour, and a wanted one never.
        ("red | white, and size: large", "steel", ["red | white", "large"], 1),
        ("navyblue, and size: large", "steel", ["navyblue", "large"], 3 / 4),
        # The attribute stands in a bullet point.
        ("black, and size: large", "double", [], 2 / 4),
        ("black, and size: large", "gilded", ["black"], 1 / 4),
        ("black, and size: large", "cup", [], 0),
    ],
)
def test_the_reward(env, goal, query, options, score):
    attempt = attempt_at(env, goal)
    search(attempt, query)
    clicks(attempt, "1", *options, "Buy Now")
    assert attempt.outcome.metrics == {"success": score == 1, "score": score}
