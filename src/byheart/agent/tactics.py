"""How a task is gone about: its trials, its examples, and how each reply is asked for."""

from dataclasses import dataclass, replace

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
    examples: int | None = None
    """The most episodes that retrieval shows. By default the environment's `examples`, or 3."""

    def __post_init__(self) -> None:
        for name, least in (("trials", 1), ("examples", 0)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= least):
                raise BadInput(f"{name} must be a whole number, at least {least}, not {value!r}.")
        for name, choices in (("retries", RETRIES), ("prompting", PROMPTINGS)):
            if (value := getattr(self, name)) not in choices:
                raise BadInput(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

    def within(self, env: object) -> "Tactics":
        """With the environment's own choices for what was left open."""
        left = (name for name in ("trials", "examples") if getattr(self, name) is None)
        return replace(self, **{name: getattr(env, name) for name in left if hasattr(env, name)})

    @property
    def shown(self) -> int:
        return EPISODES if self.examples is None else self.examples

    @property
    def remembers(self) -> bool:
        return self.prompting != "no-memory"

    @property
    def reflects(self) -> bool:
        return self.remembers and self.retries == "reflect"
