import pytest

from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.gate.versions import Lesson, Version
from byheart.lessons.record import Record, records

LESSON = Lesson(text="Count the change twice.")


def version(id):
    if id > 2:
        raise BadInput("There is no such version.")
    return Version(id, (LESSON,) * (id == 2))


def record(*episodes):
    return records([LESSON], episodes, version)[LESSON.id]


def done(success, version=2, **fields):
    return Episode([{"role": "user", "content": "Go."}], success=success, version=version, **fields)


def test_a_lesson_is_not_blamed_for_a_hard_topic():
    easy = [done(True, 1, topic="easy")] * 9
    hard = [done(False, 1, topic="hard"), done(False, topic="hard"), done(True, topic="hard")]
    assert record(*easy, *hard) == Record(2, 0.5, 0.5)


@pytest.mark.parametrize(
    "other",
    [
        done(True, task_id="a"),
        done(None),
        done(True, source="teacher"),
        done(True, route="skills"),
        done(True, route="adapter"),
        done(True, version=99),
    ],
)
def test_retries_and_tasks_that_no_prompt_of_ours_decided_do_not_count(other):
    assert record(done(False, task_id="a"), other) == Record(1, 0.0, None)


def test_the_base_route_counts_as_without():
    assert record(done(False), done(True, route="base")).gain == -1
