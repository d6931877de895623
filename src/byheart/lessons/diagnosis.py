"""Reflecting on a failure: locate the error, recall related lessons, and name the cause."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from byheart.errors import UnreadableReply
from byheart.experience.episode import Episode
from byheart.experience.messages import Message, shorten
from byheart.gate.versions import Lesson
from byheart.lessons.critic import Critic
from byheart.lessons.locate import Finding, locate
from byheart.lessons.summary import deeds, summary
from byheart.lessons.templates import prompt
from byheart.lessons.wording import MAX_LENGTH, Sentence, one_line, overlap

RELATED = 3
"""Lessons that a diagnosis is shown."""


class Diagnosis(BaseModel):
    # All four are asked for, but half a reply is still of use: as advice, or as a lesson.
    model_config = ConfigDict(
        json_schema_extra={"required": ["cause", "advice", "lesson", "general"]}
    )
    cause: Sentence
    advice: Sentence = ""
    lesson: Sentence = ""
    general: bool = False


@dataclass(frozen=True)
class Advice:
    """For the next trial of one task. `str(advice)` is prompt text, and is empty if it has none."""

    text: str
    cause: str = ""
    stages: tuple[str, ...] = ()
    """Where the error was located: `choice`, `plan`, both or neither."""

    def __str__(self) -> str:
        return f"{self.cause} {self.text}".strip() if self.text else ""


def advise(
    critic: Critic, episode: Episode, lessons: Sequence[Lesson] = (), earlier: Sequence[str] = ()
) -> Advice:
    """`earlier` is the advice that this task has had already."""
    if critic.effort.brief:
        text = critic.sentence(prompt("advice", summary(episode, critic.effort.room)))
        return Advice(_clipped(text))
    finding = located(critic, episode)
    messages = diagnosis_prompt(episode, critic.effort.room, finding, lessons, earlier)
    found = critic.ask(messages, Diagnosis)
    return Advice(_clipped(found.advice), _clipped(found.cause), finding.stages if finding else ())


def located(critic: Critic, episode: Episode) -> Finding | None:
    """None where a person has said what was wrong, or a reply could not be read."""
    with suppress(UnreadableReply):
        return None if episode.correction else locate(critic, episode)
    return None


def diagnosis_prompt(
    episode: Episode,
    room: int,
    finding: Finding | None,
    lessons: Sequence[Lesson],
    earlier: Sequence[str] = (),
    success: Episode | None = None,
) -> list[Message]:
    """`success` is an episode of the same task that went well."""
    parts = [summary(episode, room)]
    parts += [f"check: {finding}"] if finding else []
    about = f"{shorten(episode.request, room // 20)} {finding.difference if finding else ''}"
    parts += [f"known lesson: {lesson.text}" for lesson in related(lessons, about)]
    parts += [f"earlier advice: {shorten(text, room // 20)}" for text in earlier[-RELATED:]]
    if success:
        parts.append(f"\nAnother attempt at this task succeeded:\n{deeds(success, room // 4)}")
    return prompt("failure", "\n".join(parts))


def related(lessons: Sequence[Lesson], text: str) -> list[Lesson]:
    likeness = {lesson: overlap(lesson.text, text) for lesson in lessons}
    return sorted(filter(likeness.get, lessons), key=lambda lesson: -likeness[lesson])[:RELATED]


def _clipped(text: str) -> str:
    return shorten(one_line(text), 2 * MAX_LENGTH)
