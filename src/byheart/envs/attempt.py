"""An episode in the making: every route acts through it, so every call is recorded once."""

from collections.abc import Sequence
from dataclasses import replace

from byheart.envs.base import Observable, Outcome, Stateful, World
from byheart.envs.tools import Toolbox, Wait, run_here
from byheart.errors import BadInput, ToolError
from byheart.experience.episode import State, Task, Usage
from byheart.experience.messages import UNTAUGHT, Call, Message, assistant_message, tool_message


class Attempt:
    def __init__(self, task: Task, world: World, wait: Wait = run_here) -> None:
        self.task = task
        self.toolbox = Toolbox(world.tools, wait)
        self.answer: str | None = None
        self.route: str | None = None
        """The last one that acted."""
        self.fault: str | None = None
        """Why the model was given up on, if it was."""
        self.calls = 0
        self.usage = Usage()
        self._world = world
        self.outcome = self._judged(None)
        self._stateful = world if isinstance(world, Stateful) else None
        self.states: list[State] = [self._stateful.state()] if self._stateful else []
        self._shown = world if isinstance(world, Observable) else None
        opening = f"{task.request}\n{self._shown.observe()}" if self._shown else task.request
        self.messages: list[Message] = [{"role": "user", "content": opening}]

    @property
    def over(self) -> bool:
        return self.outcome.done or self.answer is not None or self.calls >= self.task.max_calls

    @property
    def state(self) -> State:
        return self.states[-1] if self.states else {}

    def legal(self) -> Sequence[Call]:
        return self._shown.legal() if self._shown else ()

    def call(self, call: Call, text: str = "", *, exemplary: bool = True) -> str:
        """Make a call and return its result. One that fails is recorded too, and then raises.

        A call that is not `exemplary` is a wrong turn: weights learn only what follows it.
        """
        self.calls += 1
        call = replace(call, id=f"call_{self.calls}")
        failure = None
        try:
            result = self.toolbox.run(call)
        except ToolError as error:
            failure, result = error, f"Error: {error}"
        if self._stateful:
            self.states.append(self._stateful.state())
        if self._shown:
            result = f"{result}\n{self._shown.observe()}".strip()
        said = assistant_message(text, [call]) | ({} if exemplary else UNTAUGHT)
        self.messages += [said, tool_message(call, result)]
        self.outcome = self._judged(None)
        if failure:
            raise failure
        return result

    def reply(self, answer: str) -> None:
        """End the attempt with the agent's answer."""
        self.answer = answer
        self.messages.append(assistant_message(answer))
        self.outcome = self._judged(answer)

    def _judged(self, answer: str | None) -> Outcome:
        outcome = self._world.outcome(answer)
        if not isinstance(outcome, Outcome):
            raise BadInput(f"A world's `outcome` must return byheart.Outcome, not {outcome!r}.")
        return outcome
