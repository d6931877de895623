"""From one episode to one proposed lesson."""

from collections.abc import Collection, Sequence
from random import Random

from pydantic import BaseModel

from byheart.experience.episode import Episode
from byheart.experience.messages import Message, user_text
from byheart.experience.privacy import whole_text
from byheart.experience.terms import is_identifier, terms_of
from byheart.experience.words import words
from byheart.gate.versions import Lesson
from byheart.lessons.critic import Critic
from byheart.lessons.diagnosis import Diagnosis, diagnosis_prompt, located
from byheart.lessons.summary import summary
from byheart.lessons.templates import prompt
from byheart.lessons.wording import Sentence, one_line

_RECENT = 30
"""Episodes are drawn from this many of the newest of their kind, as older faults may be mended."""


class Reflection(BaseModel):
    cause: Sentence
    """Asked for first, so that the lesson follows from a diagnosis."""
    lesson: Sentence
    general: bool


def chosen(
    episodes: Sequence[Episode], used: Collection[str], limit: int, random: Random
) -> list[Episode]:
    """Up to `limit` episodes to reflect on, one to a task: corrections, failures, successes."""
    newest = {
        (e.dataset, e.task_id or e.id, _went_wrong(e)): e
        for e in episodes
        if e.id not in used and (e.correction or e.success is not None)
    }.values()

    def drawn(kind: list[Episode]) -> list[Episode]:
        return random.sample(kind[-_RECENT:], len(kind[-_RECENT:]))

    wrong = drawn([e for e in newest if e.correction])
    wrong += drawn([e for e in newest if not e.correction and not e.success])
    # Successes teach less, and so get a quarter of the places at most.
    right = drawn([e for e in newest if not _went_wrong(e)])[: max(limit // 4, 1)]
    return (wrong + right)[:limit]


def lesson_from(
    critic: Critic, episode: Episode, lessons: Sequence[Lesson], success: Episode | None
) -> tuple[str, list[Message]]:
    """The lesson, which is empty if the model finds none that is general, and the last prompt.

    `success` is an episode of the same task that went well.
    """
    room = critic.effort.room
    if critic.effort.brief:
        messages = prompt("brief", summary(episode, room))
        return critic.sentence(messages), messages
    found: Diagnosis | Reflection
    if _went_wrong(episode):
        finding = located(critic, episode)
        messages = diagnosis_prompt(episode, room, finding, lessons, success=success)
        found = critic.ask(messages, Diagnosis)
    else:
        messages = prompt("success", summary(episode, room))
        found = critic.ask(messages, Reflection)
    return one_line(found.lesson) if found.general else "", messages


def success_beside(episode: Episode, episodes: Sequence[Episode]) -> Episode | None:
    """For a failure, the newest success at its task: a later trial's, or the teacher's."""
    # Two scoped episodes would be shown with different stand-ins, and so seem to differ.
    if episode.scope or not (episode.task_id and _went_wrong(episode)):
        return None
    task = (episode.dataset, episode.task_id, episode.scope)
    same = (e for e in reversed(episodes) if (e.dataset, e.task_id, e.scope) == task)
    return next((e for e in same if not _went_wrong(e)), None)


def too_particular(lesson: str, episode: Episode, shown: Episode, instructions: str) -> str | None:
    """Why a lesson is not general, if so. `shown` is `episode` as anonymised for the model."""
    said = user_text(shown.messages)
    if any(_plain(lesson) in _plain(text) for text in (said, instructions)):
        return "it only repeats its prompt"
    values = set(filter(is_identifier, terms_of(said.casefold())))
    if not values.isdisjoint(terms_of(lesson.casefold())):
        return "it names a value of one task"
    if shown is not episode and (_words(shown) - _words(episode)).intersection(words(lesson)):
        return "it names a value of one task"
    return None


def _went_wrong(episode: Episode) -> bool:
    return bool(episode.correction) or not episode.success


def _plain(text: str) -> str:
    return " ".join(words(text))


def _words(episode: Episode) -> set[str]:
    return set(words(whole_text(episode)))
