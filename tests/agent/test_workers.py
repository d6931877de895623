import threading
from itertools import islice

import pytest

from byheart import Agent
from byheart.agent.course import Course
from byheart.agent.evaluate import evaluate
from byheart.agent.gatekeeper import Gatekeeper
from byheart.agent.kit import Kit
from byheart.agent.plan import Plan
from byheart.agent.routes import Player
from byheart.agent.workers import AHEAD, Executor
from byheart.gate.versions import Adapter
from byheart.learner import Draft
from byheart.models.base import Prompt
from tests.agent.desk import Clerk, Counter, Desk
from tests.agent.test_practice import write_adapter


class Clerks(Clerk):
    batch = 4


class Desks(Desk):
    independent = True

    def __init__(self):
        super().__init__()
        self.started = []

    def start(self, task):
        self.started.append(task.id)
        return Counter()


def executor(memory):
    return Executor(Kit(Player(memory.store, Clerks())))


def test_tasks_are_batched_only_where_model_and_worlds_both_allow(memory):
    def width(model, env, teacher=None):
        return Executor(Kit(Player(memory.store, model), env)).width(teacher)

    def teacher(attempt):
        pass

    assert width(Clerks(), Desks()) == width(Clerks(), None) == 4
    assert width(Clerks(), Desks(), teacher) == 1
    teacher.batch = 8
    assert width(Clerks(), Desks(), teacher) == 4
    assert width(Clerks(), Desk()) == width(Clerk(), Desks()) == 1
    assert width(Clerks(), Desks(), Clerk()) == width(None, Desks()) == 1


def test_a_slow_task_holds_up_no_other_until_they_are_far_ahead(memory):
    started, far = [], threading.Event()

    def work(kit, item):
        started.append(item)
        if item == AHEAD * 4 - 1:
            far.set()
        if item == 0:
            assert far.wait(60)
            assert max(started) == AHEAD * 4 - 1
        return item

    with executor(memory).map(work, range(100)) as results:
        assert list(results) == list(range(100))


@pytest.mark.parametrize("stop", [ValueError, KeyboardInterrupt])
def test_tasks_still_running_are_abandoned(memory, stop):
    threads = set()

    def work(kit, item):
        threads.add(threading.current_thread())
        while item:
            kit.player.meter.complete(kit.player.model, Prompt([{"role": "user", "content": "."}]))

    with pytest.raises(stop), executor(memory).map(work, range(100)) as results:
        list(islice(results, 1))
        raise stop
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()


def test_a_clear_gate_plays_no_probe_that_it_does_not_read(memory):
    env = Desks()
    [verdict] = Agent(model=Clerks(), memory=memory).learn(env, forms=["lessons"]).verdicts
    practised = {episode.task_id for episode in memory.store.episodes.training()}
    assert set(env.started) - practised == {pair.label for pair in verdict.pairs}


class Spoilt(Clerk):
    name, takes_adapters = "test/clerk", True

    def complete(self, prompt):
        return Clerk(stamps=not prompt.adapter).complete(prompt)


def test_activation_reuses_the_scores_of_the_release_test(memory):
    write_adapter(memory)
    env, adapter = Desks(), Adapter(topic="forms", folder="f", model="test/clerk", archived=("e",))
    gate = Gatekeeper(Course(Player(memory.store, Spoilt()), Plan(env)))
    release = gate.judge("weights", Draft("R", [adapter], (), "retrieval", "adapter", "forms"))
    env.started.clear()
    put = [adapter.model_copy(update={"archived": ()})]
    activation = gate.judge("weights", Draft("A", put, (), "retrieval", "activated", "forms"))
    assert env.started == [pair.label for pair in release.pairs]
    assert [p.cost_before for p in activation.pairs] == [p.cost_before for p in release.pairs]
    assert set(memory.store.tasks.uses().values()) == {1}


def test_an_evaluation_has_intervals_and_tokens_for_each_episode(memory):
    run = evaluate(Player(memory.store, Clerks(stamps=True)), Desks(), episodes=20)
    assert run.intervals["success"] == pytest.approx((0.8389, 1), abs=1e-4)
    assert run.input_tokens_per_episode == run.input_tokens / 20 > 0
