"""Finding the pilot that an environment names."""

from functools import cache

from byheart.envs.base import Environment
from byheart.pilot import Pilot
from byheart.plugins import plugin


def pilot_of(env: Environment | None) -> Pilot | None:
    """An environment's `pilot` is one, or is the `module:object` that makes one."""
    pilot = getattr(env, "pilot", None)
    return _made(pilot) if isinstance(pilot, str) else pilot


@cache
def _made(name: str) -> Pilot:
    pilot: Pilot = plugin("pilot", name)()
    return pilot
