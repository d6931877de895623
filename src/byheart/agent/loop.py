"""The learning loop: practise, learn, gate. Each step is stored, so a stopped round goes on."""

from dataclasses import dataclass, field

from byheart.agent.checks import Check, Checks, to_catch_up
from byheart.agent.course import Course
from byheart.agent.gatekeeper import Gatekeeper
from byheart.agent.plan import Plan
from byheart.agent.practice import Practice
from byheart.agent.routes import Player
from byheart.agent.teachers import Teaching, count_teaching
from byheart.errors import BudgetSpent
from byheart.experience.episode import Episode, Usage
from byheart.gate.verdicts import Verdict
from byheart.learner import Learner
from byheart.store.learning import learning


@dataclass
class Learned:
    version: int = 0
    """The live one, afterwards."""
    episodes: int = 0
    """How many were practised."""
    verdicts: list[Verdict] = field(default_factory=list)
    usage: Usage = Usage()
    """Of practice, learning and the gate together."""
    stopped: str | None = None
    """The budget that ran out, if one did. The same call goes on from there."""
    teaching: dict[str, Teaching] = field(default_factory=dict)
    """What the demonstrations cost, by `teacher` or `skills`."""
    checks: list[Check] = field(default_factory=list)
    """Of the released topics: when a round began, and when one seemed to fall."""


def learn(player: Player, plan: Plan) -> Learned:
    learned = Learned()
    with learning(player.store, player.progress.note):
        course = Course(player, plan)
        try:
            with course.executor:
                for number in course.rounds_left():
                    if plan.rounds > 1:
                        player.progress.note(f"Round {number} of {plan.rounds}.")
                    _round(course, learned)
        except BudgetSpent as error:
            learned.stopped = str(error)
    learned.version, learned.usage = player.store.versions.live.id, player.meter.usage
    return learned


def _round(course: Course, learned: Learned) -> None:
    if not course.begun:
        learned.checks += Checks(course).of_all()
    gate = Gatekeeper(course)
    for learner in course.learners_left():
        _practise(course, learner, learned)
        course.name_topics()
        if learner.form == "weights":
            _note_unknown_topics(course)
        for draft in learner.drafts(course.study):
            if verdict := gate.judge(learner.form, draft):
                learned.verdicts.append(verdict)


def _note_unknown_topics(course: Course) -> None:
    """No error, since a later round may bring the topic."""
    if named := {*course.plan.floors, *course.plan.margins}:
        known = {episode.topic for episode in course.study.episodes() if episode.topic}
        for topic in sorted(named - known):
            course.player.progress.note(
                f"A floor or margin is set for {topic!r}, which is no topic. "
                f"The topics are: {', '.join(sorted(known))}."
            )


def _practise(course: Course, learner: Learner, learned: Learned) -> None:
    practice, checks, played = Practice(course), Checks(course), list[Episode]()
    try:
        for episode in practice.episodes(learner):
            played.append(episode)
            learned.checks += checks.after(episode)
        if learner.form == "weights" and (tasks := to_catch_up(course, course.practised)):
            played += practice.episodes(learner, tasks)
    finally:
        learned.episodes += len(played)
        # To any other learner, a run of a skill is the agent's own work.
        taught = (e for e in played if e.source == "teacher" or learner.form == "weights")
        count_teaching(learned.teaching, taught, practice.seconds)
