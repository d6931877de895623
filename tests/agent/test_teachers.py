import sys

from byheart.agent.teachers import Teaching, count_teaching, load_teacher
from byheart.experience.episode import Episode
from tests.agent.desk import chat


def test_a_folder_named_like_a_model_does_not_hide_the_model(tmp_path, monkeypatch):
    (tmp_path / "llama3").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert load_teacher("llama3:latest").name == "openai:llama3:latest"


def test_skills_are_charged_only_with_the_practice_in_which_they_taught():
    teaching = {}
    count_teaching(teaching, [Episode(chat("Go"), success=True, route="skills")], {"skills": 2})
    count_teaching(teaching, [], {"skills": 50})
    assert teaching == {"skills": Teaching(1, 1, seconds=2)}
