"""An agent of the user's own: tools, a model and a memory."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from byheart import limits
from byheart.agent.hints import BUDGET
from byheart.agent.loop import Learned, learn
from byheart.agent.memory import Memory
from byheart.agent.plan import Plan
from byheart.agent.routes import Player
from byheart.agent.tactics import Tactics
from byheart.agent.teachers import load_teacher
from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment, Outcome
from byheart.envs.load import load_environment
from byheart.envs.tools import Toolbox, Wait, run_here, run_on
from byheart.errors import BadInput, BudgetSpent
from byheart.experience.episode import Task, Usage, check_label
from byheart.experience.messages import Message
from byheart.learner import Policy, Progress, Silent
from byheart.models.base import Budget, Meter, Model
from byheart.models.load import load_model


@dataclass(frozen=True, slots=True)
class Result:
    answer: str | None
    """None if the run stopped first."""
    episode: str
    """The id to give feedback on."""
    route: str | None
    usage: Usage
    messages: list[Message]
    stopped: str | None = None
    """Why there is no answer."""

    def __str__(self) -> str:
        return self.answer if self.answer is not None else f"Stopped: {self.stopped}"


@dataclass(frozen=True)
class _RealWorld:
    tools: Sequence[Callable[..., Any]]

    def outcome(self, answer: str | None) -> Outcome:
        return Outcome(0.0)


class Agent:
    def __init__(
        self,
        tools: Iterable[Callable[..., Any]] = (),
        model: str | Model | None = None,
        memory: Memory | str | os.PathLike[str] = ".byheart",
        *,
        instructions: str | None = None,
        max_calls: int = 30,
        hint_budget: int = BUDGET,
        history: int | None = None,
        tactics: Tactics = Tactics(),
    ) -> None:
        self.tools = list(tools)
        self._toolbox = Toolbox(self.tools)
        self.model = None if model is None else load_model(model)
        self.memory = memory if isinstance(memory, Memory) else Memory(memory or ".byheart")
        self.instructions = instructions
        self.max_calls = max_calls
        self.hint_budget = hint_budget
        self.history = history
        self.tactics = tactics

    def run(
        self,
        request: str,
        *,
        scope: str | None = None,
        topic: str | None = None,
        budget: Budget | None = None,
        advice: str = "",
    ) -> Result:
        """Do a task and record it. Its outcome is unknown until `memory.feedback` gives one."""
        return self._run(request, run_here, scope=scope, topic=topic, budget=budget, advice=advice)

    async def arun(self, request: str, **options: Any) -> Result:
        """`run` for async code. Async tools run on the caller's event loop."""
        wait = run_on(asyncio.get_running_loop())
        return await asyncio.to_thread(self._run, request, wait, **options)

    def learn(
        self,
        env: str | Environment | None = None,
        *,
        forms: Sequence[str] | None = None,
        episodes: int | None = None,
        teacher: str | Model | Policy | None = None,
        budget: Budget | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Learned:
        """Practise in `env`, or with none, learn from the stored episodes; then gate each draft.

        The agent's own tools are never run. `options` are the other fields of `Plan`.
        """
        names = (spec["function"]["name"] for spec in self._toolbox.specs)
        if self.tools:
            options.setdefault("read_only", list(filter(self._toolbox.is_read_only, names)))
        plan = Plan(
            env=load_environment(env) if isinstance(env, str) else env,
            forms=forms,
            episodes=episodes,
            teacher=load_teacher(teacher) if isinstance(teacher, str) else teacher,
            **options,
        )
        return learn(self._player(budget, progress or Silent()), plan)

    async def alearn(self, env: str | Environment | None = None, **options: Any) -> Learned:
        return await asyncio.to_thread(self.learn, env, **options)

    def _run(
        self,
        request: str,
        wait: Wait,
        scope: str | None = None,
        topic: str | None = None,
        budget: Budget | None = None,
        advice: str = "",
    ) -> Result:
        if not isinstance(request, str) or not request.strip():
            raise BadInput("A request must be text that is not empty.")
        check_label("scope", scope)
        check_label("topic", topic)
        limits.check_request(request)
        limits.check_episode((), (), scope, topic)
        task = Task("request", request, topic, max_calls=self.max_calls, history=self.history)
        attempt = Attempt(task, _RealWorld(self.tools), wait)
        player, version = self._player(budget, Silent()), self.memory.version_for(request, scope)
        stopped = None
        try:
            player.act(attempt, version, scope=scope, advice=str(advice))
        except BudgetSpent as error:
            stopped = str(error)
        except BaseException:
            # The calls that were made did happen, whatever went wrong after them.
            if attempt.calls:
                self.memory.store.episodes.put([player.episode(attempt, version, scope=scope)])
            raise
        episode = player.episode(attempt, version, scope=scope)
        self.memory.store.episodes.put([episode])
        if attempt.answer is None:
            stopped = stopped or attempt.fault or f"The limit of {self.max_calls} calls is reached."
        return Result(
            attempt.answer, episode.id, attempt.route, attempt.usage, episode.messages, stopped
        )

    def _player(self, budget: Budget | None, progress: Progress) -> Player:
        store, meter = self.memory.store, Meter(budget)
        return Player(
            store, self.model, meter, self.instructions, progress, self.hint_budget, self.tactics
        )
