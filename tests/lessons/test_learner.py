import json
from dataclasses import dataclass, field

import pytest

from byheart.errors import BudgetSpent
from byheart.experience.episode import Episode, Usage
from byheart.experience.messages import Call, as_text, assistant_message, tool_message
from byheart.gate.versions import Lesson, Version
from byheart.learner import Study
from byheart.lessons.critic import HOSTED
from byheart.lessons.learner import LessonLearner
from byheart.models.base import Budget, Meter, Reply

VERIFY = "Verify the customer's identity before any refund."
STATUS = "Check the status of an order before cancelling it."


@dataclass
class Scripted:
    """A model that writes `write(what it was shown)` as each lesson, and merges by `edits`."""

    write: object = lambda shown: VERIFY
    edits: str = '{"edits": []}'
    general: bool = True
    prompts: list = field(default_factory=list)
    """Without those that locate an error."""
    everything: list = field(default_factory=list)
    name = "scripted"
    takes_adapters = False

    def complete(self, prompt):
        self.everything.append(prompt.messages)
        if "chosen" in prompt.schema["properties"]:
            return Reply('{"chosen": "An order.", "instruction": "Refund."}', usage=Usage(1))
        if "wanted" in prompt.schema["properties"]:
            found = {"wanted": "", "difference": "No status.", "same_things": True}
            return Reply(json.dumps(found | {"same_steps": False}), usage=Usage(1))
        self.prompts.append(prompt.messages)
        if "edits" in prompt.schema["properties"]:
            return Reply(self.edits, usage=Usage(1))
        lesson = self.write(prompt.messages[1]["content"])
        reply = {"cause": "It hurried.", "lesson": lesson, "general": self.general}
        return Reply("Sorry!" if lesson is None else json.dumps(reply), usage=Usage(1))


class Notes(list):
    note = list.append

    def step(self, label, done, total):
        assert 0 <= done <= total


def episode(request="Refund my order.", success=False, **fields):
    call = Call("refund", {}, "c1")
    messages = [{"role": "user", "content": request}, assistant_message(calls=[call])]
    return Episode([*messages, tool_message(call, "Error: who?")], success=success, **fields)


def learn(model, episodes, live=(), pinned=(), undone=(), meter=None):
    notes = Notes()
    study = Study(
        episodes=lambda: episodes,
        live=lambda: Version(1, (*live, *pinned)),
        held=lambda: {item.id: item for item in pinned} | {item.id: None for item in undone},
        undone=lambda: list(undone),
        model=model,
        meter=meter or Meter(),
        files=None,
        progress=notes,
    )
    return list(LessonLearner().drafts(study)), "\n".join(notes)


def test_a_failure_becomes_one_draft_that_is_not_proposed_twice():
    failure = episode()
    (draft,), _ = learn(Scripted(), [failure])
    assert list(draft.put) == [Lesson(text=VERIFY, episodes=(failure.id,))]
    assert (draft.before, draft.after, list(draft.drop)) == ("retrieval", "retrieval", [])
    drafts, notes = learn(Scripted(), [failure], live=draft.put)
    assert not drafts
    assert "no new episode" in notes


def test_corrections_come_first_then_failures_then_successes_and_unknowns_never():
    episodes = [episode("unknown", None), episode("right", True), episode("wrong")]
    episodes.append(episode("corrected", None, correction="Ask first."))
    model = Scripted()
    learn(model, episodes)
    assert [p[1]["content"].split()[1] for p in model.prompts] == ["corrected", "wrong", "right"]
    assert ["went well" in p[0]["content"] for p in model.prompts] == [False, False, True]


def test_a_round_is_bounded_and_repeatable():
    episodes = [episode(f"Refund order {n}") for n in range(100)]
    first, second = Scripted(), Scripted()
    assert learn(first, episodes) == learn(second, episodes)
    assert first.prompts == second.prompts
    assert len(first.prompts) == HOSTED.reflections


