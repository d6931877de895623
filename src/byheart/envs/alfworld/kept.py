"""Texts that are slow to make, kept on disk under a digest of what they were made from."""

import zlib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

from byheart.envs.cache import cache_folder
from byheart.errors import BadInput


def kept_folder() -> Path:
    return cache_folder() / "alfworld"


def digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def recall(key: str) -> str | None:
    """None if it is absent or damaged: the planner ends the process on input it cannot read."""
    try:
        return zlib.decompress((kept_folder() / key).read_bytes()).decode()
    except OSError, zlib.error:
        return None


def keep(key: str, text: str) -> None:
    """Other processes see all of it or none."""
    partial = kept_folder() / f".partial-{token_hex(8)}"
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(zlib.compress(text.encode(), 1))
        partial.replace(partial.with_name(key))
    except OSError as error:
        raise BadInput(
            f"{partial.parent} cannot be written ({error}). XDG_CACHE_HOME moves it."
        ) from error


def kept(key: str, make: Callable[[], str]) -> str:
    text = recall(key)
    if text is None:
        keep(key, text := make())
    return text
