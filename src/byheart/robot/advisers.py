"""The parts that a model plays: interpreting by function calls, planning, and locating errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from byheart.envs.tools import Toolbox
from byheart.errors import BadInput, ToolError, UnreadableReply
from byheart.experience.messages import Message, as_text, assistant_message, shorten, tool_message
from byheart.models.base import Meter, Model, Prompt
from byheart.models.reader import ask, without_thoughts
from byheart.robot.actions import Action, Library, checked, plan_shape
from byheart.robot.entities import Entity, description
from byheart.robot.images import Array
from byheart.robot.interpreter import Choice
from byheart.robot.sheets import sheet
from byheart.robot.templates import prompt
from byheart.robot.trial import Trial

TURNS = 8
"""Of function calling, in one trial."""
TRIES = 2


@dataclass(frozen=True)
class Adviser:
    """A model, with the lessons and advice that go into each of its prompts."""

    model: Model
    meter: Meter
    memory: str = ""

    def ask[Shape: BaseModel](
        self, name: str, text: str, shape: type[Shape], image: Array | None = None
    ) -> Shape:
        return ask(self.model, self.meter, prompt(name, text, self.memory, image), shape)

    def tell(self, name: str, text: str, image: Array | None = None) -> str:
        asked = Prompt(prompt(name, text, self.memory, image), max_tokens=160)
        reply = self.meter.complete(self.model, asked)
        if reply.unreadable:
            raise UnreadableReply(f"The reply could not be read: {reply.unreadable}.")
        return shorten(without_thoughts(reply.text), 600)


def plan_by(adviser: Adviser, trial: Trial, library: Library) -> Sequence[Action]:
    """A plan that fails its check is sent back once, with the reason."""
    findings = _interpreted(adviser, trial)
    kinds = "\n".join(f"{kind.__name__}: {shorten(kind.__doc__ or '', 600)}" for kind in library)
    material = f"Actions:\n{kinds}\n\n{_task(trial)}\n\nFound:\n" + "\n".join(findings)
    fault = ""
    for _ in range(TRIES):
        refusal = fault and f"\n\nYour last reply was refused. {fault}"
        try:
            plan = adviser.ask("plan", material + refusal, plan_shape(library))
            return checked(plan.model_dump()["actions"], library, trial.interpreter)
        except (UnreadableReply, BadInput) as error:
            fault = str(error)
    raise UnreadableReply(fault)


def _interpreted(adviser: Adviser, trial: Trial) -> list[str]:
    messages: list[Message] = prompt("interpret", _task(trial), adviser.memory)
    seen, findings = trial.interpreter, {}
    usable = (t for t in seen.tools if seen.matcher.knows_words or t != seen.semantic_match)
    tools = Toolbox(usable).specs
    for turn in range(TURNS):
        reply = adviser.meter.complete(adviser.model, Prompt([*messages], tools))
        if not reply.calls:
            break
        calls = [replace(c, id=c.id or f"call_{turn}_{n}") for n, c in enumerate(reply.calls[:8])]
        messages.append(assistant_message(reply.text, calls))
        for call in calls:
            try:
                result = findings[str(call)] = trial.make(call)
            except ToolError as error:
                result = f"Error: {error}"
            messages.append(tool_message(call, result))
    return [f"{call}: {result}" for call, result in findings.items()]


def _task(trial: Trial) -> str:
    pictures = (
        f"{{{number}}} is a picture of {'a scene' if scene else 'one thing'}."
        for number, scene in enumerate(trial.interpreter.scenes, 1)
    )
    return " ".join([f"Instruction: {trial.interpreter.sight['instruction']}\n", *pictures])


class Judgement(BaseModel):
    difference: str
    same: bool

    @property
    def fault(self) -> str | None:
        return None if self.same else shorten(self.difference, 300) or "They differ."


@dataclass(frozen=True)
class ModelLocator:
    judge: Adviser
    eyes: Adviser | None = None
    """Describes images. Without one, a thing's description is its measurements."""

    def in_choice(self, choice: Choice, trial: Trial) -> str | None:
        wanted = [f"Wanted, in words: {choice.words}"] if choice.words else []
        how = "one of the things in a picture" if len(choice.shown) > 1 else "in a picture"
        wanted += [f"Wanted, {how}: {self._described(entity)}" for entity in choice.shown]
        material = "\n".join([*wanted, f"Chosen: {self._described(choice.entity)}"])
        return self.judge.ask("judge_choice", material, Judgement).fault

    def in_plan(self, trial: Trial) -> str | None:
        label_of = trial.interpreter.label_of
        lines = [
            f"entity {id} at {e.at}" + (f" matches {label_of(e)}" if label_of(e) else "")
            for id, e in enumerate(trial.interpreter.entities)
        ]
        # Advice would give the instruction away.
        reteller = replace(self.judge, memory="")
        done = reteller.tell("retell", "\n".join([*lines, f"actions: {as_text(trial.plan)}"]))
        material = f"asked: {trial.interpreter.sight['instruction']}\ndone: {done}"
        return self.judge.ask("judge_plan", material, Judgement).fault

    def _described(self, entity: Entity) -> str:
        if self.eyes is None:
            return description(entity)
        return self.eyes.tell("describe", "Describe it.", sheet({"": entity}))
