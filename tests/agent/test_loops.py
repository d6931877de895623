import pytest

from byheart import Call, Outcome, Task
from byheart.agent.loops import untried
from byheart.agent.routes import Player
from byheart.envs.attempt import Attempt
from byheart.experience.messages import Step
from byheart.models.base import Reply

DOORS = [Call("knock", {"door": door}) for door in "abc"]
A, B, C = DOORS


def after(*steps):
    return untried(DOORS, [Step(call, result, 0) for call, result in steps])


def test_a_repeat_is_left_out_until_something_new_happens():
    assert after((A, "no"), (B, "no")) == DOORS
    assert after((A, "no"), (B, "no"), (A, "no")) == [B, C]
    assert after((A, "no"), (A, "yes")) == DOORS
    assert after((A, "no"), (A, "no"), (B, "no")) == DOORS
    assert after(*[(door, "no") for door in DOORS * 2]) == DOORS


class Corridor:
    def __init__(self):
        self.tools, self.opened = [self.knock], False

    def knock(self, door: str) -> str:
        """Knock."""
        self.opened = door == "c"
        return "Silence."

    def observe(self):
        return ""

    def legal(self):
        return DOORS

    def outcome(self, answer):
        return Outcome(float(self.opened), self.opened)


class Stubborn:
    name, takes_adapters = "stubborn", False

    def complete(self, prompt):
        return Reply(calls=(prompt.legal[0],))


@pytest.mark.parametrize("deterministic", [True, False])
def test_only_a_deterministic_task_is_kept_out_of_loops(memory, deterministic):
    attempt = Attempt(Task("t", "Get in.", deterministic=deterministic), Corridor())
    Player(memory.store, Stubborn()).act(attempt, memory.live)
    assert attempt.outcome.score == deterministic


def test_a_repeat_that_takes_time_is_no_loop():
    steps = [Step(A, "no", 0)] * 2
    assert untried(DOORS, steps, [{"time": 0}, {"time": 1}, {"time": 2}]) == DOORS
    assert untried(DOORS, steps, [{"time": 0}, {"time": 1}, {"time": 1}]) == [B, C]


def test_a_call_that_takes_no_time_and_changes_nothing_is_left_out_at_once():
    steps = [Step(A, "no", 0), Step(B, "no", 0)]
    assert untried(DOORS, steps, [{"time": 0}] * 3) == [C]
    assert untried(DOORS, steps, [{"lit": 1}] * 3) == DOORS
