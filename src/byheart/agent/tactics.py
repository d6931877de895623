"""How a task is gone about: how many trials it gets, and how each reply is asked for."""

from dataclasses import dataclass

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

    def __post_init__(self) -> None:
        if self.trials is not None:
            _check_trials(self.trials)
        for name, choices in (("retries", RETRIES), ("prompting", PROMPTINGS)):
            if (value := getattr(self, name)) not in choices:
                raise BadInput(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

    def trials_in(self, env: object) -> int:
        return self.trials or _check_trials(getattr(env, "trials", 1))

    @property
    def remembers(self) -> bool:
        return self.prompting != "no-memory"

    @property
    def reflects(self) -> bool:
        return self.remembers and self.retries == "reflect"


def _check_trials(trials: object) -> int:
    if not isinstance(trials, int) or trials < 1:
        raise BadInput(f"trials must be a whole number, at least 1, not {trials!r}.")
    return trials
