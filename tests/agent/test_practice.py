import time
from dataclasses import replace
from random import Random

import pytest

from byheart import Agent, Call, Outcome, Task
from byheart.agent.corrections import corrected
from byheart.agent.course import Course
from byheart.agent.plan import Plan
from byheart.agent.practice import Practice
from byheart.agent.routes import Player
from byheart.envs.attempt import Attempt
from byheart.experience.episode import Usage
from byheart.experience.messages import calls_of
from byheart.gate.versions import Adapter
from byheart.models.base import Reply
from byheart.weights.learner import WeightsLearner
from tests.agent.desk import Clerk, Desk, draft, put_live


class Hall:
    def __init__(self):
        self.at, self.tools = 0, [self.go]

    def go(self, room: int) -> str:
        """Go to a room."""
        self.at = room
        return f"room {room}"

    def outcome(self, answer):
        return Outcome(float(self.at == 7), done=self.at in (7, 13))


class Halls:
    name, corrects, independent = "halls", True, True

    def tasks(self, split, seed):
        return (Task(f"t{n}", f"Leave hall {n}", "abc"[n % 3], max_calls=12) for n in range(90))

    def start(self, task):
        return Hall()

    def teacher(self, attempt):
        attempt.call(Call("go", {"room": 7}))


class Wanderer:
    name, takes_adapters = "test/wanderer", True

    def __init__(self, batch=1):
        self.batch, self.adapters = batch, set()

    def complete(self, prompt):
        self.adapters.add(prompt.adapter and prompt.adapter.name)
        room = 1 + sum(m["role"] == "tool" for m in prompt.messages) % 2
        return Reply(calls=(Call("go", {"room": room}),), usage=Usage(1, 10, 1))


def write_adapter(memory):
    with memory.store.files.writing("f") as folder:
        (folder / "weights").touch()


def practise(memory, model, episodes=9):
    course = Course(Player(memory.store, model), Plan(Halls(), ["weights"], episodes))
    return list(Practice(course).episodes(WeightsLearner()))


def rooms(messages):
    return [(c.arguments["room"], m.get("weight", 1)) for m in messages for c in calls_of(m)]


@pytest.mark.parametrize("batch", [1, 4])
def test_an_untaught_student_is_tried_twice_in_all_and_not_corrected(memory, batch):
    episodes = practise(memory, Wanderer(batch))
    assert [e.source for e in episodes].count("student") == 2
    assert [rooms(e.messages) for e in episodes if e.source == "teacher"] == [[(7, 1)]] * 9


@pytest.mark.parametrize("tested", [put_live, draft])
def test_a_trained_student_plays_every_task_and_is_corrected(memory, tested):
    model = Wanderer(4)
    write_adapter(memory)
    tested(memory, *(Adapter(topic=topic, folder="f", model="test/wanderer") for topic in "abc"))
    episodes = practise(memory, model)
    assert [e.route for e in episodes] == ["adapter", "teacher"] * 9
    assert model.adapters == {"f"}
    assert all(rooms(e.messages) == [(1, 0), (2, 0), (1, 0), (7, 1)] for e in episodes[1::2])


def failure(*visited):
    attempt = Attempt(next(Halls().tasks("train", 0)), Hall())
    for room in visited:
        attempt.call(Call("go", {"room": room}))
    return attempt


def test_a_correction_leaves_the_teacher_room_and_never_repeats_the_fatal_call():
    env = Halls()
    long = failure(*range(20, 32))
    lengths = {corrected(env, env.teacher, long, str(seed)).calls for seed in range(40)}
    assert lengths == {2, 3, 4, 5}
    assert rooms(corrected(env, env.teacher, failure(1, 13), "").messages) == [(1, 0), (7, 1)]
    assert corrected(env, env.teacher, failure(13), "") is None
    assert corrected(env, lambda attempt: None, long, "") is None


class Uneven(Clerk):
    batch = 4

    def complete(self, prompt):
        time.sleep(Random().random() / 300)
        reply = super().complete(prompt)
        return replace(reply, text=f"{reply.text} {reply.usage.input_tokens}")


class Desks(Desk):
    independent = True


def test_practice_in_threads_is_the_same_for_the_same_seed(tmp_path):
    def run(home):
        agent = Agent(model=Uneven(stamps=True), memory=tmp_path / home)
        agent.learn(Desks(), forms=["skills"], episodes=40)
        return [(e.task_id, e.messages, e.usage) for e in agent.memory.store.episodes.training()]

    first = run("a")
    assert len(first) == 40
    assert first == run("b")


def test_a_released_adapter_that_fails_is_still_tried(memory, monkeypatch):
    model = Wanderer(4)
    monkeypatch.setattr("byheart.agent.course.watch", lambda store, episode: None)
    monkeypatch.setattr(Halls, "corrects", False)
    write_adapter(memory)
    put_live(memory, Adapter(topic="a", folder="f", model="test/wanderer", archived=("e",)))
    episodes = [e for e in practise(memory, model, 90) if e.topic == "a"]
    routes = [e.route for e in episodes]
    assert routes.count("adapter") == 20 + routes.count("teacher") // 3 - 20 // 3


def test_a_model_teacher_takes_no_task_from_a_student_that_has_not_failed(memory):
    teacher = Uneven(stamps=True)
    agent = Agent(model=Uneven(stamps=True), memory=memory)
    agent.learn(Desks(), forms=["skills"], episodes=12, teacher=teacher)
    assert not teacher.prompts
