import json
import lzma
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from byheart.cli import main
from byheart.formats import imports
from byheart.gate.probes import key_of
from byheart.gate.versions import Adapter, Version
from byheart.skills.chains import induce
from byheart.store.store import Store
from tests.formats.samples import LOGS, MESSAGES
from tests.skills.chains.logs import desk, reads

KEY = "sk-proj-" + "a1B2" * 10


@pytest.fixture
def byheart(tmp_path, capsys):
    """Runs a command in an empty folder, and gives its stdout and stderr."""

    def byheart(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    with chdir(tmp_path):
        yield byheart


def write(name, *records):
    lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
    Path(name).write_text("\n".join(lines))


def said(text, **labels):
    return {"messages": [{"role": "user", "content": text}], **labels}


def counts(printed):
    result = json.loads(printed.out)
    return result["added"], result["already"], result["skipped"]


def make_live(*items):
    store = Store(".byheart")
    store.versions.happen("approve", store.versions.add(Version(0, items)))


@pytest.mark.parametrize("name", LOGS)
def test_importing_twice_adds_nothing(byheart, name):
    write("log", *LOGS[name])
    assert counts(byheart("import log log --json")) == (1, 1, 0)
    assert json.loads(byheart("export").out)["messages"] == MESSAGES


def test_equal_lines_are_separate_attempts_and_a_grown_file_adds_the_rest(byheart):
    write("log", said("a"), said("a"))
    assert counts(byheart("import log --json")) == (2, 0, 0)
    write("log", said("a"), said("a"), said("a"), said("b"))
    assert counts(byheart("import log --json")) == (2, 2, 0)


def test_the_summary_says_what_was_taken_and_what_was_not(byheart):
    write("log", {"messages": MESSAGES, "reward": 1}, "{oops", said("a"), said("b", reward=KEY))
    out, err = byheart("import log")
    assert "log, line 2: not valid JSON" in err and "log, line 4: reward must be" in err
    assert KEY not in err
    assert out.splitlines()[2].split() == ["log", "2", "0", "2", "2", "1"]
    assert "Episodes added: 2. Already there: 0. Records skipped: 2." in out


def test_a_file_that_cannot_be_read_fails_the_command_but_not_the_other_files(byheart):
    write("good", said("a"), *['{"\\ud83d\\u001b": 1}'] * 30)
    write("bad", "role,content")
    printed = byheart("import absent bad good --json", 1)
    assert counts(printed) == (1, 0, 31)
    assert "Cannot read absent" in printed.err and "10 more were skipped" in printed.err
    assert "\x1b" not in printed.err
    assert [bool(file["error"]) for file in json.loads(printed.out)["files"]] == [True, True, False]


def test_labels_from_the_command_give_way_to_those_in_the_log(byheart):
    write("log", said("a", task_id=1), said("b", scope="ann", topic="swap"))
    byheart("import log --scope shop --topic refund --dataset may")
    (first,) = json.loads(byheart("export --scope shop --json").out)
    assert (first["topic"], first["dataset"]) == ("refund", "may")
    assert json.loads(byheart("export --topic swap").out)["scope"] == "ann"
    assert "--scope must be text" in byheart("import log --scope=", 1).err


def test_credentials_are_masked_and_the_log_is_still_known_again(byheart):
    write("log", said(f"Use {KEY} for ann@example.com"))
    byheart("import log")
    assert "Use [masked] for ann@example.com" in byheart("export").out
    assert not any(KEY.encode() in file.read_bytes() for file in Path(".byheart").iterdir())
    assert counts(byheart("import log --json")) == (0, 1, 0)


def test_a_long_file_shows_its_progress(byheart, monkeypatch):
    monkeypatch.setattr(imports, "LONG", 1)
    write("log", said("a " * 2**20))
    assert "log, MB: 2/2" in byheart("import log").err


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "deep/out.xz"])
def test_an_export_imports_as_it_was_with_each_task_on_its_side(byheart, name):
    store = Store(".byheart")
    episodes = [replace(e, success=True, topic="订单") for e in desk(40, scoped=True)]
    # Sides that no draw would give.
    store.tasks.sides("", [key_of(e) for e in episodes[:5]], True)
    store.tasks.sides("", [key_of(e) for e in episodes[5:]], False)
    store.episodes.put(episodes)
    byheart(f"export --out {name}")
    assert counts(byheart(f"import {name} --json")) == (0, 40, 0)
    assert counts(byheart(f"import {name} --json --home other")) == (40, 0, 0)
    assert list(Store("other").episodes.all()) == list(store.episodes.all())
    assert "--force" in byheart(f"export --out {name}", 1).err


