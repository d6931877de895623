"""Finding the pilot that an environment names."""

from functools import cache
from pkgutil import resolve_name

from byheart.envs.base import Environment
from byheart.errors import BadInput
from byheart.pilot import Pilot


def pilot_of(env: Environment | None) -> Pilot | None:
    """An environment's `pilot` is one, or is the `module:object` that makes one."""
    pilot = getattr(env, "pilot", None)
    return _made(pilot) if isinstance(pilot, str) else pilot


@cache
def _made(name: str) -> Pilot:
    try:
        maker = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"The pilot {name!r} cannot be imported: {error}.") from error
    pilot: Pilot = maker()
    return pilot
