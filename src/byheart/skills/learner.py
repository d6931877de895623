"""Learns a network of skills by playing, in any world that has a state. No model is asked."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from byheart.envs.attempt import Attempt
from byheart.experience.episode import Episode, State
from byheart.experience.messages import ToolSpec
from byheart.gate.versions import Skill
from byheart.learner import Draft, Policy, Study
from byheart.skills.code import below
from byheart.skills.induction.dangers import Dangers, Endings
from byheart.skills.induction.evidence import Evidence, playable
from byheart.skills.induction.network import LEARNED, linked, network
from byheart.skills.induction.practice import PlayNotes, Practice
from byheart.skills.induction.reflexes import Reflexes
from byheart.skills.induction.rules import Rule, Rules
from byheart.skills.induction.trials import Trial, Trials
from byheart.skills.induction.upkeep import flattened, kept_out, matured, refactored, unshared
from byheart.skills.options import Options
from byheart.skills.repair import Mender, Repairer

EXPLORING = 60
"""Until this many episodes, two in three explore. After that, one in four does."""
RECENT = 20
"""Episodes, on whose runs a rewrite is tested and from which a skill is mended."""


class Past:
    """All that is learned from, worked out from the stored episodes of one set of tools."""

    def __init__(self) -> None:
        self.read: list[str] = []
        self.evidence, self.rules = Evidence(), Rules()
        self.endings, self.trials = Endings(), Trials()
        self.goals: dict[str, None] = {}
        self.start: State = {}
        self.recent: deque[Episode] = deque(maxlen=RECENT)
        self.patches: dict[str, Skill] = {}

    def add(self, episode: Episode) -> None:
        notes = PlayNotes.of(episode)
        self.read.append(episode.id)
        self.evidence.read(episode)
        self.endings.read(episode)
        self.trials.add(notes.trial, episode.score or 0.0)
        self.goals |= dict.fromkeys(notes.goals)
        self.start = episode.states[0]
        self.recent.append(episode)
        for skill in notes.skills:
            sources = (*skill.episodes, episode.id)
            self.patches[skill.name] = skill.model_copy(update={"episodes": sources})


class SkillLearner:
    form = "skills"
    episodes = 200

    def __init__(self, options: Options = Options()) -> None:
        self._options = options
        self._past = Past()

    def practice(self, study: Study) -> Policy:
        def play(attempt: Attempt) -> None:
            if attempt.states:
                self._play(attempt, study)

        return play

    def drafts(self, study: Study) -> Iterator[Draft]:
        if not (episodes := playable(study.episodes())):
            return
        past, options = self._catch_up(episodes, episodes[-1].tools), self._options
        live = {skill.name: skill for skill in study.live().skills}
        rules = Rules().of(past.evidence)
        library = self._write(study, past.evidence, rules, past.goals, Trial(past.trials))
        kept = self._kept(study)
        if options.always_new:
            library = unshared(library, past.goals)
        elif options.refactor and not options.flat:
            recordings = [
                recording
                for episode in past.recent
                for recording in PlayNotes.of(episode).recordings(episode.messages, episode.states)
            ]
            library = refactored(library, recordings, kept.keys() & library.keys(), options.offline)
        held, library = study.held(), library | kept
        put = [s for name, s in library.items() if s.id not in held and live.get(name) != s]
        drop = [s.id for name, s in live.items() if name not in library and s.id not in held]
        if put or drop:
            yield Draft(f"{len(library)} skills from play", put, drop, "skills", "skills")

    def _play(self, attempt: Attempt, study: Study) -> None:
        past = self._catch_up(playable(study.episodes()), attempt.toolbox.specs)
        options = self._options
        number = len(past.read)
        seed = study.seed * 1_000_003 + number
        rehearsing = number % 3 == 2 if number < EXPLORING else number % 4 > 0
        trial = Trial(past.trials, Random(seed) if rehearsing else None, hopeful=True)
        # Skills that others wrote are rehearsed too, so that their faults come to light.
        others = self._kept(study) if rehearsing else {}
        usable = {n: s for n, s in others.items() if all(t in attempt.toolbox for t in s.tools)}

        def write(evidence: Evidence, rules: Sequence[Rule]) -> dict[str, Skill]:
            facts = {rule.fact for rule in rules if rule.own} | {*attempt.task.goals}
            return self._write(study, evidence, rules, sorted(facts), trial) | usable

        practice = Practice(attempt, past.evidence.fork(), past.rules, write, seed)
        if options.fixed_tasks:
            practice.in_order()
        elif rehearsing:
            mendable = [name for name, skill in usable.items() if skill.id not in study.held()]
            repairer = None
            if options.repair and mendable:
                repairer = Repairer(Mender(past.recent), seed, options.maturity_gate)
            practice.rehearse(repairer, mendable)
        else:
            practice.explore()
        attempt.messages.append(practice.notes(trial.chosen).message())

    def _catch_up(self, episodes: Sequence[Episode], tools: list[ToolSpec]) -> Past:
        episodes = [episode for episode in episodes if episode.tools == tools]
        # Anything but more episodes, such as one that was forgotten, means starting again.
        if [episode.id for episode in episodes[: len(self._past.read)]] != self._past.read:
            self._past = Past()
        for episode in episodes[len(self._past.read) :]:
            self._past.add(episode)
        return self._past

    def _write(
        self,
        study: Study,
        evidence: Evidence,
        rules: Sequence[Rule],
        goals: Iterable[str],
        trial: Trial,
    ) -> dict[str, Skill]:
        past, live = self._past, {skill.name: skill for skill in study.live().skills}
        undone = kept_out(study)
        dangers = Dangers(evidence, rules, past.endings, past.start, trial)
        rules = [dangers.sheltered(rule) for rule in rules]
        skills = network(evidence, rules, [*goals, *dangers.facts], dangers.toll, not trial.hopeful)
        skills = {name: skill for name, skill in skills.items() if skill.id not in undone}
        if not trial.hopeful or not self._options.repair:
            skills = matured(skills, live, self._options, study.seed + len(past.read))
        reflexes = (skill for skill in Reflexes(dangers, skills, trial) if skill.id not in undone)
        library = linked(skills | {skill.name: skill for skill in reflexes}, past.start)
        return flattened(library, past.start) if self._options.flat else library

    def _kept(self, study: Study) -> dict[str, Skill]:
        """What is not this learner's to rewrite: the pinned, and what was not learned here."""
        live = {skill.name: skill for skill in study.live().skills}
        tools = {tries.call.name for tries in self._past.evidence.tries.values()}
        held = study.held()

        def mine(skill: Skill) -> bool:
            used = {tool for name in below(skill.name, live) for tool in live[name].tools}
            return skill.description.endswith(LEARNED) and used <= tools and skill.id not in held

        # A helper that refactoring made goes with its callers.
        helpers = {name for s in live.values() if mine(s) for name in below(s.name, live)}
        tops = (n for n, s in live.items() if s.id in held or not (mine(s) or n in helpers))
        kept = {name: live[name] for top in tops for name in sorted(below(top, live))}
        patches = self._past.patches
        return kept | {n: patches[n] for n in kept if n in patches and live[n].id not in held}
