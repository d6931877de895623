import json

import pytest

from byheart.agent.own_lessons import cap_in
from byheart.cli.main import main
from byheart.errors import BadInput
from tests.agent.desk import put_live

MINE = "- Verify  the customer's identity before refunds"


def texts(memory):
    return [lesson.text for lesson in memory.live.lessons]


def test_a_persons_lesson_is_live_and_pinned_as_written_and_replaces_its_twin(memory):
    put_live(memory, "Please verify a customer's identity before any refund.")
    id = memory.teach(f"{MINE}\n")
    assert memory.teach(MINE) == id
    assert texts(memory) == [MINE]
    assert list(memory.store.history.held("pin")) == [id]
    assert memory.verdicts()[-1].by_hand and not memory.status()["waiting"]
    with pytest.raises(BadInput, match="says the same"):
        memory.teach("Verify a customer's identity before refunding.")


def test_a_person_may_bring_back_or_respell_their_lesson(memory):
    memory.undo(memory.teach(MINE))
    memory.teach(MINE)
    memory.teach(MINE.upper())
    assert texts(memory) == [MINE.upper()]


@pytest.mark.parametrize("text", ["", " ", None, "x" * 241, "One.\nTwo.", "a\x1b[2J", "a\udc80"])
def test_what_cannot_be_a_lesson_is_refused(memory, text):
    with pytest.raises(BadInput, match="A lesson"):
        memory.teach(text)
    assert memory.live.id == 0


def test_the_command_keeps_to_the_cap_and_remembers_it(memory, tmp_path, capsys):
    home = ["--home", str(tmp_path / "home"), "--json"]
    assert main(["teach", MINE, "--max-lessons", "1", *home]) == 0
    assert json.loads(capsys.readouterr().out)["lessons"] == 1
    with pytest.raises(BadInput, match="full at 1"):
        memory.teach("回答要简短。")
    assert main(["teach", "", "--max-lessons", "9", *home]) == 1
    assert cap_in(memory.store) == 1
    assert main(["teach", "回答要简短。", "--max-lessons", "2", *home]) == 0
    assert texts(memory) == [MINE, "回答要简短。"]
