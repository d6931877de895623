import json
from dataclasses import replace

import pytest

from tests.robot.drawn import Drawn, attempt_at

# isort: split
from byheart import Agent
from byheart.agent.pilots import pilot_of
from byheart.agent.playing import play
from byheart.agent.routes import Player
from byheart.agent.tactics import Tactics
from byheart.envs.table import look
from byheart.errors import BadInput, BudgetSpent
from byheart.experience.episode import Task
from byheart.experience.messages import Call, text_of
from byheart.gate.versions import Lesson, Version
from byheart.models.base import Budget
from byheart.robot.actions import LIBRARY, Action, Thing, checked
from byheart.robot.advice import against_match, against_skill
from byheart.robot.arm import Arm
from byheart.robot.interpreter import Interpreter
from byheart.robot.locators import LocalLocator
from byheart.robot.matchers import LocalMatcher
from byheart.robot.pilot import Robot
from byheart.robot.reflection import fault_in
from byheart.robot.repertoire import LOOKS, looks_in, looks_skill, options
from byheart.robot.trial import Trial
from tests.robot.parts import Scripted, briefing

MATCHES = [Call("image_match", {"picture": 1}), Call("image_match", {"picture": 2})]


def seen(attempt, skills=(), **rest):
    return Interpreter(look(attempt), LocalMatcher(looks_in(skills)), **rest)


def laying(**changes):
    interpreter = seen(attempt_at("lay")[0])
    tray, piece = (interpreter.image_match(n)["id"] for n in (1, 2))
    step = {"action": "PickPlace", "pick": piece, "place": tray} | changes
    return json.dumps({"actions": [step]})


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        ({"action": "PickPlace"}, "the list"),
        ([{"action": "Throw", "pick": 0}], "action 1.*Throw"),
        ([{"action": "PickPlace", "pick": 9, "place": 0}], "no entity 9"),
        ([{"action": "PickPlace", "pick": 0, "place": -1}], "no entity -1"),
        ([{"action": "PickPlace", "pick": 0, "place": [500, 2]}], "off the table"),
        ([{"action": "PickPlace", "pick": 0, "place": 0}], "on itself"),
        ([{"action": "PickRotate", "pick": 0, "degrees": float("nan")}], "degrees.*finite"),
        ([{"action": "PickRotate", "pick": 0, "degrees": 5, "speed": 2}], "speed"),
        ([{"action": "PickRotate", "pick": 0, "degrees": 5}] * 21, "at most 20"),
    ],
)
def test_a_bad_plan_is_refused_with_its_reason(plan, why):
    with pytest.raises(BadInput, match=why):
        checked(plan, LIBRARY, seen(attempt_at("lay")[0]))


def test_a_missed_grasp_is_tried_again_and_a_stuck_thing_is_named(skills):
    for kind, stuck, calls, score in [("lay", 1, 2, 1), ("spin", 1, 2, 1), ("lay", 9, 2, 0)]:
        (attempt, table), robot = attempt_at(kind), Robot()
        table.stuck = stuck
        robot.act(attempt, briefing(skills))
        assert (attempt.calls, attempt.outcome.score) == (calls, score)
    assert robot.advise(attempt, briefing(skills)).startswith("An error in the motion.")


def test_advice_changes_the_match_where_blind_retries_do_not(skills, memory):
    looks, task = looks_in(skills), Task("test 0 name 0", "Los", "name")
    _, table = attempt_at("name")
    right, wrong = (tray.colour for tray in table.pieces[2:])
    # A wrong look makes both locators agree with the mistake. Its being a close call remains.
    muddled = Version(1, skills).edited(
        [looks_skill({**looks, right: looks[""] | looks[wrong]}, [])]
    )
    scores = {}
    for retries in ("reflect", "blind"):
        player = Player(memory.store, None, tactics=Tactics(retries=retries))
        scores[retries] = [trial.outcome.score for trial in play(player, Drawn(), task, muddled)]
    assert scores == {"reflect": [0, 1], "blind": [0, 0, 0]}


def test_advice_changes_the_plan(skills):
    right = next(skill for skill in skills if "auf" in skill.needs)
    wrong = right.model_copy(update={
        "name": "hasty", "needs": {"auf": 1, "{thing}": 2, "lege": 1, "bitte": 1},
        "code": "def hasty(**given):\n    return [dict(action='PickRotate', pick=0, degrees=9)]",
    })  # fmt: skip
    robot, advice, scores = Robot(), [], []
    for _ in range(2):
        attempt, table = attempt_at("lay")
        table.instruction = "Bitte, bitte ganz sanft auf {1} lege {2}"
        robot.act(attempt, told := briefing([right, wrong], advice=advice))
        scores.append(attempt.outcome.score)
        advice = [robot.advise(attempt, told)]
        assert against_skill("hasty") in advice[0] or scores[-1]
    assert scores == [0, 1]


@pytest.mark.parametrize("kind", ["lay", "spin", "name"])
def test_each_locator_names_its_own_stage(kind, skills):
    def stage(ruled_out=None, change=None):
        attempt, _ = attempt_at(kind)
        interpreter = seen(attempt, skills, ruled_out=ruled_out)
        plan = options(skills, interpreter)[0].run(interpreter)
        trial = Trial([], interpreter, actions=checked(plan + (change or []), LIBRARY, interpreter))
        return fault_in(trial, LocalLocator(skills)).stage, interpreter.choices

    clean, choices = stage()
    assert clean is None
    label, choice = list(choices.items())[-1]
    assert stage({label: [choice.entity.at]})[0] == "choice"
    assert stage(change=[{"action": "PickRotate", "pick": 0, "degrees": 30}])[0] == "plan"
    assert label in against_match(choice)


