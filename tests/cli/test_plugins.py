import json
import subprocess
import sys

OWN = """
from byheart import Outcome, Task
from byheart.gate.versions import Lesson
from byheart.learner import Draft
from byheart.models.base import Reply


class Greetings:
    name, tools = "greetings", []

    def tasks(self, split, seed):
        return (Task(f"{split} {n}", f"Greet guest {n}") for n in range(99))

    def start(self, task):
        return self

    def outcome(self, answer):
        return Outcome(float(answer == "Hello"))


class Parrot:
    def complete(self, prompt):
        return Reply("Hello" if "Say hello" in str(prompt.messages) else "Hm")


class Nag:
    form, episodes = "nagging", 2

    def practice(self, study):
        return None

    def drafts(self, study):
        if not any(episode.success for episode in study.episodes()):
            yield Draft("Nag", [Lesson(text="Say hello.")])
"""


def test_an_environment_a_model_and_a_learner_need_one_file_and_no_edit(tmp_path):
    def byheart(command):
        words = [sys.executable, "-P", "-m", "byheart", *command.split(), "--json"]
        return json.loads(subprocess.run(words, cwd=tmp_path, capture_output=True).stdout)

    (tmp_path / "own.py").write_text(OWN)
    learned = byheart("learn own:Greetings --model python:own:Parrot --forms own:Nag")
    assert [(v["form"], v["outcome"]) for v in learned["verdicts"]] == [("nagging", "approved")]
    assert byheart("eval own:Greetings")["metrics"]["success"] == 1
    assert "lacks form" in byheart("learn own:Greetings --forms own:Parrot")["error"]
