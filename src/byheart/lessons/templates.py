"""The prompts, which are files beside this one."""

from importlib.resources import files
from itertools import cycle
from string import Template

from byheart.experience.messages import Message


def prompt(name: str, material: str, **values: object) -> list[Message]:
    """A template's instructions, and in a message of its own the material that they are about.

    After its instructions, a template may hold a worked example, with `---` before each turn.
    Its last turn may hold `$material`, to put words after it: a small model answers the last
    question that it reads, which would else be the task's own.
    """
    template = (files("byheart.lessons") / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    parts = template.strip().split("\n---\n")
    if "$material" not in parts[-1]:
        parts.append("$material")
    instructions, *turns = (Template(part).substitute(values, material=material) for part in parts)
    return [
        {"role": "system", "content": instructions},
        *({"role": r, "content": text} for r, text in zip(cycle(("user", "assistant")), turns)),
    ]
