from dataclasses import replace

import pytest

from tests.robot.drawn import KINDS, Drawn, attempt_at, demonstrated

# isort: split
from byheart import Agent
from byheart.agent.evaluate import evaluate
from byheart.agent.routes import Player
from byheart.experience.episode import Episode
from byheart.robot import learner
from byheart.robot.demonstrations import demonstration_of
from byheart.robot.induction import induce, reproduces
from byheart.robot.pilot import Robot
from byheart.robot.repertoire import LOOKS
from byheart.robot.segmenters import plain_table
from tests.robot.parts import briefing


def score(skills, kind, tasks=4):
    attempts = [attempt_at(kind, number)[0] for number in range(tasks)]
    for attempt in attempts:
        Robot().act(attempt, briefing(skills))
    return sum(attempt.outcome.score for attempt in attempts) / tasks


@pytest.mark.parametrize("kind", KINDS)
def test_a_task_is_done_if_it_was_demonstrated_and_only_then(kind, skills, demonstrations):
    assert score(skills, kind) == 1
    others = [shown for name in KINDS if name != kind for shown in demonstrations[name]]
    assert score(induce(others), kind) == 0


def test_order_direction_and_phrases_come_from_the_demonstrations(skills):
    code = "\n".join(skill.code for skill in skills)
    assert "thing = image_match(picture=2)" in code
    assert "degrees = -numbers[0]" in code
    assert "thing = semantic_match(words=phrases[1]" in code
    assert score([skill for skill in skills if skill.name != LOOKS], "name") == 0


def test_an_instruction_in_slightly_other_words_is_done_and_a_strange_one_is_not(skills):
    for instruction, moves in [("Bitte auf {1} lege {2}", 1), ("Wirf {1} weit weg von {2}", 0)]:
        attempt, table = attempt_at("lay")
        table.instruction = instruction
        Robot().act(attempt, briefing(skills))
        assert attempt.calls == attempt.outcome.score == moves


def test_a_turn_that_shifts_the_thing_is_still_a_turn(demonstrations):
    first, *rest = demonstrations["spin"]
    shifted = replace(first.moves[0], target=first.moves[0].source + 7)
    (skill,) = induce([replace(first, moves=[shifted]), *rest])
    assert "PickRotate" in skill.code


def test_an_episode_that_cannot_be_followed_is_passed_over():
    good = demonstrated("lay", 0)
    call = good.messages[2]["tool_calls"][0]
    for arguments in ("{}", '{"pick": "here", "place": 1}', '{"pick": [900, 9], "place": [1, 1]}'):
        call["function"]["arguments"] = arguments
        assert demonstration_of(good, plain_table) is None
    assert demonstration_of(Episode([{"role": "user", "content": "Hi"}]), plain_table) is None


def test_plans_are_gated_kept_and_undone(memory, monkeypatch):
    monkeypatch.setattr(learner, "WATCHED", 10)
    env, agent = Drawn(("lay", "spin")), Agent(memory=memory)

    def success():
        return evaluate(Player(memory.store, None), env, episodes=4).metrics["success"]

    assert success() == 0
    assert [verdict.outcome for verdict in agent.learn(env, episodes=12).verdicts] == ["approved"]
    assert [e.source for e in memory.store.episodes.training()[-2:]] == ["student"] * 2
    assert success() == 1
    assert agent.learn(env, episodes=2).verdicts == []
    memory.undo(memory.live.skills[0].id)
    assert success() == 0.5


def test_the_recorded_oracle_teaches_six_plans(shared_data):
    from tests.robot.recorded import episode_in, folders

    shown = [demonstration_of(episode_in(folder), plain_table) for folder in folders(shared_data)]
    skills = induce([demonstration for n, demonstration in enumerate(shown) if n % 5])
    assert sum(bool(skill.needs) for skill in skills) == 6
    assert sum(reproduces(skills, held_out) for held_out in shown[::5]) >= 5
    assert not reproduces(skills, replace(shown[0], moves=shown[0].moves[::-1]))