def test_a_model_interprets_plans_and_is_shown_lessons_and_advice():
    model = Scripted(
        [Call("image_match", {"picture": 7})], MATCHES, "done", laying(pick=44), laying()
    )
    attempt, _ = attempt_at("lay")
    items = [Lesson(text="Be calm."), looks_skill({"rot": {0: 1.0}}, [])]
    Robot().act(attempt, briefing(items, model, advice=["Look twice."]))
    assert (attempt.outcome.score, attempt.route) == (1, "retrieval")
    assert [tool["function"]["name"] for tool in model.prompts[0].tools] == [
        "extract_entities", "image_match", "semantic_match", "scene_match",
    ]  # fmt: skip
    assert "no picture 7" in text_of(model.prompts[1].messages[-1])
    assert "no entity 44" in text_of(model.prompts[-1].messages[-1])
    for prompt in model.prompts:
        assert "- Be calm." in text_of(prompt.messages[0])
        assert "- Look twice." in text_of(prompt.messages[0])


def test_a_skill_comes_before_the_model_and_nonsense_moves_nothing(skills):
    attempt, _ = attempt_at("lay")
    Robot().act(attempt, briefing(skills, Scripted()))
    assert (attempt.outcome.score, attempt.route) == (1, "skills")
    attempt, _ = attempt_at("lay")
    Robot().act(attempt, briefing(skills, Scripted("hm", "hm", "[]"), "base"))
    assert (attempt.calls, attempt.route) == (0, "base")


def test_a_model_locates_a_wrong_plan_without_seeing_the_instruction():
    same, other = (json.dumps({"difference": "Not the tray.", "same": s}) for s in (True, False))
    diagnosis = json.dumps({"cause": "It went aside.", "advice": "Use the tray."})
    model = Scripted(
        MATCHES, "done", laying(place="aside"), same, same, "Move {2} aside.", other, diagnosis
    )
    (attempt, _), robot = attempt_at("lay"), Robot()
    robot.act(attempt, told := briefing(model=model, advice=["Lege it gently."]))
    advice = robot.advise(attempt, told)
    assert advice == "An error in the plan. Not the tray. It went aside. Use the tray."
    assert "lege" not in str(model.prompts[5].messages).casefold()


def test_a_vision_model_matches_and_its_budget_holds(skills):
    tray, piece = (json.loads(laying())["actions"][0][key] for key in ("place", "pick"))
    eyes = Scripted(*(json.dumps({"target": "it", "number": id + 1}) for id in (piece, tray)))
    attempt, _ = attempt_at("lay")
    Robot(vision=eyes).act(attempt, told := briefing(s for s in skills if s.name != LOOKS))
    assert attempt.outcome.score == 1
    assert eyes.prompts[0].messages[-1]["content"][1]["type"] == "image_url"
    told.meter.budget = Budget(calls=2)
    with pytest.raises(BudgetSpent):
        Robot(vision=eyes).act(attempt_at("lay")[0], told)


def test_a_user_adds_an_action():
    class Nudge(Action, frozen=True):
        """Push an entity a little to the right."""

        pick: Thing

        def run(self, arm):
            arm.move(self.pick, arm.entities[self.pick].centre + [10, 0])  # noqa: RUF005

    attempt, table = attempt_at("lay")
    before, piece = table.pieces[0].at, json.loads(laying())["actions"][0]["pick"]
    model = Scripted("done", json.dumps({"actions": [{"action": "Nudge", "pick": piece}]}))
    Robot(actions=[Nudge]).act(attempt, briefing(model=model))
    assert "Nudge: Push an entity" in text_of(model.prompts[1].messages[-1])
    assert table.pieces[0].at == pytest.approx((before[0] + 10, before[1]), abs=0.1)


def test_a_thing_that_looks_different_once_it_lands_is_still_followed():
    attempt, table = attempt_at("spin")
    interpreter, move = seen(attempt), attempt.call

    def tipping(call):
        move(call)
        table.pieces[0] = replace(table.pieces[0], colour=table.pieces[3].colour)

    attempt.call = tipping
    piece = interpreter.image_match(1)["id"]
    arm = Arm(attempt, interpreter.entities, [])
    arm.move(piece, spot := arm.free_spot(piece))
    assert (attempt.calls, arm.slips) == (1, [])
    assert arm.entities[piece].distance(spot) < 3


def test_a_model_that_talks_nonsense_learns_nothing_and_breaks_nothing(memory):
    agent = Agent(model=Scripted(*["{}"] * 200), memory=memory)
    learned = agent.learn(Drawn(["lay"]), forms=["lessons"], episodes=1)
    assert (learned.version, learned.verdicts) == (0, [])
    assert learned.usage.model_calls > 3


def test_a_pilot_that_cannot_be_imported_is_named():
    with pytest.raises(BadInput, match="no_such:Pilot"):
        pilot_of(Drawn(pilot="no_such:Pilot"))
