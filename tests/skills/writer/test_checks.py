import pytest

from byheart.errors import SkillError
from byheart.experience.episode import Episode
from byheart.experience.privacy import Privacy
from byheart.gate.versions import Skill
from byheart.skills.writer.checks import checked
from tests.skills.faults import TOOLS, skill_of

LOW = skill_of("def low():\n    go(place='mill')", ())
LIBRARY = {"low": LOW, "high": skill_of("def high():\n    low()", ["low"])}
PRIVACY = Privacy([Episode([{"role": "user", "content": "I am kd_4471."}], scope="u7")])


def check(name, code):
    skill = Skill(name=name, description="", code=code, tools=())
    return checked(skill, TOOLS, LIBRARY, PRIVACY, patches=name in LIBRARY)


def test_tools_calls_and_parameters_are_read_from_the_code():
    skill = check("job", "def job(thing: str, n: int = 1):\n    low()\n    take(thing=thing)")
    assert (skill.tools, skill.calls) == (("take",), ("low",))
    assert skill.parameters["required"] == ["thing"]
    assert skill.parameters["properties"]["n"] == {"type": "integer"}


@pytest.mark.parametrize(
    ("name", "code", "reason"),
    [
        ("job", "def job(:", "not valid Python"),
        ("job", "import os\ndef job(): pass", "one plain function"),
        ("job", "def job(): go('mill')", "keyword arguments only"),
        ("job", "def job(): go(place=where)", "where is not defined"),
        ("job", "def job(): job()", "cycle"),
        ("job", "def job(): take(thing='kd_4471')", "belongs to one user"),
        pytest.param("job", f"def job(): '{'x' * 200_000}'", "at most 200,000", id="long"),
        pytest.param("job", "def job(): return 1" + "+1" * 600, "100 levels deep", id="deep"),
        ("go", "def go(): pass", "is taken"),
        ("low", "def low(): high()", "cycle"),
        ("low", "def low(x): pass", "signature must stay"),
        ("low", "def low():" + "\n    go(place='mill')" * 40, "at most 30 lines"),
    ],
)
def test_bad_code_is_refused_with_the_reason(name, code, reason):
    with pytest.raises(SkillError, match=reason):
        check(name, code)
