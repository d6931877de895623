import pytest

from byheart import Agent, Budget
from byheart.agent.tactics import Tactics
from byheart.experience.messages import as_text
from byheart.models.base import Reply
from tests.agent.desk import Script
from tests.agent.test_playing import Hall, door, played

UNREADABLE = Reply(unreadable="it was cut off")
DRAFTS = (door(1), door(2), door(2))


def test_a_chain_of_thought_comes_before_the_call_and_is_not_recorded(memory):
    model = Script("Three is lucky.", door(3))
    (trial,) = played(memory, model, prompting="chain-of-thought")
    thinking, acting = model.prompts
    assert not thinking.tools and "open(door: integer)" in as_text(thinking.messages)
    assert acting.tools and "lucky" in as_text(acting.messages)
    assert "lucky" not in as_text(trial.messages)
    assert trial.usage.model_calls == 2


@pytest.mark.parametrize(
    ("kind", "replies", "opened"),
    [
        ("rank", (*DRAFTS, '{"scores": [9, 2, 3]}'), 1),
        ("rank", (*DRAFTS, '{"scores": [9]}'), 2),
        ("select", (*DRAFTS, '{"best": 1}'), 1),
        ("select", (*DRAFTS, '{"best": 0}'), 2),
        ("select", (*DRAFTS, "Sorry!"), 2),
        ("select", (UNREADABLE, door(1), door(2), '{"best": 1}'), 1),
        ("revise", (*DRAFTS, door(3)), 3),
        ("revise", (*DRAFTS, UNREADABLE), 2),
        ("revise", (door(1), door(1), door(1)), 1),
    ],
)
def test_self_consistency_makes_one_call_of_its_drafts_and_falls_back_on_a_vote(
    memory, kind, replies, opened
):
    hall, model = Hall(), Script(*replies, *["Done."] * 3)
    result = Agent(hall.tools, model, memory, tactics=Tactics(prompting=kind)).run("Open a door.")
    assert (hall.opened, result.answer, model.replies) == ([opened], "Done.", [])


def test_the_drafts_of_each_trial_are_sampled_apart(memory):
    model = Script(*[door(1)] * 6)
    played(memory, model, trials=2, retries="blind", prompting="rank")
    assert len({prompt.seed for prompt in model.prompts}) == 6


def test_no_draft_starts_past_the_budget(memory):
    hall, model = Hall(), Script(*DRAFTS)
    agent = Agent(hall.tools, model, memory, tactics=Tactics(prompting="rank"))
    result = agent.run("Go.", budget=Budget(calls=2))
    assert "budget" in result.stopped
    assert (len(model.prompts), hall.opened) == (2, [])
