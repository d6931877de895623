"""How a task is gone about: its trials, its examples, and how each reply is asked for."""

from dataclasses import dataclass

from byheart.agent.hints import EPISODES
from byheart.errors import BadInput

RETRIES = ("reflect", "blind")
PROMPTINGS = ("plain", "no-memory", "chain-of-thought", "rank", "select", "revise")
"""After the default, EEAgent's baselines. The last three are its kinds of self-consistency."""


@dataclass(frozen=True, slots=True)
class Tactics:
    trials: int | None = None
    """The most that a task gets. By default the environment's `trials`, or else 1."""
    retries: str = "reflect"
    prompting: str = "plain"
    examples: int = EPISODES
    """The most episodes that retrieval shows."""

    def __post_init__(self) -> None:
        if self.trials is not None:
            _checked("trials", self.trials, 1)
        _checked("examples", self.examples, 0)
        for name, choices in (("retries", RETRIES), ("prompting", PROMPTINGS)):
            if (value := getattr(self, name)) not in choices:
                raise BadInput(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

    def trials_in(self, env: object) -> int:
        return self.trials or _checked("trials", getattr(env, "trials", 1), 1)

    @property
    def remembers(self) -> bool:
        return self.prompting != "no-memory"

    @property
    def reflects(self) -> bool:
        return self.remembers and self.retries == "reflect"


def _checked(name: str, count: object, least: int) -> int:
    if not isinstance(count, int) or count < least:
        raise BadInput(f"{name} must be a whole number, at least {least}, not {count!r}.")
    return count
