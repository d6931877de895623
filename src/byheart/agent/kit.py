"""What a task is done with, wherever it runs."""

from dataclasses import dataclass

from byheart.agent.routes import Player
from byheart.envs.base import Environment
from byheart.errors import ByheartError
from byheart.learner import Policy
from byheart.models.base import Model

Teacher = Model | Policy | None


@dataclass(frozen=True)
class Kit:
    player: Player
    env: Environment | None = None

    def batch(self, teacher: Teacher = None) -> int:
        """How many tasks its model and a given teacher like at once, if its worlds allow it."""
        if self.env and not getattr(self.env, "independent", False):
            return 1
        taught = [] if teacher is None else [teacher]
        return min(int(getattr(model, "batch", 1)) for model in (self.player.model, *taught))


class WorkerError(ByheartError):
    """A worker or a cluster cannot be used."""


class Abandoned(BaseException):
    """Ends a task whose result nobody will read. No tool's or teacher's `except` may stop it."""
