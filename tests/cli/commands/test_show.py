import json

from byheart.cli import main
from tests.agent.desk import chat, put_live


def test_a_lesson_is_shown_with_how_tasks_fared(memory, capsys):
    memory.record(chat("Stamp it"), False, topic="forms")
    put_live(memory, "Stamp first.")
    memory.record(chat("Stamp that"), True, topic="forms")
    assert main(["show", memory.live.lessons[0].id, "--home", memory.store.home, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)["record"]
    assert record == {"tasks": 1, "score": 1.0, "gain": 1.0}
