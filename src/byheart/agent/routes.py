"""Doing a task by the cheapest route that a version has for it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from byheart.agent.conversation import Conversation
from byheart.agent.hints import BUDGET, Hints
from byheart.agent.prompting import prompted
from byheart.agent.recall import adapter_for, hints_for
from byheart.agent.tactics import Tactics
from byheart.envs.attempt import Attempt
from byheart.errors import BadInput, ModelError, ToolError
from byheart.experience.episode import Episode, Source
from byheart.experience.messages import Message, text_of
from byheart.gate.versions import Adapter, Version
from byheart.learner import Progress, Silent
from byheart.models.base import Meter, Model
from byheart.models.load import serving
from byheart.skills.planner import pursue
from byheart.store.store import Store


@dataclass
class Player:
    store: Store
    model: Model | None
    meter: Meter = field(default_factory=Meter)
    instructions: str | None = None
    progress: Progress = field(default_factory=Silent)
    hint_budget: int = BUDGET
    tactics: Tactics = Tactics()

    def act(
        self,
        attempt: Attempt,
        version: Version,
        route: str | None = None,
        scope: str | None = None,
        advice: str = "",
    ) -> None:
        """Go down the routes, or take only `route`. Each goes on from the calls made so far.

        `advice` is prompt text for this attempt alone. An adapter is not shown it.
        """
        if route in (None, "skills") and attempt.task.goals:
            skills = [s for s in version.skills if all(t in attempt.toolbox for t in s.tools)]
            if pursue(attempt, skills, _random(attempt).getrandbits(32)):
                attempt.route = "skills"
            if route == "skills" and (attempt.calls or self.model):
                return
        if route in (None, "adapter", "activated") and not attempt.over:
            task = attempt.task
            if adapter := adapter_for(self.store, version, attempt.messages, task.topic):
                attempt.task = replace(task, topic=adapter.topic)
            elif route:
                # A forced route is taken even where the topic has no adapter of its own.
                adapter = next(reversed(version.adapters.values()), None)
            if adapter:
                attempt.route = route or ("adapter" if adapter.archived else "activated")
                hints = self.hints(version, attempt.route, text_of(attempt.messages[0]), scope)
                self._by_adapter(attempt, adapter, hints, forced=route is not None)
                if route:
                    return
        if attempt.over:
            return
        if self.model:
            request = text_of(attempt.messages[0])
            hints = self.hints(version, route, request, scope, attempt)
            attempt.route = "retrieval" if hints.text or hints.skills else "base"
            self.converse(attempt, self.model, hints.advised(advice))
        elif not attempt.calls:
            attempt.route = "base"
            _at_random(attempt)

    def hints(
        self,
        version: Version,
        route: str | None,
        request: str,
        scope: str | None,
        attempt: Attempt | None = None,
    ) -> Hints:
        """What the model is shown on a route."""
        if route in ("base", "adapter") or not self.tactics.remembers:
            return Hints()
        if route in ("retrieval", "activated"):
            # The arm that a release is held against has its archived episodes back.
            version = Version(version.id, version.lessons)
        elif route == "skills":
            version = Version(version.id, version.skills)
        return hints_for(
            self.store, version, request, scope, budget=self.hint_budget,
            episodes=0 if route == "skills" else self.tactics.examples,
            tools=attempt.toolbox if attempt else (),
        )  # fmt: skip

    def converse(self, attempt: Attempt, model: Model, hints: Hints = Hints()) -> None:
        meter = prompted(self.meter, self.tactics.prompting)
        Conversation(attempt, model, meter, self._system(), hints).run()
        if attempt.fault:
            self.progress.note(f"{attempt.task.id}: {attempt.fault}")

    def episode(
        self,
        attempt: Attempt,
        version: Version,
        dataset: str = "",
        scope: str | None = None,
        source: Source = "student",
    ) -> Episode:
        """The record of an attempt, without the hints. Only an environment knows the outcome."""
        outcome = attempt.outcome
        shown = source == "teacher" and outcome.score >= attempt.task.good_enough
        return Episode(
            [*self._system(), *attempt.messages], attempt.toolbox.specs, success=shown or None,
            reward=outcome.score if dataset else None, task_id=attempt.task.id if dataset else None,
            dataset=dataset, topic=attempt.task.topic, scope=scope, source=source,
            route=attempt.route, version=version.id, usage=attempt.usage, metrics=outcome.metrics,
            states=attempt.states,
        )  # fmt: skip

    def _by_adapter(self, attempt: Attempt, adapter: Adapter, hints: Hints, forced: bool) -> None:
        try:
            folder = self.store.files.checked(adapter.folder)
            model = serving(adapter.model, self.model)
            Conversation(attempt, model, self.meter, self._system(), hints, folder).run()
        except ModelError as error:
            if forced or not self.model:
                raise
            self.progress.note(f"The adapter for {adapter.topic} was passed over: {error}")

    def _system(self) -> list[Message]:
        return [{"role": "system", "content": self.instructions}] if self.instructions else []


def _at_random(attempt: Attempt) -> None:
    """The untaught agent, where there is no model."""
    if not attempt.legal():
        raise BadInput("This task needs a model: give one with --model, or model= in Python.")
    random = _random(attempt)
    while not attempt.over:
        with suppress(ToolError):
            attempt.call(random.choice(attempt.legal()))


def _random(attempt: Attempt) -> Random:
    """The same for both arms of a test, and for every run."""
    return Random(attempt.task.id)
