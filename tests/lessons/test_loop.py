"""Lessons through the real loop, store and gate, with scripted models."""

import json
from collections import Counter
from random import Random

from byheart import Agent
from byheart.experience.episode import Usage
from byheart.gate.versions import Lesson, Version
from byheart.lessons.merge import CAP
from byheart.lessons.wording import flaw, gist
from byheart.models.base import Reply
from tests.agent.desk import LESSON, Clerk, Desk, put_live
from tests.lessons.test_learner import episode, learn

HARMFUL = "Never stamp a form, as that wastes ink."
IDLE = "Greet each visitor warmly."


def practise(memory, model, **options):
    agent = Agent(model=model, memory=memory, instructions="Work at the desk. " * 100)
    learned = agent.learn(Desk(), forms=["lessons"], **{"episodes": 12} | options)
    return [(verdict.summary, verdict.outcome) for verdict in learned.verdicts]


def texts(memory):
    return [lesson.text for lesson in memory.live.lessons]


def test_the_gate_refuses_a_lesson_that_hurts(memory):
    verdicts = practise(memory, Clerk(HARMFUL, stamps=True))
    assert verdicts == [("Lessons: 1 new, 0 dropped", "refused")]
    evidence = memory.verdicts()[0].evidence
    assert (evidence["before"], evidence["after"], texts(memory)) == (1, 0, [])


def test_a_lesson_that_does_not_help_is_retired_and_one_that_hurts_too(memory):
    clerk = Clerk("", stamps=True)
    assert practise(memory, clerk) == []
    for lesson in (IDLE, HARMFUL):
        put_live(memory, lesson)
        assert practise(memory, clerk) == [("Lessons: 1 retired", "approved")]
        assert texts(memory) == []


def test_a_lesson_that_helps_or_that_a_person_wrote_is_not_retired(memory):
    clerk = Clerk()
    practise(memory, clerk)
    memory.teach(IDLE)
    assert practise(memory, clerk) == []
    # A full list puts its lessons to the test, whatever their records.
    assert practise(memory, clerk, max_lessons=2) == [("Lessons: 1 retired", "refused")]
    assert texts(memory) == [LESSON, IDLE]


def test_a_lower_cap_is_reached_through_the_gate(memory):
    put_live(memory, IDLE, "Keep the desk tidy.", "Sharpen each pencil.")
    verdicts = practise(memory, Clerk("", stamps=True), episodes=0, max_lessons=1)
    assert (verdicts, len(texts(memory))) == ([("Lessons: 2 retired", "approved")], 1)


class Unruly:
    """Repeats and contradicts itself and the pinned lessons, and garbles a third of its replies."""

    name, takes_adapters = "unruly", False

    def __init__(self, random):
        self.random, self.asked = random, Counter()

    def lesson(self):
        choice = self.random.choice
        opening = choice(["", "Please ", "Never ", "Do not ", "- "])
        verb, noun = choice(["check", "checking", "quote", "weigh"]), choice(["fee", "fees", "box"])
        return f"{opening}{verb} the {noun} {choice(['before', 'after'])} a refund{choice('.! ')}"

    def complete(self, prompt):
        random, shape = self.random, prompt.schema["title"]
        self.asked[shape] += 1
        edits = [
            {
                "numbers": random.sample(range(-1, 30), random.choice([0, 1, 2, 2, 3, 30])),
                "text": random.choice(["", self.lesson(), self.lesson(), self.lesson() * 50]),
            }
            for _ in range(random.choice([0, 2, 60]))
        ]
        reply = {"edits": edits, "cause": "Haste.", "lesson": self.lesson(), "general": True}
        reply |= {"chosen": "", "instruction": "", "wanted": "", "difference": ""}
        text = json.dumps(reply | {"same_things": True, "same_steps": False})
        garbled = ["", "{}", "null", text[:-9], '{"edits": 3, "cause": []}', "Sorry!"]
        garbled.append(json.dumps(reply | {"lesson": ""}))
        return Reply(random.choice(garbled) if random.random() < 1 / 3 else text, usage=Usage(1))


def test_after_1000_unruly_reflections_the_list_is_whole():
    random = Random(0)
    model, kept, changes = Unruly(random), Version(), 0
    pinned = [Lesson(text="Check the fee before a refund."), Lesson(text="never weigh the box")]
    while model.asked["Diagnosis"] + model.asked["Reflection"] < 1000:
        episodes = [episode(success=random.random() < 0.2) for _ in range(8)]
        # Every draft is let through, so that no gate covers for the merge.
        live = kept.edited(pinned)
        for draft in learn(model, episodes, kept.lessons, pinned)[0]:
            live, changes = live.edited(draft.put, draft.drop), changes + 1
        assert all(lesson in live.lessons for lesson in pinned)
        assert len({gist(x.text) for x in live.lessons}) == len(live.lessons) <= CAP
        assert not any(flaw(lesson.text) for lesson in live.lessons)
        kept = live.edited(drop=[lesson.id for lesson in pinned])
    assert len(live.lessons) > CAP / 2 and changes > 20
