"""Locating an error: in what the agent chose, or in what it did with its choice.

A model that has read the request finds it in any record. So one call retells the episode without
the request, and another holds that retelling against the request without the episode.
"""

from dataclasses import dataclass

from pydantic import BaseModel

from byheart.experience.episode import Episode
from byheart.experience.messages import shorten
from byheart.lessons.critic import Critic
from byheart.lessons.summary import asked, deeds
from byheart.lessons.templates import prompt
from byheart.models.instructions import about_tools


class Retelling(BaseModel):
    chosen: str
    instruction: str


class Comparison(BaseModel):
    wanted: str
    """Asked for first, so that the judgements follow from a description."""
    difference: str
    same_things: bool
    same_steps: bool


@dataclass(frozen=True)
class Finding:
    stages: tuple[str, ...]
    """`choice`, `plan`, both, or neither where the calls did what was asked."""
    difference: str

    def __str__(self) -> str:
        if not self.stages:
            return "the calls did what was asked, so look at their results and the instructions"
        return f"an error in the {' and the '.join(self.stages)}. {self.difference}"


def locate(critic: Critic, episode: Episode) -> Finding:
    """By EEAgent's two checks: description consistency, and action-instruction consistency."""
    room = critic.effort.room
    tools = [tool for tool in episode.tools if "function" in tool]
    # Its first line says how to call them.
    listing = shorten(about_tools(tools).partition("\n")[2], room // 4)
    record = (f"tools: {listing}\n" if listing else "") + deeds(episode, room)
    told = critic.ask(prompt("retell", record), Retelling)
    retold = f"chosen: {shorten(told.chosen, room // 8)}\n"
    retold += f"instruction: {shorten(told.instruction, room // 8)}"
    found = critic.ask(prompt("compare", f"{asked(episode, room // 2)}\n{retold}"), Comparison)
    agrees = {"choice": found.same_things, "plan": found.same_steps}
    stages = tuple(stage for stage in agrees if not agrees[stage])
    return Finding(stages, shorten(found.difference, room // 20))
