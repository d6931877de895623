"""The robot's skills in a version: which plan an instruction calls for, and running it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from byheart.envs.tools import Toolbox
from byheart.errors import SkillError
from byheart.experience.messages import Call, as_value
from byheart.gate.versions import Skill
from byheart.robot.entities import COLOURS
from byheart.robot.instructions import instruction_of
from byheart.robot.interpreter import Interpreter
from byheart.robot.looks import Looks
from byheart.skills.sandbox import run_skill

TOOLS = ("extract_entities", "image_match", "semantic_match", "scene_match")
LOOKS = "looks_of_words"
FAMILIAR = 0.65
"""The least fit at which a plan is run. A robot should not guess at a strange instruction."""


@dataclass(frozen=True)
class Option:
    skill: Skill
    arguments: dict[str, Any]
    fit: float

    def run(self, interpreter: Interpreter, make: Callable[[Call], str] | None = None) -> Any:
        """Its plan as JSON, or a `SkillError`. `make` carries out the interpreter's calls."""
        answer = make or Toolbox(interpreter.tools).run
        return run_skill(self.skill, self.arguments, lambda call: as_value(answer(call)))


def parameters(phrases: int) -> dict[str, Any]:
    """The JSON schema of a plan that names so many things in words."""
    kinds = {"pictures": "integer", "phrases": "string", "numbers": "number"}
    lists: dict[str, Any] = {k: {"type": "array", "items": {"type": v}} for k, v in kinds.items()}
    lists["phrases"]["minItems"] = phrases
    return {"type": "object", "properties": lists, "required": list(lists)}


def own(skills: Sequence[Skill]) -> list[Skill]:
    return [skill for skill in skills if skill.tools == TOOLS]


def options(skills: Sequence[Skill], interpreter: Interpreter) -> list[Option]:
    """The plans that could be run on an instruction, the best fit first. `needs` are the cues."""
    instruction, looks, found = instruction_of(interpreter), looks_in(skills), []
    for skill in own(skills):
        wanted = skill.parameters["properties"].get("phrases", {}).get("minItems", 0)
        phrases = instruction.phrases(skill.needs, wanted, looks)
        if skill.needs and len(phrases) == wanted:
            pictures = list(range(1, len(interpreter.scenes) + 1))
            arguments = {
                "pictures": pictures,
                "phrases": phrases,
                "numbers": [*instruction.numbers],
            }
            found.append(Option(skill, arguments, instruction.fit(skill.needs, phrases)))
    return sorted(found, key=lambda option: (-option.fit, option.skill.name))


def looks_in(skills: Sequence[Skill]) -> Looks:
    return next((_returned(skill.code) for skill in own(skills) if skill.name == LOOKS), {})


def looks_skill(looks: Mapping[str, Any], episodes: Sequence[str]) -> Skill:
    rows = "".join(f"        {word!r}: {colours!r},\n" for word, colours in looks.items())
    return Skill(
        name=LOOKS, tools=TOOLS, episodes=tuple(episodes),
        description=f"The colours that go with each of {len(looks) - 1} words.",
        code=f"def {LOOKS}():\n    return {{\n{rows}    }}\n",
    )  # fmt: skip


@lru_cache(maxsize=8)
def _returned(code: str) -> Looks:
    skill = Skill(name=LOOKS, description="", code=code, tools=())
    try:
        looks = TypeAdapter(dict[str, dict[int, float]]).validate_python(run_skill(skill, {}, str))
    except ValidationError as error:
        raise SkillError(f"The skill {LOOKS} must return colours by word.") from error
    return {w: {n: v for n, v in row.items() if 0 <= n < COLOURS} for w, row in looks.items()}
