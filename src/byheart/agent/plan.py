"""What a round of learning is asked to do, and the learners that will do it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from byheart.agent.hints import EPISODES
from byheart.agent.pilots import pilot_of
from byheart.agent.watch import reopened_at
from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment
from byheart.envs.load import first_task
from byheart.errors import BadInput
from byheart.gate.rules import MARGIN, MAX_PROBES, decide
from byheart.gate.versions import Adapter
from byheart.learner import Learner, Policy
from byheart.lessons.learner import LessonLearner
from byheart.models.base import Model
from byheart.plugins import is_plugin, made
from byheart.skills.chains.learner import ChainLearner
from byheart.skills.learner import SkillLearner
from byheart.skills.options import Options
from byheart.skills.refusals import RefusalLearner
from byheart.skills.writer.learner import WriterLearner
from byheart.store.store import Store
from byheart.weights.admission import ADMISSIONS
from byheart.weights.learner import EPOCHS, WeightsLearner
from byheart.weights.syllabus import REPLAY

FORMS = ("skills", "lessons", "weights")
"""In the order of learning: a skill's runs teach weights, which must beat the best prompt."""
WRITERS = ("traces", "model")
CHECKS = 60
"""A change to one task in twenty shows in so many, 95 times in 100."""


@dataclass(frozen=True)
class Plan:
    env: Environment | None = None
    """Where tasks can be run again. With none, only stored episodes are read."""
    forms: Sequence[str] | None = None
    """By default, all that the model allows. `module:object` adds a learner of the user's own."""
    episodes: int | None = None
    """To practise for each form. By default each learner says."""
    teacher: Model | Policy | None = None
    read_only: Sequence[str] | None = None
    """Globs for the tools that change nothing. By default, those given last time."""
    writer: str = "traces"
    options: Options = Options()
    seed: int = 0
    workers: int = 1
    margin: float = MARGIN
    max_probes: int = MAX_PROBES
    rule: str = "sequential"
    epochs: int | None = None
    """Of training weights. By default the environment says."""
    floor: float | None = None
    """The mean score that an adapter must reach to be released."""
    floors: Mapping[str, float] = field(default_factory=dict)
    """The same for single topics, to be activated too."""
    activate: bool = True
    """Whether an adapter that is not released is tested again, with retrieval on."""
    history: int | None = None
    """How many of the latest results an adapter's prompts hold. An environment's tasks say."""
    rounds: int = 1
    replay: float = REPLAY
    """Earlier episodes that a later round trains on again, for each new one."""
    admission: str = "either"
    checks: int = CHECKS
    """The tasks of each released topic that a round looks at."""
    max_lessons: int | None = None
    """By default, as last time."""
    cluster: str | None = None
    """The address of a Ray cluster to run on."""
    margins: Mapping[str, float] = field(default_factory=dict)
    """In place of `margin`, for single topics' adapters. A negative one asks for that gain."""

    def __post_init__(self) -> None:
        if isinstance(self.forms, str):
            object.__setattr__(self, "forms", [form.strip() for form in self.forms.split(",")])
        if isinstance(self.read_only, str):
            object.__setattr__(self, "read_only", [self.read_only])
        for form in self.forms or ():
            if form not in FORMS and not is_plugin(form):
                known = ", ".join(FORMS)
                raise BadInput(f"There is no form {form!r}. Use {known}, or your module:object.")
        if self.writer not in WRITERS:
            raise BadInput(f"There is no writer {self.writer!r}. Use {' or '.join(WRITERS)}.")
        if self.env is None and (self.teacher or self.episodes):
            raise BadInput("A teacher or a number of episodes needs an environment to practise in.")
        if isinstance(self.env, type):
            raise BadInput(f"Give an environment, not its class: {self.env.__name__}()")
        if self.env is not None and not isinstance(self.env, Environment):
            raise BadInput("An environment needs `name`, `tasks(split, seed)` and `start(task)`.")
        if self.env is not None and self.history is not None:
            raise BadInput("history is for stored episodes: an environment's tasks have their own.")
        for name in ("episodes", "replay", "checks"):
            if not 0 <= (getattr(self, name) or 0) < float("inf"):
                raise BadInput(f"{name} must be a number that is not negative.")
        for name in ("workers", "epochs", "history", "rounds"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise BadInput(f"{name} must be at least 1.")
        if self.admission not in ADMISSIONS:
            known = " or ".join(ADMISSIONS)
            raise BadInput(f"There is no admission {self.admission!r}. Use {known}.")
        if not all(0 <= floor <= 1 for floor in (self.floor or 0, *self.floors.values())):
            raise BadInput("A floor is a score from 0 to 1.")
        # A bad margin or rule should not come to light only after the practice.
        for margin in (self.margin, *self.margins.values()):
            decide([], margin, max_probes=self.max_probes, rule=self.rule)
        if self.margin < 0:
            raise BadInput("Only a single topic's margin may be negative.")

    def margin_for(self, topic: str | None, against_retrieval: bool) -> float:
        """A gain is asked over retrieval only, or a good adapter could never be renewed."""
        margin = self.margins.get(topic or "", self.margin)
        return margin if against_retrieval else max(margin, 0.0)

    @cached_property
    def sample(self) -> Attempt | None:
        """One unplayed attempt, to see what the worlds are like. A world can be slow to start."""
        if self.env is None:
            return None
        task = first_task(self.env, "train", self.seed)
        return Attempt(task, self.env.start(task))

    @property
    def stateful(self) -> bool:
        return bool(self.sample and self.sample.states)

    @property
    def needs_model(self) -> bool:
        """A pilot needs none; nor do skills that come from logs, or from a world with a state."""
        if pilot_of(self.env):
            return False
        return bool(set(self.forms or ()) - {"skills"}) or not (self.env is None or self.stateful)

    def learners(
        self, model: Model | None, store: Store, examples: int = EPISODES
    ) -> list[Learner]:
        if pilot := pilot_of(self.env):
            learners = list(pilot.learners())
        else:
            learners = [self._skills(model), LessonLearner(), self._weights(store, examples)]
        offered = [learner.form for learner in learners]
        possible = FORMS[: 1 if model is None else 3 if model.takes_adapters else 2]
        own = []
        for form in self.forms or ():
            if is_plugin(form):
                own.append(made("learner", form, "form", "episodes", "practice", "drafts"))
            elif form not in offered:
                raise BadInput(f"This environment learns {' and '.join(offered)}, not {form}.")
            elif form not in possible:
                raise BadInput(f"Learning {form} needs a {'local ' * (form == 'weights')}model.")
        return [learner for learner in learners if learner.form in (self.forms or possible)] + own

    def _skills(self, model: Model | None) -> Learner:
        if self.writer == "model":
            if not (self.stateful and model):
                raise BadInput("The model writer needs a model, and a world that has a state.")
            return WriterLearner(self.options)
        if not self.stateful:
            return ChainLearner()
        if getattr(self.env, "explains_refusals", False):
            return RefusalLearner(self.options)
        return SkillLearner(self.options)

    def _weights(self, store: Store, examples: int) -> Learner:
        def drafted() -> list[Adapter]:
            """`forget` takes an adapter out of its verdicts too."""
            items = (item for verdict in store.verdicts.all() for item in verdict.changes.values())
            return [item for item in items if isinstance(item, Adapter)]

        return WeightsLearner(
            episodes=self.episodes or getattr(self.env, "episodes", WeightsLearner.episodes),
            epochs=self.epochs or getattr(self.env, "epochs", EPOCHS),
            floor=getattr(self.env, "floor", None) if self.floor is None else self.floor,
            floors=self.floors, activate=self.activate, admission=self.admission,
            examples=examples, replay=self.replay, earlier=drafted,
            reopened_at=partial(reopened_at, store),
        )  # fmt: skip
