"""Adapter files: folders that are whole on disk before any version names them."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path

from byheart.errors import ModelError, StoreError
from byheart.gate.versions import Version

SUMS = "SHA256SUMS"
"""In each folder, as `sha256sum` writes it."""
_TRAINED = re.compile(r"[0-9a-f]{16}(\.partial)?")


class AdapterFiles:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, folder: str) -> Path:
        return self.root / folder

    def whole(self, folder: str) -> bool:
        """Whether its files are as they were written. They are read again only if they change."""
        try:
            with os.scandir(path := self.path(folder)) as files:
                stats = [file.stat() for file in files]
            return _is_whole(path, *((s.st_ino, s.st_size, s.st_ctime_ns) for s in stats))
        except OSError:
            return False

    def checked(self, folder: str) -> Path:
        """The path of a folder that is about to be used."""
        if not self.whole(folder):
            raise ModelError(
                f"The adapter {self.path(folder)} is missing or damaged. "
                "`byheart learn` trains it again."
            )
        return self.path(folder)

    def archived(self, version: Version) -> frozenset[str]:
        """The episodes that stay out of retrieval: those of adapters that can stand in for them."""
        folders = {adapter.folder for adapter in version.adapters.values() if adapter.archived}
        if lost := {folder for folder in folders if not self.whole(folder)}:
            ids = [adapter.id for adapter in version.adapters.values() if adapter.folder in lost]
            return version.edited(drop=ids).archived
        return version.archived

    @contextmanager
    def writing(self, folder: str) -> Iterator[Path]:
        """A place to write, which takes the name `folder` only when the block ends well.

        What an interrupted block left there is kept, so that training can resume from it.
        """
        partial, path = self.root / f"{folder}.partial", self.path(folder)
        try:
            partial.mkdir(parents=True, exist_ok=True)
            yield partial
            (partial / SUMS).unlink(missing_ok=True)
            sums = [f"{_sum(f)}  {f.relative_to(partial).as_posix()}\n" for f in _files(partial)]
            (partial / SUMS).write_text("".join(sums), "utf-8")
            for file in _files(partial):
                with file.open("r+b") as stream:
                    os.fsync(stream.fileno())
            if path.exists():
                shutil.rmtree(path)
            partial.rename(path)
        except OSError as error:
            raise StoreError(f"The adapter {path} could not be written: {error}") from error

    def keep_only(self, folders: Collection[str]) -> None:
        """Delete every other folder that training wrote, unfinished ones too."""
        for path in self.root.glob("*"):
            if path.name not in folders and _TRAINED.fullmatch(path.name):
                shutil.rmtree(path)


@lru_cache(maxsize=1024)
def _is_whole(folder: Path, *stats: object) -> bool:
    try:
        if not (folder / SUMS).exists():
            return _looks_whole(folder)
        if not (lines := (folder / SUMS).read_text("utf-8").splitlines()):
            return _files(folder) == [folder / SUMS]
        sums = (line.split("  ", 1) for line in lines)
        return all(_sum(folder / name) == wanted for wanted, name in sums)
    except ValueError, LookupError, TypeError:
        return False


def _looks_whole(folder: Path) -> bool:
    """Without sums, all that can be told is that a PEFT folder's files are not cut short."""
    json.loads((folder / "adapter_config.json").read_bytes())
    weights = folder / "adapter_model.safetensors"
    size = weights.stat().st_size
    with weights.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        header = dict(json.loads(stream.read(min(length, size))))
    ends = [tensor["data_offsets"][1] for name, tensor in header.items() if name != "__metadata__"]
    return bool(size == 8 + length + max(ends))


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _sum(file: Path) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()
