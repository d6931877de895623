"""A user's own environment, model, learner or teacher, named as `module:object`."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from byheart.errors import BadInput

USERS_MODULES: set[str] = set()
"""Worker processes import them too, for whatever they change as they load."""


def is_plugin(name: str) -> bool:
    """Whether it has that form."""
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in f"{module}.{attribute}".split("."))


def has_module(name: str) -> bool:
    """A bare folder holds no object, so it counts only as the way to a module in it."""
    _look_here()
    top, *inner = name.partition(":")[0].split(".")
    spec = find_spec(top)
    return bool(spec and (spec.origin or inner))


def plugin(kind: str, name: str) -> Any:
    """The object, from an installed module or one in the working directory."""
    if not is_plugin(name):
        raise BadInput(f"Name your own {kind} as module:object, not {name!r}.")
    module, _, attribute = name.partition(":")
    if not module.startswith("byheart."):
        _look_here()
    try:
        found = import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError) as error:
        raise BadInput(f"The {kind} {name} cannot be imported: {error}.") from error
    if not module.startswith("byheart."):
        USERS_MODULES.add(module)
    return found


def made(kind: str, name: str, *needs: str) -> Any:
    """The object, or an instance if it is a class. It must have the attributes in `needs`."""
    found = plugin(kind, name)
    found = found() if isinstance(found, type) else found
    if lacking := [need for need in needs if not hasattr(found, need)]:
        raise BadInput(f"The {kind} {name} lacks {', '.join(lacking)}.")
    return found


def _look_here() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
