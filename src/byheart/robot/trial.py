"""What the robot saw, chose and did in one trial, kept for reflection and in the episode."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from byheart.envs.tools import Toolbox
from byheart.errors import ToolError
from byheart.experience.messages import Call, Message, as_text, assistant_message, tool_message
from byheart.robot.actions import Action
from byheart.robot.interpreter import Interpreter


@dataclass
class Trial:
    messages: list[Message]
    """The attempt's own."""
    interpreter: Interpreter
    skill: str | None = None
    """The one that planned, if one did."""
    actions: Sequence[Action] = ()
    slips: Sequence[int] = ()
    _made: dict[str, str] = field(default_factory=dict)

    def make(self, call: Call) -> str:
        """Call one of the interpreter's tools. The episode holds each call once."""
        if str(call) not in self._made:
            try:
                result = Toolbox(self.interpreter.tools).run(call)
            except ToolError as error:
                # Toolbox takes a model's or a budget's error for the tool's own.
                if not isinstance(error.__cause__, ToolError | ValueError | None):
                    raise error.__cause__ from None
                self._record(call, f"Error: {error}")
                raise
            self._made[str(call)] = result
            self._record(call, result)
        return self._made[str(call)]

    def planned(self, actions: Sequence[Action]) -> None:
        """Record the plan, after the entities that it is about."""
        self.actions = actions
        label_of = self.interpreter.label_of
        seen: list[dict[str, Any]] = [
            {"id": id, "at": entity.at, "matches": label_of(entity), "outline": entity.outline}
            for id, entity in enumerate(self.interpreter.entities)
        ]
        self._record(Call("extract_entities"), as_text(seen))
        if actions:
            self.say(f"Plan by {self.skill or 'the model'}: {as_text(self.plan)}")

    @property
    def plan(self) -> list[dict[str, Any]]:
        return [action.json_value for action in self.actions]

    def say(self, text: str) -> None:
        self.messages.append(assistant_message(text))

    def _record(self, call: Call, result: str) -> None:

        call = replace(call, id=f"look_{len(self.messages)}")
        self.messages += [assistant_message("", [call]), tool_message(call, result)]
