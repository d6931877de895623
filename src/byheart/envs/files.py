"""A data set's files: finding and downloading them, and reading those that are JSON."""

import lzma
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from pydantic import TypeAdapter, ValidationError

from byheart.errors import BadInput

TIMEOUT = 60
"""Seconds for which a server may be silent."""


@dataclass(frozen=True)
class File:
    name: str
    url: str

    def find(self, folder: Path) -> Path | None:
        """Under our name or upstream's, packed with xz or not."""
        names = (self.name, self.url.rpartition("/")[2])
        paths = (folder / f"{name}{packing}" for name in names for packing in ("", ".xz"))
        return next((path for path in paths if path.is_file()), None)

    def download[R](self, folder: Path, shape: TypeAdapter[R]) -> None:
        self.fetch(folder, lambda path: _parsed(path.read_bytes(), shape, self.url))

    def fetch(self, folder: Path, check: Callable[[Path], object]) -> None:
        """The file gets its name only once it is whole and `check` has not raised."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
                path = Path(scratch) / self.name
                with urlopen(self.url, timeout=TIMEOUT) as reply, path.open("wb") as stream:
                    shutil.copyfileobj(reply, stream)
                check(path)
                path.replace(folder / self.name)
        except (OSError, HTTPException) as error:
            raise BadInput(f"{self.url} could not be saved in {folder}: {error}") from error


def missing(what: object, name: str, data: object) -> BadInput:
    """`data` is the folder that the user gave, if any."""
    same = ", with the same --data" if data else ""
    return BadInput(f"There is no {what}. To download it, run: byheart setup {name}{same}")


def read[R](path: Path, shape: TypeAdapter[R]) -> R:
    try:
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    except (OSError, lzma.LZMAError) as error:
        raise BadInput(f"{path} cannot be read: {error}") from error
    return _parsed(content, shape, str(path))


def _parsed[R](content: bytes, shape: TypeAdapter[R], source: str) -> R:
    try:
        return shape.validate_json(content.removeprefix(BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise BadInput(
            f"{source} is not in the data set's format{place}: {first['msg']}"
        ) from error
