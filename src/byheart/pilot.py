"""The protocol of an agent that an environment brings, where a task is more than a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from byheart.envs.attempt import Attempt
from byheart.gate.versions import Version
from byheart.learner import Learner
from byheart.models.base import Meter, Model
from byheart.store.adapters import AdapterFiles


@dataclass(frozen=True)
class Briefing:
    """What a pilot has in hand for one trial."""

    version: Version
    route: str | None
    model: Model | None
    meter: Meter
    files: AdapterFiles
    advice: Sequence[str] = ()
    """What `advise` said after each earlier trial of this task. Blind retries have none."""
    trial: int = 1


class Pilot(Protocol):
    def learners(self) -> Sequence[Learner]:
        """They stand in for byheart's usual ones."""

    def act(self, attempt: Attempt, briefing: Briefing) -> None: ...

    def advise(self, attempt: Attempt, briefing: Briefing) -> str:
        """Reflect on a failed trial, for the next one."""
