from contextlib import suppress
from itertools import islice
from random import Random

import pytest

from byheart.envs.attempt import Attempt
from byheart.envs.webshop.shop import BUY, click
from byheart.errors import BadInput, ToolError
from byheart.experience.messages import Call, steps_of
from tests.envs.webshop.samples import attempt_at


def said(attempt):
    return [value for step in steps_of(attempt.messages) for value in step.call.arguments.values()]


def test_it_leaves_a_hit_that_lacks_the_named_options(env):
    env.teacher(attempt := attempt_at(env))
    query = "double wall travel mugs black large black large black large"
    assert said(attempt) == [query, "1", "Prev", "2", "black", "large", "Buy Now"]
    assert attempt.outcome.score == 1


@pytest.mark.parametrize("words", ["a, and style: a", "a, and style: b", "b, and style: a"])
def test_options_that_share_values_can_be_set_right(env, words):
    attempt = attempt_at(env, words)
    for call in (Call("search", {"query": "lamp"}), click("1"), click("b")):
        attempt.call(call)
    env.teacher(attempt)
    assert attempt.outcome.score == 1


def test_it_refuses_a_test_task(real):
    task = next(real.tasks("test", 0))
    attempt = Attempt(task, real.start(task))
    with pytest.raises(BadInput, match="not a training task"):
        real.teacher(attempt)
    assert attempt.calls == 0


def test_it_searches_with_the_requests_words_and_mostly_wins(real):
    won = 0
    for task in islice(real.tasks("train", 1), 60):
        real.teacher(attempt := Attempt(task, real.start(task)))
        assert all(word in task.request for word in said(attempt)[0].split())
        assert attempt.outcome.done
        won += attempt.outcome.score == 1
    assert won >= 55


def test_it_does_as_well_from_wherever_a_student_stopped(real):
    random = Random(0)
    for task in islice(real.tasks("train", 2), 80):
        real.teacher(fresh := Attempt(task, real.start(task)))
        attempt = Attempt(task, real.start(task))
        for _ in range(random.randint(1, 10)):
            query = random.choice([task.request, "blue", "qqqq", ""])
            calls = [call for call in attempt.legal() if call != click(BUY)]
            with suppress(ToolError):
                attempt.call(random.choice(calls or [Call("search", {"query": query}), click("1")]))
        real.teacher(attempt)
        assert attempt.outcome.done and attempt.outcome.score >= fresh.outcome.score


def test_it_leaves_for_a_lacking_value_only_when_it_comes_to_that_value(real):
    left = 0
    for task in islice(real.tasks("train", 0), 300, 800):
        real.teacher(attempt := Attempt(task, real.start(task)))
        labels, values = said(attempt)[1:], list(task.data.options.values())
        for step, before in zip(steps_of(attempt.messages)[2:], labels, strict=False):
            if step.call == click("Prev") and before in values and not before.isdigit():
                assert before in values[:-1] and "weight" not in attempt.messages[step.turn]
                left += 1
    assert left


def test_both_test_splits_have_the_same_goals(real):
    by_product, by_goal = ([t.id for t in real.tasks(s, 0)] for s in ("test", "test_by_goal"))
    assert by_product != by_goal and sorted(by_product) == sorted(by_goal)
