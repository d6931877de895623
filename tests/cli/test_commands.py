import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from byheart.cli import main
from byheart.cli.main import COMMANDS
from tests.agent.desk import chat, draft, lookups


@pytest.fixture
def cli(memory, capsys):
    """Runs a command, and returns what it printed; with --json, as a value."""

    def run(*words, status=0):
        assert main([*map(str, words), "--home", str(memory.store.folder)]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in words else out + err

    return run


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_import_and_help_load_nothing_heavy():
    code = (
        "import sys, byheart.cli\ntry: byheart.cli.main(['--help'])\nfinally: print(*sys.modules)"
    )
    loaded = set(python(code).stdout.split())
    assert "byheart.cli" in loaded
    assert not loaded & {"torch", "openai", "numpy", "sqlalchemy", "rich", "pydantic"}
    loaded = set(
        python("import sys; from byheart import Agent; print(*sys.modules)").stdout.split()
    )
    assert "byheart.agent.agent" in loaded
    assert not loaded & {"torch", "openai", "aiohttp"}


def test_a_missing_extra_gives_the_install_command(tmp_path):
    words = ["learn", "crafter", "--home", str(tmp_path)]
    done = python(
        f"import sys, byheart.cli; sys.modules['crafter'] = None; byheart.cli.main({words})"
    )
    assert 'pip install ".[crafter]"' in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_home_and_json(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert {"--home", "--json"} <= set(capsys.readouterr().out.split())


def test_from_logs_to_a_skill_and_back(cli, memory):
    for number in range(1000, 1060):
        memory.record(lookups(number), success=True, scope=f"u{number}")
    assert "--read-only find_form" in cli("learn")
    assert "approved" in cli("learn", "--read-only", "find_*")
    assert cli("eval", "--json")["calls_saved"] == pytest.approx(1 / 3)
    assert cli("eval", "--version", 0, "--json")["calls_saved"] == 0
    name = memory.live.skills[0].name
    assert f"def {name}" in cli("show", name)
    assert name in cli("show") and "Probes" in cli("show", 1) and "empty" in cli("show", "v0")
    assert cli("show", 1, "--json")["outcome"] == "approved"
    assert cli("pin", name, "--json")["skills"] == 1
    assert name in cli("status")
    assert cli("unpin", "--json")["items"] == [f"skill:{name}"]
    assert cli("rollback", "--json")["skills"] == 0
    assert cli("learn", "--json")["version"] == 0
    assert cli("rollback", "v1", "--json")["skills"] == 1
    assert cli("undo", name, "--json")["skills"] == 0
    assert cli("forget", "--scope", "u1000", "--json")["episodes"] == 59
    actions = [event["action"] for event in cli("log", "--json")["events"]]
    assert actions == ["approve", "pin", "unpin", "rollback", "rollback", "undo", "forget"]


def test_approval_by_hand_is_logged_as_such(cli, memory):
    assert "10%" in cli("approve", draft(memory, "Be brief."), "--trial", 0.1)
    assert "on trial" in cli("status")
    cli("approve", 2)
    assert "approve by hand" in cli("log")
    assert cli("log", "--json")["verdicts"][1]["by_hand"]


def test_stored_text_stays_text(cli, memory):
    text = "[bold]x[/nope] \x1b]0;title\x07 :smile:"
    cli("approve", draft(memory, text))
    for shown in (cli("show"), cli("show", 1), cli("show", memory.record(chat(text)))):
        assert "[bold]x[/nope]" in shown and ":smile:" in shown
        assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("learn chess", "no environment 'chess'"),
        ("learn nowhere:Env", "cannot be imported"),
        ("learn json:nothing", "has no attribute 'nothing'"),
        ("learn", "no episodes"),
        ("eval", "No episode is held out"),
        ("eval tests.agent.desk:Desk --route adapter", "no adapter"),
        ("eval tests.agent.desk:Desk --data x", "no data folder"),
        ("show 4", "no draft 4"),
        ("rollback", "no earlier version"),
    ],
)
def test_an_error_names_its_cause(cli, words, cause):
    assert cause in cli(*words.split(), "--json", status=1)["error"]


def test_ctrl_c_loses_nothing_and_the_same_command_goes_on(memory):
    pytest.importorskip("crafter")
    words = ["learn", "crafter", "--episodes", "6", "--max-probes", "2", "--json"]
    command = [sys.executable, "-m", "byheart", *words, "--home", memory.store.folder]
    # A shell has its background jobs ignore Ctrl-C, and their children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=heed, **pipes) as process:
        while memory.status()["episodes"] < 1:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    before = memory.status()["episodes"]
    done = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert before + done["episodes"] == memory.status()["episodes"] == 6
