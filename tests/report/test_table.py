from dataclasses import replace

from tests.robot.drawn import attempt_at

# isort: split
from byheart.envs.table import showing
from byheart.experience.episode import Episode
from byheart.gate.versions import Skill
from byheart.report import render
from byheart.report.table import drawing
from byheart.robot.pilot import Robot
from byheart.robot.repertoire import TOOLS, parameters
from tests.robot.parts import briefing

CODE = """def astray(pictures, phrases, numbers):
    return [{"action": "PickPlace", "pick": image_match(picture=2)["id"], "place": "aside"}]
"""


def failed():
    cues = {"auf": 1, "{thing}": 2}
    skill = Skill(
        name="astray", description="", code=CODE, tools=TOOLS, parameters=parameters(0), needs=cues
    )
    (attempt, _), robot = attempt_at("lay"), Robot()
    robot.act(attempt, told := briefing([skill]))
    robot.advise(attempt, told)
    return Episode(attempt.messages, attempt.toolbox.specs, success=False)


def test_a_failed_trial_has_masks_matches_arrows_and_its_reflection(memory):
    memory.store.episodes.put([failed()])
    page = render(memory.store)
    assert (page.count("<polygon"), page.count('class="matched"')) == (4, 1)
    assert page.count('class="move"') == 1
    assert "= {2}</text>" in page
    assert "<b>Reflection</b> An error in the plan." in page
    assert "[image_url]" not in page


def test_only_a_robots_own_images_and_numbers_are_drawn():
    episode = failed()
    assert drawing(replace(episode, tools=[])) is None
    for url in ("table.png", 'data:image/png;base64,"><b>', "data:image/png;base64," + "A" * 10**6):
        assert drawing(replace(episode, messages=[showing("Look", [url])])) is None
    move = next(m for m in reversed(episode.messages) if m.get("tool_calls"))
    move["tool_calls"][0]["function"]["arguments"] = '{"pick": ["<b>", 1], "place": [1, 1]}'
    assert drawing(episode) is None
