"""What the question benchmarks share: splits read from files, a download and a teacher."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import ClassVar, Protocol

from pydantic import TypeAdapter

from byheart.envs.attempt import Attempt
from byheart.envs.base import World
from byheart.envs.cache import cache_folder
from byheart.envs.files import File, missing, read
from byheart.errors import BadInput
from byheart.experience.episode import Task


class Record(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def request(self) -> str: ...


class Questions[R: Record](ABC):
    name: str
    splits: ClassVar[dict[str, tuple[File, ...]]]
    shape: TypeAdapter[list[R]]
    topic: str | None = None
    """Of every task. With none, topics are found from the questions' text."""
    epochs = 1
    floor = 0.05
    """A small model scores far below the usual floor by any route."""
    max_calls = 5
    independent = True

    def __init__(self, data: Path | str | None = None) -> None:
        """`data` holds a folder named after the benchmark."""
        self._data = data
        self.folder = Path(data or cache_folder() / "data").expanduser() / self.name
        self._read: dict[str, dict[str, R]] = {}

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        records = list(self._records(split).values())
        Random(seed).shuffle(records)
        return (
            Task(record.id, record.request, self.topic, max_calls=self.max_calls, data=record)
            for record in records
        )

    @abstractmethod
    def start(self, task: Task) -> World: ...

    def teacher(self, attempt: Attempt) -> None:
        """A script that acts out a training task's labels."""
        record = self._records("train").get(attempt.task.id)
        if record is None:
            raise BadInput(f"{attempt.task.id} is not a training task, so it has no teacher.")
        self._demonstrate(attempt, record)

    def set_up(self, note: Callable[[str], None]) -> Path:
        """Fetch the files that the folder lacks."""
        for files in self.splits.values():
            for file in files:
                if not file.find(self.folder):
                    note(f"Downloading {file.url}")
                    file.download(self.folder, self.shape)
        return self.folder

    @abstractmethod
    def _demonstrate(self, attempt: Attempt, record: R) -> None: ...

    def _records(self, split: str) -> dict[str, R]:
        if split not in self.splits:
            raise BadInput(f"{self.name} has no split {split!r}. Use: {', '.join(self.splits)}.")
        if split not in self._read:
            self._read[split] = {record.id: record for record in self._loaded(split)}
        return self._read[split]

    def _loaded(self, split: str) -> list[R]:
        paths = [self._path(file) for file in self.splits[split]]
        return [record for path in paths for record in read(path, self.shape)]

    def _path(self, file: File) -> Path:
        if path := file.find(self.folder):
            return path
        raise missing(self.folder / file.name, self.name, self._data)
