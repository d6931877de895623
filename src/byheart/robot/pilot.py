"""The robot: interpret, plan by a skill or else by the model, move, and reflect on a failure."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from byheart.envs.attempt import Attempt
from byheart.envs.table import REFLECTION, look
from byheart.errors import BadInput, SkillError, UnreadableReply
from byheart.experience.episode import Episode
from byheart.experience.messages import shorten
from byheart.learner import Learner
from byheart.lessons.critic import Critic
from byheart.lessons.diagnosis import Diagnosis, diagnosis_prompt
from byheart.lessons.learner import LessonLearner
from byheart.lessons.locate import Finding
from byheart.models.base import Model
from byheart.models.load import load_model
from byheart.pilot import Briefing
from byheart.robot.actions import LIBRARY, Action, checked
from byheart.robot.advice import matches_ruled_out, skills_ruled_out
from byheart.robot.advisers import Adviser, ModelLocator, plan_by
from byheart.robot.arm import Arm
from byheart.robot.interpreter import Interpreter
from byheart.robot.learner import PlanLearner
from byheart.robot.locators import LocalLocator
from byheart.robot.matchers import LocalMatcher, Matcher
from byheart.robot.reflection import Fault, fault_in
from byheart.robot.repertoire import FAMILIAR, looks_in, options
from byheart.robot.segmenters import Segmenter, plain_table
from byheart.robot.trial import Trial
from byheart.robot.vision import ModelMatcher

_TRIALS: WeakKeyDictionary[Attempt, Trial] = WeakKeyDictionary()


class Robot:
    def __init__(
        self,
        segmenter: Segmenter = plain_table,
        vision: str | Model | None = None,
        actions: Sequence[type[Action]] = (),
    ) -> None:
        """A `vision` model matches in place of the local matcher. `actions` join the library."""
        if not all(isinstance(kind, type) and issubclass(kind, Action) for kind in actions):
            raise BadInput("Each of a robot's actions must be a subclass of Action.")
        self._segmenter, self._vision = segmenter, load_model(vision) if vision else None
        self._library = tuple({kind.__name__: kind for kind in (*LIBRARY, *actions)}.values())

    def learners(self) -> Sequence[Learner]:
        return PlanLearner(self, self._segmenter), LessonLearner()

    def act(self, attempt: Attempt, briefing: Briefing) -> None:
        if briefing.route in ("adapter", "activated"):
            raise BadInput(f"A robot has no route {briefing.route}.")
        eyes = _adviser(self._vision, briefing)
        looks = {} if briefing.route == "base" else looks_in(briefing.version.skills)
        matcher: Matcher = ModelMatcher(eyes) if eyes else LocalMatcher(looks)
        ruled_out = matches_ruled_out(briefing.advice)
        interpreter = Interpreter(look(attempt), matcher, self._segmenter, ruled_out)
        trial = _TRIALS[attempt] = Trial(attempt.messages, interpreter)
        trial.planned(self._by_skill(trial, briefing) or self._by_model(trial, briefing))
        taught = briefing.model and briefing.route != "base" and _memory(briefing)
        attempt.route = "skills" if trial.skill else "retrieval" if taught else "base"
        # Each trial holds things at another point, whether or not there is advice.
        arm = Arm(attempt, interpreter.entities, interpreter.goals, grip=briefing.trial - 1)
        trial.slips = arm.slips
        for action in trial.actions:
            action.run(arm)

    def advise(self, attempt: Attempt, briefing: Briefing) -> str:
        trial = _TRIALS[attempt]
        fault, more = fault_in(trial, LocalLocator(briefing.version.skills)), ""
        # Where no model had a part in the trial, none would be shown its advice.
        if (self._vision or not trial.skill) and (judge := _adviser(briefing.model, briefing)):
            try:
                fault = fault_in(trial, ModelLocator(judge, _adviser(self._vision, briefing)))
                more = _diagnosed(attempt, briefing, judge, fault)
            except UnreadableReply as error:
                trial.say(f"The model's reflection was of no use. {error}")
        said = f"{fault} {more}".strip()
        trial.say(REFLECTION + said)
        return said

    def _by_skill(self, trial: Trial, briefing: Briefing) -> Sequence[Action]:
        if briefing.route not in (None, "skills"):
            return ()
        failed = skills_ruled_out(briefing.advice)
        # Once the plan that fits has failed, and there is no model, a looser fit is worth a trial.
        least = FAMILIAR / 2 if failed and not briefing.model else FAMILIAR
        for option in options(briefing.version.skills, trial.interpreter):
            if option.fit >= least and option.skill.name not in failed:
                try:
                    plan = option.run(trial.interpreter, trial.make)
                    if actions := checked(plan, self._library, trial.interpreter):
                        trial.skill = option.skill.name
                        return actions
                except (SkillError, BadInput) as error:
                    trial.say(str(error))
        return ()

    def _by_model(self, trial: Trial, briefing: Briefing) -> Sequence[Action]:
        if briefing.route != "skills" and (planner := _adviser(briefing.model, briefing)):
            try:
                return plan_by(planner, trial, self._library)
            except UnreadableReply as error:
                trial.say(str(error))
        return ()


def _adviser(model: Model | None, briefing: Briefing) -> Adviser | None:
    return Adviser(model, briefing.meter, _memory(briefing)) if model else None


def _memory(briefing: Briefing) -> str:
    lessons = () if briefing.route == "base" else [x.text for x in briefing.version.lessons]
    parts = {
        "Lessons from earlier tasks:": lessons,
        "Advice from failed trials of this task:": dict.fromkeys(briefing.advice),
    }
    return "\n\n".join("\n- ".join([title, *texts]) for title, texts in parts.items() if texts)


def _diagnosed(attempt: Attempt, briefing: Briefing, judge: Adviser, fault: Fault) -> str:
    """The cause and the advice that the model gives, as it would for any task."""
    episode = Episode(attempt.messages, attempt.toolbox.specs, reward=attempt.outcome.score)
    finding = Finding((fault.stage,) if fault.stage else (), fault.cause)
    critic = Critic(judge.model, judge.meter)
    lessons, room = briefing.version.lessons, critic.effort.room
    found = critic.ask(
        diagnosis_prompt(episode, room, finding, lessons, briefing.advice), Diagnosis
    )
    return shorten(f"{found.cause} {found.advice}", 600)
