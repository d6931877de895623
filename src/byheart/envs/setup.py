"""What an environment needs beside Python, such as a data set."""

from collections.abc import Callable
from pathlib import Path

from byheart.envs.load import load_environment
from byheart.errors import BadInput


def set_up(name: str, data: Path | None, note: Callable[[str], None]) -> Path:
    """Have the environment fetch what is missing, and return where it is."""
    fetch = getattr(load_environment(name, data), "set_up", None)
    if fetch is None:
        raise BadInput(f"The environment {name} needs no setting up.")
    folder: Path = fetch(note)
    return folder