def test_a_pipe_carries_any_script_whatever_the_locale(byheart):
    write("log", said("订单 \ud83d"))
    byheart("import log")
    program = [sys.executable, "-c", "from byheart.cli import main; main()"]
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    out = subprocess.run([*program, "export"], capture_output=True, env=ascii_only).stdout
    assert json.loads(out)["messages"][0]["content"] == "订单 \ud83d"
    subprocess.run([*program, "import", "-", "--home", "other"], input=lzma.compress(out))
    assert byheart("export --home other").out == out.decode()


def test_exported_skills_run_on_plain_functions(byheart):
    @dataclass
    class Member:
        loan_ids: tuple[str, ...]

    Store(".byheart").episodes.put(episodes := desk(8))
    make_live(*induce(episodes, reads))
    source = byheart("export skills").out
    module = {}
    exec(source, module)
    module["use_tools"](
        {
            "find_member": lambda email: '"m1"\n',
            "get_member": lambda member_id: Member(("LN-1",)),
            "get_loan": lambda loan_id: "due",
        }
    )
    assert module["find_member_and_more"]("a@example.com") == {
        "find_member(email='a@example.com')": "m1",
        "get_member(member_id='m1')": {"loan_ids": ["LN-1"]},
        "get_loan(loan_id='LN-1')": "due",
    }
    byheart("export skills -o skills.py")
    assert Path("skills.py").read_text() == source
    assert json.loads(byheart("export skills --json").out) == {"module": source}
    (folder,) = json.loads(byheart("export agent-skills -o out --json").out)["written"]
    assert 'name: "find-member-and-more"' in Path(folder, "SKILL.md").read_text()
    assert "Version 0 has no skills" in byheart("export skills --version 0", 1).err


def test_adapters_are_copied_out_under_their_topic(byheart):
    with Store(".byheart").files.writing("w") as folder:
        for name in ("adapter_config.json", "adapter_model.safetensors", "training.json"):
            (folder / name).write_text(name)
    make_live(Adapter(topic="Refund", folder="w", model="m"))
    byheart("export adapters -o out")
    assert Path("out/refund/adapter_config.json").read_text() == "adapter_config.json"
    assert Path("out/refund/training.json").exists()


def test_a_mistyped_home_costs_no_backup_and_passes_for_no_erasure(byheart):
    Path("backup").write_text("episodes")
    assert "left as it is" in byheart("export --home typo -o backup --force", 1).err
    assert Path("backup").read_text() == "episodes"
    assert "no store" in byheart("forget --home . --scope ann", 1).err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("adapters", "--out"),
        ("adapters -o out", "no adapters"),
        ("skills --scope ann", "--scope does not apply"),
        ("skills --version 9", "no version 9"),
        ("--version 1", "--version does not apply"),
        ("-o . --force", "not a file"),
    ],
)
def test_an_export_that_cannot_be_made_says_why(byheart, command, cause):
    assert cause in byheart(f"export {command}", 1).err


def test_skills_learned_from_a_real_log_save_a_tenth_of_the_calls(byheart, shared_data):
    Path("log").symlink_to(shared_data / "logs/tau-bench/retail.jsonl.xz")
    assert counts(byheart("import log --json")) == (229, 0, 0)
    byheart("learn --read-only get_* --read-only find_*")
    result = json.loads(byheart("eval --json").out)
    assert 0.10 <= result["calls_saved"] <= 0.26
    assert result["mismatches"] == result["model_calls"] == 0
    tools = {tool for skill in Store(".byheart").versions.live.skills for tool in skill.tools}
    assert all(tool.startswith(("get_", "find_")) for tool in tools)
