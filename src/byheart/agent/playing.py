"""Playing one of an environment's tasks."""

from byheart.agent.routes import Player
from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment
from byheart.experience.episode import Task
from byheart.gate.versions import Version


def play(
    player: Player, env: Environment, task: Task, version: Version, route: str | None = None
) -> list[Attempt]:
    """The task's trials, in order. The last one counts."""
    attempt = Attempt(task, env.start(task))
    player.act(attempt, version, route)
    return [attempt]