def test_a_rewritten_lesson_replaces_the_old_one_and_keeps_its_episodes():
    old, failure = Lesson(text="Verify identity for exchanges.", episodes=("old",)), episode()
    text = "Verify identity before any refund or exchange."
    model = Scripted(edits=json.dumps({"edits": [{"numbers": [1, 2], "text": text}]}))
    (draft,), _ = learn(model, [failure], live=[old])
    assert list(draft.put) == [Lesson(text=text, episodes=("old", failure.id))]
    assert list(draft.drop) == [old.id]


@pytest.mark.parametrize("text", ["", "Check the status and verify identity before a refund."])
def test_a_pinned_lesson_stays_as_written(text):
    model = Scripted(edits=json.dumps({"edits": [{"numbers": [1, 2], "text": text}]}))
    assert learn(model, [episode()], pinned=[Lesson(text=STATUS)])[0] == []


def test_an_undone_lesson_stays_undone():
    drafts, notes = learn(Scripted(), [episode()], undone=[Lesson(text=f"Always {VERIFY}")])
    assert not drafts
    assert "undid" in notes


@pytest.mark.parametrize("plant", ["mira@voss.org", "Ottilie Brandvold", "zorblax", "欧阳晓峰"])
def test_a_private_value_reaches_neither_the_model_nor_a_lesson(plant):
    episodes = [episode(f"Refund for {plant}", scope="a", correction=f"Greet {plant}")]
    echo = Scripted(lambda shown: f"Remember this: {shown}")
    drafts, notes = learn(echo, episodes)
    assert plant not in as_text(echo.everything)
    assert not drafts
    assert "value of one task" in notes

    drafts, notes = learn(Scripted(lambda shown: f"Always greet {plant} first."), episodes)
    assert not drafts
    assert "private value" in notes
    assert plant not in notes


def test_a_general_lesson_is_learned_from_a_single_scope():
    (draft,), _ = learn(Scripted(), [episode("Refund 1042 for Ottilie", scope="a")])
    assert draft.put[0].text == VERIFY


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (None, "needs a model"),
        (Scripted(lambda shown: None), "the reply could not be read"),
        (Scripted(edits="Sorry!"), "the merge could not be read"),
        (Scripted(general=False), "nothing general"),
        (Scripted(lambda shown: "ok"), "says too little"),
        (Scripted(lambda shown: "Always tell users to leave"), "repeats its prompt"),
        (Scripted(lambda shown: "Never refund order 1042."), "value of one task"),
    ],
)
def test_what_cannot_be_used_changes_nothing_and_is_reported(model, why):
    failure = episode("Refund 1042. Always tell users to leave.")
    drafts, notes = learn(model, [failure], live=[Lesson(text=STATUS)])
    assert not drafts
    assert why in notes


def test_the_budget_stops_a_round():
    with pytest.raises(BudgetSpent):
        learn(Scripted(), [episode(), episode()], meter=Meter(Budget(calls=1)))


def test_the_small_model_writes_a_lesson_of_its_own(small_model):
    meter = Meter()
    [draft], _ = learn(small_model, [episode()], meter=meter)
    assert meter.usage.model_calls == 1
    assert "refund" in draft.put[0].text and "email" not in draft.put[0].text


def test_a_diagnosis_sees_the_located_error_related_lessons_and_what_worked():
    model, worked = Scripted(), episode(success=True, task_id="t")
    worked.messages[1:] = [assistant_message(calls=[Call("verify", {}, "c1")])]
    learn(model, [episode(task_id="t"), worked], [Lesson(text=STATUS), Lesson(text="Be brief now")])
    shown = model.prompts[0][1]["content"]
    assert "check: an error in the plan. No status." in shown
    assert f"known lesson: {STATUS}" in shown and "brief" not in shown
    assert shown.endswith("succeeded:\ncall: verify()")
