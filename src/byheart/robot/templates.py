"""The robot's prompts, which are files beside this one."""

from importlib.resources import files

from byheart.envs.table import showing
from byheart.experience.messages import Message
from byheart.robot.images import Array, encoded


def prompt(name: str, material: str, memory: str = "", image: Array | None = None) -> list[Message]:
    """A template's instructions and the memories, and then the material that they are about."""
    text = (files("byheart.robot") / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    said = {"role": "user", "content": material}
    return [
        {"role": "system", "content": f"{text.strip()}\n\n{memory}".strip()},
        said if image is None else showing(material, [encoded(image)]),
    ]
