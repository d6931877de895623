from byheart.cli.main import main
from byheart.cli.options import model_note
from tests.agent.desk import Desk


def test_a_model_that_never_answered_is_not_remembered(memory, capsys):
    memory.store.keep(note := model_note(Desk()), "openai:good")
    words = ["learn", "tests.agent.desk:Desk", "--forms", "lessons", "--model", "python:typo:Model"]
    assert main([*words, "--home", memory.store.home]) != 0
    assert "cannot be imported" in capsys.readouterr().err
    assert memory.store.note(note) == "openai:good"
