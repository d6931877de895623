import json
import pickle

import pytest

from byheart import Agent, Call, Outcome, Task
from byheart.agent.playing import play, usage_of
from byheart.agent.routes import Player
from byheart.agent.tactics import Tactics
from byheart.errors import BadInput, BudgetSpent
from byheart.experience.episode import Usage
from byheart.experience.messages import as_text
from byheart.gate.versions import Lesson, Version
from byheart.models.base import Budget, Meter, Prompt
from tests.agent.desk import Script

TASK = Task("doors", "Open the right door.")
KNOWN = Version(1, (Lesson(text="Knock on a door first."), Lesson(text="Quote each source.")))


class Hall:
    def __init__(self):
        self.tools, self.opened = [self.open], []

    def open(self, door: int) -> str:
        """Open a door."""
        self.opened.append(door)
        return "open"

    def outcome(self, answer):
        return Outcome(float(self.opened == [3]), done=bool(self.opened))


class Doors:
    name, trials = "doors", 3

    def start(self, task):
        return Hall()


def door(number):
    return Call("open", {"door": number})


def reflection(advice):
    found = {"wanted": "", "difference": "Another door.", "same_things": False, "same_steps": True}
    told = {"chosen": "A door.", "instruction": "Open it."}
    return map(json.dumps, (told, found, {"cause": "It guessed.", "advice": advice}))


def played(memory, model, env=None, budget=None, **tactics):
    player = Player(memory.store, model, Meter(budget), tactics=Tactics(**tactics))
    trials = play(player, env or Doors(), TASK, KNOWN)
    assert usage_of(trials) == player.meter.usage
    return trials


def test_advice_piles_up_from_trial_to_trial_each_in_a_fresh_world(memory):
    model = Script(door(1), *reflection("Shun one."), door(2), *reflection("Shun two."), door(3))
    trials = played(memory, model)
    assert [(t.outcome.score, t.usage.model_calls) for t in trials] == [(0, 1), (0, 4), (1, 4)]
    shown = [as_text(prompt.messages) for prompt in model.prompts]
    assert [("Shun one" in s, "Shun two" in s) for s in shown[::4]] == [(0, 0), (1, 0), (1, 1)]
    assert "error in the choice" in shown[7] and "earlier advice: It guessed. Shun one" in shown[7]
    assert "known lesson: Knock" in shown[7] and "Quote" not in shown[7]
    assert "Shun" not in as_text(trials[-1].messages)
    assert [prompt.seed for prompt in model.prompts] == [None] * 4 + [2] + [None] * 3 + [3]


def test_blind_retries_differ_only_in_their_sampling(memory):
    model = Script(door(1), door(1), door(1))
    assert len(played(memory, model, retries="blind")) == 3
    assert len({as_text(prompt.messages) for prompt in model.prompts}) == 1
    assert [prompt.seed for prompt in model.prompts] == [None, 2, 3]


def test_trials_end_at_a_success_or_at_the_limit_with_no_reflection_after_the_last(memory):
    assert len(played(memory, Script(door(3)))) == 1
    assert len(played(memory, Script(door(1)), trials=1)) == 1
    assert len(played(memory, Script(*[door(1)] * 5), trials=5, retries="blind")) == 5


def test_with_no_memory_there_are_neither_lessons_nor_advice(memory):
    model = Script(door(1), door(3))
    assert len(played(memory, model, prompting="no-memory")) == 2
    assert [len(prompt.messages) for prompt in model.prompts] == [1, 1]


def test_a_reflection_that_cannot_be_read_costs_the_task_no_trial(memory, caplog):
    assert played(memory, Script(door(1), "Sorry!", "", door(3)))[-1].outcome.score == 1
    assert "no advice for the next trial" in caplog.text


def test_reflection_keeps_to_the_budget(memory):
    with pytest.raises(BudgetSpent):
        played(memory, Script(door(1), *reflection("Shun one.")), budget=Budget(calls=2))


def test_a_pilot_acts_and_advises_in_place_of_the_player(memory):
    class Counting:
        def act(self, attempt, briefing):
            attempt.call(door(1 + len(briefing.advice)))

        def advise(self, attempt, briefing):
            return briefing.meter.complete(briefing.model, Prompt([])).text

    env = Doors()
    env.pilot = Counting()
    trials = played(memory, Script("Go on.", "Go on."), env)
    assert [t.outcome.score for t in trials] == [0, 0, 1]
    assert usage_of(trials) == Usage(2, 20, 2)
    assert [t.outcome.score for t in played(memory, None, env, retries="blind")] == [0, 0, 0]


def test_a_real_run_is_never_retried_and_advice_on_it_runs_no_tool(memory):
    hall, model = Hall(), Script(door(1), "Done.", *reflection("Shun one."), "No.")
    agent = Agent(hall.tools, model, memory, tactics=Tactics(3))
    result = agent.run(TASK.request)
    advice = memory.advise(result.episode, model)
    assert (advice.stages, str(advice)) == (("choice",), "It guessed. Shun one.")
    agent.run(TASK.request, advice=advice)
    assert "Shun one." in as_text(model.prompts[-1].messages)
    assert hall.opened == [1]
    memory.feedback(result.episode, True)
    with pytest.raises(BadInput, match="succeeded"):
        memory.advise(result.episode, model)


@pytest.mark.parametrize("bad", [{"trials": 0}, {"trials": "3"}, {"retries": ""}, {"prompting": 1}])
def test_bad_tactics_are_refused_by_name(bad):
    with pytest.raises(BadInput, match=next(iter(bad))):
        Tactics(**bad)


def test_tactics_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(Tactics(2, "blind"))) == Tactics(2, "blind")
