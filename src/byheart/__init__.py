"""Make an LLM agent better and cheaper at work it has done before."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from byheart import gate
    from byheart.agent.agent import Agent
    from byheart.agent.memory import Memory
    from byheart.agent.tactics import Tactics
    from byheart.envs.base import Outcome
    from byheart.envs.tools import read_only
    from byheart.errors import ByheartError
    from byheart.experience.episode import Task
    from byheart.experience.messages import Call
    from byheart.models.base import Budget
    from byheart.server.wrapper import wrap

__all__ = [
    "Agent",
    "Budget",
    "ByheartError",
    "Call",
    "Memory",
    "Outcome",
    "Tactics",
    "Task",
    "gate",
    "read_only",
    "wrap",
]

# Names load on first use, so that `import byheart` and `byheart --help` stay instant.
_HOMES = {
    "Agent": "agent.agent",
    "Budget": "models.base",
    "ByheartError": "errors",
    "Call": "experience.messages",
    "Memory": "agent.memory",
    "Outcome": "envs.base",
    "Tactics": "agent.tactics",
    "Task": "experience.episode",
    "read_only": "envs.tools",
    "wrap": "server.wrapper",
}


def __getattr__(name: str) -> Any:
    if name == "gate":
        return import_module("byheart.gate")
    if name not in _HOMES:
        raise AttributeError(f"module 'byheart' has no attribute {name!r}")
    return getattr(import_module(f"byheart.{_HOMES[name]}"), name)
