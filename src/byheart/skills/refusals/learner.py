"""Learns a network of skills from what a world's refusals say. No model is asked."""

import json
from collections.abc import Iterator
from copy import deepcopy

from byheart.envs.attempt import Attempt
from byheart.errors import BadInput
from byheart.experience.messages import text_of
from byheart.learner import Draft, Policy, Study
from byheart.skills.induction.evidence import playable
from byheart.skills.induction.upkeep import kept_out
from byheart.skills.options import Options
from byheart.skills.refusals.knowledge import Knowledge
from byheart.skills.refusals.library import is_own, library
from byheart.skills.refusals.practice import Practice

NOTE = "Goals: "


class RefusalLearner:
    form = "skills"
    episodes = 30

    def __init__(self, options: Options = Options()) -> None:
        if options != Options():
            raise BadInput(
                "In a world whose refusals say what was lacking, there are no ablations."
            )
        self._read: list[str] = []
        self._knowledge, self._goals = Knowledge(), set[str]()

    def practice(self, study: Study) -> Policy:
        def play(attempt: Attempt) -> None:
            self._catch_up(study)
            seed = study.seed * 1_000_003 + len(self._read)
            practice = Practice(attempt, deepcopy(self._knowledge), seed)
            practice.play(NOTE + json.dumps(attempt.task.goals))

        return play

    def drafts(self, study: Study) -> Iterator[Draft]:
        self._catch_up(study)
        held = study.held()
        skills = library(self._knowledge, sorted(self._goals), kept_out(study))
        new = {skill.id: skill for skill in skills.values()}
        live = {s.id: s for s in study.live().skills if is_own(s, self._knowledge)}
        put = [skill for id, skill in new.items() if id not in held]
        drop = [id for id in live if id not in new and id not in held]
        # A longer record alone is not worth the probes.
        if drop or any(s.id not in live or s.code != live[s.id].code for s in put):
            yield Draft(f"{len(new)} skills from play", put, drop, "skills", "skills")

    def _catch_up(self, study: Study) -> None:
        episodes = playable(study.episodes())
        if [episode.id for episode in episodes[: len(self._read)]] != self._read:
            self._read, self._knowledge, self._goals = [], Knowledge(), set()
        for episode in episodes[len(self._read) :]:
            self._read.append(episode.id)
            self._knowledge.read(episode)
            # On any other route, a model may well open with the same word.
            said = (text_of(m) for m in episode.messages if m["role"] == "assistant")
            if episode.route == "practice" and (note := next(said, "")).startswith(NOTE):
                self._goals.update(json.loads(note.removeprefix(NOTE)))
