"""The robot's learner: skills from demonstrations, with no model."""

from collections.abc import Iterator
from functools import partial

from byheart.envs.attempt import Attempt
from byheart.gate.rules import INDIFFERENCE
from byheart.gate.versions import Skill, Version
from byheart.learner import Draft, Policy, Study
from byheart.pilot import Briefing, Pilot
from byheart.robot.demonstrations import Demonstration, demonstration_of
from byheart.robot.induction import induce, reproduces
from byheart.robot.repertoire import own
from byheart.robot.segmenters import Segmenter

WATCHED = 72
"""After so many demonstrations it tries its own plans, and needs the teacher only on a failure."""
NEWEST = 1000
"""The most demonstrations that are read."""


class PlanLearner:
    form = "skills"
    episodes = 120

    def __init__(self, pilot: Pilot, segmenter: Segmenter) -> None:
        self._pilot, self._segmenter = pilot, segmenter
        self._read: dict[str, Demonstration | None] = {}
        self._rehearsed: list[Skill] = []

    def practice(self, study: Study) -> Policy | None:
        if own(study.live().skills) or sum(bool(e.success) for e in study.episodes()) < WATCHED:
            return None
        self._rehearsed = self._rehearsed or induce(self._demonstrations(study))
        version = Version(study.live().id, tuple(self._rehearsed))
        return partial(self._rehearse, Briefing(version, "skills", None, study.meter, study.files))

    def drafts(self, study: Study) -> Iterator[Draft]:
        shown, live = self._demonstrations(study), own(study.live().skills)
        skills = induce(shown)
        before, after = (sum(reproduces(s, d) for d in shown) for s in (live, skills))
        # The gate would play hundreds of probes only to refuse a smaller gain.
        if after - before > INDIFFERENCE * len(shown):
            plans = sum(bool(skill.needs) for skill in skills)
            summary = f"{plans} plans, which repeat {after} of {len(shown)} demonstrations"
            yield Draft(summary, skills, [skill.id for skill in live], "skills", "skills")
        elif live:
            study.progress.note(f"The live plans repeat {before} of {len(shown)} demonstrations.")
        else:
            study.progress.note(f"No plan explains 3 of the {len(shown)} demonstrations.")

    def _rehearse(self, briefing: Briefing, attempt: Attempt) -> None:
        self._pilot.act(attempt, briefing)
        if attempt.outcome.score < 1:
            self._pilot.advise(attempt, briefing)

    def _demonstrations(self, study: Study) -> list[Demonstration]:
        # Words and looks are shared, so one scope's must stay out of them.
        episodes = [e for e in study.episodes() if e.success and not e.scope][-NEWEST:]
        for done, episode in enumerate(episodes, 1):
            if episode.id not in self._read:
                self._read[episode.id] = demonstration_of(episode, self._segmenter)
                study.progress.step("Reading demonstrations", done, len(episodes))
        return [shown for episode in episodes if (shown := self._read[episode.id])]
