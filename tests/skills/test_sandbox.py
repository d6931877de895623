import pytest

from byheart.errors import SkillError, ToolError
from byheart.experience.messages import Call
from byheart.gate.versions import Skill
from byheart.skills.sandbox import run_skill


def run(body, make=lambda call: call.arguments, **arguments):
    code = f"def job({', '.join(arguments)}):\n" + "\n".join(f"    {x}" for x in body.splitlines())
    skill = Skill(name="job", description="", code=code, tools=("echo", "odd-name"))
    return run_skill(skill, arguments, make, lambda: {"coins": 3})


def test_a_skill_reaches_its_arguments_tools_and_state():
    body = "return [echo(a=n), call_tool('odd-name', {'b': 2}), state()]"
    assert run(body, n=1) == [{"a": 1}, {"b": 2}, {"coins": 3}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("while True:\n    pass", "time limit"),
        ("while True:\n    state()", "limit"),
        ("return 'x' * 10**10", "memory limit"),
        ("x = []\nwhile True:\n    x.append('y' * 10**6)", "memory limit"),
        ("return job()", "recursion"),
        ("import socket\nsocket.socket()", "may not use files or the system .import socket"),
        ("import subprocess", "may not use files or the system .import subprocess"),
        ("import os\nreturn os.getenv('HOME')", "may not use files or the system"),
        ("return other_tool()", "other_tool is not one of its tools"),
        ("return call_tool('other_tool', {})", "other_tool is not one of its tools"),
        ("return echo(1)", "keyword arguments only"),
        ("return (", "was stopped"),
        pytest.param("x = 1\n" * 25_000, "at most 200,000 characters", id="long"),
        ("x = []\nfor _ in range(150):\n    x = [x]\necho(a=x)", "nested more than 100"),
        ("x = []\nfor _ in range(60):\n    x = [x, x]\nreturn x", "a value may be at most"),
        ("echo(a=['x' * 10**6] * 10**4)", "a value may be at most"),
        ("echo(a={(1, 2): 3})", "arguments of echo must be JSON"),
    ],
)
def test_a_runaway_or_reaching_skill_is_stopped_with_its_cause(body, cause):
    with pytest.raises(SkillError, match=cause):
        run(body)
    assert run("return 1") == 1


@pytest.mark.parametrize(
    "body",
    [
        "return open(path).read()",
        "from pathlib import Path\ntry:\n    Path(path).write_text('new')\nexcept Exception:\n    pass",  # noqa: E501
    ],
)
def test_files_are_out_of_reach(body, tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("old")
    with pytest.raises(SkillError, match="may not use files"):
        run(body, path=str(file))
    assert file.read_text() == "old"


def test_a_tool_error_can_be_caught_but_any_other_abandons_the_skill():
    body = "try:\n    echo()\nexcept Exception as error:\n    return str(error)"
    made = []

    def fail_with(error):
        def make(call):
            made.append(call)
            raise error

        return make

    assert run(body, fail_with(ToolError("no such order"))) == "no such order"
    with pytest.raises(KeyError):
        run(body, fail_with(KeyError()))
    assert made == [Call("echo")] * 2


def calling(name, body, *calls):
    code = f"def {name}():\n    {body}"
    return Skill(name=name, description="", code=code, tools=("echo",), calls=calls)


def test_skills_call_each_other_and_leave_a_trace():
    made, trace = [], []
    library = {"child": calling("child", "echo(a=1); raise ValueError('dry well')")}
    parent = calling("parent", "child()", "child")
    with pytest.raises(SkillError, match=r"parent.*child.*dry well"):
        run_skill(parent, {}, made.append, lambda: {"made": len(made)}, library, trace)
    (child,) = trace[0].steps
    assert (child.before, child.after) == ({"made": 0}, {"made": 1})
    assert child.steps == [Call("echo", {"a": 1})]
    assert "dry well" in child.error


def test_a_cycle_of_skills_is_stopped():
    library = {"a": calling("a", "b()", "b"), "b": calling("b", "a()", "a")}
    with pytest.raises(SkillError, match="16 deep"):
        run_skill(library["a"], {}, print, library=library)
