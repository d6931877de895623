"""The learner of lessons: retire one that does not help, reflect, and merge in what is new."""

from collections.abc import Iterator
from random import Random

from byheart.errors import UnreadableReply
from byheart.experience.episode import Episode
from byheart.experience.messages import text_of
from byheart.experience.privacy import Privacy
from byheart.gate.versions import Lesson, Version
from byheart.learner import Draft, Study
from byheart.lessons.critic import Critic
from byheart.lessons.merge import Edits, Merge
from byheart.lessons.reflect import chosen, lesson_from, success_beside, too_particular
from byheart.lessons.retirement import retirement
from byheart.models.base import Model


class LessonLearner:
    form = "lessons"
    episodes = 6

    def practice(self, study: Study) -> str:
        """Lessons are for the route that shows them, so that is the one whose faults matter."""
        return "retrieval"

    def drafts(self, study: Study) -> Iterator[Draft]:
        if study.model is None:
            study.progress.note("No lessons were learned: writing them needs a model.")
            return
        # First, so that a new lesson can have its place.
        if draft := retirement(study):
            yield draft
        if draft := _Round(study, study.model).draft():
            yield draft


class _Round:
    def __init__(self, study: Study, model: Model) -> None:
        self._study = study
        self._critic = Critic(model, study.meter)
        self._note = study.progress.note
        self._effort = self._critic.effort
        self._episodes = study.episodes()
        self._privacy = Privacy(self._episodes)
        self._live = study.live()
        held = study.held()
        self._kept = [lesson for lesson in self._live.lessons if lesson.id not in held]
        self._pinned = [item for item in held.values() if isinstance(item, Lesson)]
        self._undone = [item for item in study.undone() if isinstance(item, Lesson)]
        self._merge = Merge(
            self._kept, self._pinned, self._undone, self._privacy.leaks, study.max_lessons
        )

    def draft(self) -> Draft | None:
        used = {id for lesson in self._kept + self._pinned + self._undone for id in lesson.episodes}
        random = Random(f"{self._study.seed} {len(self._episodes)} {self._live.id}")
        episodes = chosen(self._episodes, used, self._effort.reflections, random)
        if not episodes:
            self._note("No lessons were learned: no new episode has an outcome or a correction.")
            return None
        for done, episode in enumerate(episodes):
            self._study.progress.step("Reflecting", done, len(episodes))
            if refusal := self._reflect(episode):
                self._note(f"No lesson from episode {episode.id}: {refusal}.")
        self._study.progress.step("Reflecting", len(episodes), len(episodes))
        if self._merge.needs_review and not self._review():
            return None
        lessons, left_out = self._merge.lessons()
        if left_out:
            cap = self._study.max_lessons
            self._note(f"The list is full at {cap} lessons. New ones left out: {left_out}.")
        return _draft(Version(items=tuple(self._kept)), Version(items=tuple(lessons)))

    def _reflect(self, episode: Episode) -> str | None:
        """Propose an episode's lesson, or say why there is none."""
        shown = self._privacy.anonymised(episode)
        success = success_beside(episode, self._episodes)
        try:
            text, messages = lesson_from(self._critic, shown, self._live.lessons, success)
        except UnreadableReply as error:
            return f"the reply could not be read ({error})"
        if not text:
            return "the model found nothing general in it"
        refusal = too_particular(text, episode, shown, " ".join(map(text_of, messages[:-1])))
        refusal = refusal or self._merge.propose(Lesson(text=text, episodes=(episode.id,)))
        return refusal and f"one was written, but {refusal}"

    def _review(self) -> bool:
        """Have the model edit the list. Unreviewed, a new lesson might revive an undone one."""
        if self._effort.brief:
            return True  # A small model cannot edit a list, so only the checks on words apply.
        try:
            reply = self._critic.ask(self._merge.prompt(), Edits)
        except UnreadableReply as error:
            self._note(f"The lessons are unchanged: the merge could not be read ({error}).")
            return False
        refusals = [self._merge.apply(edit) for edit in reply.edits]
        for refusal in dict.fromkeys(filter(None, refusals)):
            self._note(f"An edit to the lessons was refused: {refusal}.")
        return True


def _draft(before: Version, after: Version) -> Draft | None:
    added, dropped = after.by_id.keys() - before.by_id, before.by_id.keys() - after.by_id
    # More episodes behind the same words change no prompt, so there is nothing to test.
    if not added and not dropped:
        return None
    return Draft(
        f"Lessons: {len(added)} new, {len(dropped)} dropped",
        put=[item for item in after.changes_from(before).values() if item],
        drop=sorted(dropped),
        before="retrieval",
        after="retrieval",
    )
