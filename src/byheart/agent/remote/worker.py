"""A worker's side: it runs jobs in threads, and asks its parent before each model call."""

import os
import pickle
import socket
import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from byheart.agent.kit import Kit, WorkerError
from byheart.agent.remote.packing import Unsendable, packed, unpacked
from byheart.errors import ByheartError
from byheart.experience.episode import Usage
from byheart.models.base import Meter, Model, Prompt, Reply


@dataclass(frozen=True)
class Setup:
    """A worker's first job."""

    kit: bytes
    paths: Sequence[str]
    folder: Path
    modules: Sequence[str]
    marker: Path | None = None
    """A file in the store's folder, which is there only if that is shared."""
    host: str | None = None
    """The only machine that can open the store, if there is only one."""

    def loaded(self) -> Kit:
        node = socket.gethostname()
        if self.host not in (None, node):
            raise WorkerError(
                f"A SQLite store cannot be read from another machine ({node}). "
                "Use --home postgresql://…"
            )
        if self.marker and not self.marker.exists():
            raise WorkerError(
                f"The node {node} does not share the folder {self.marker.parent}. "
                "Mount it at that path on every node."
            )
        sys.path += [path for path in self.paths if path not in sys.path]
        with suppress(OSError):
            os.chdir(self.folder)
        try:
            for module in self.modules:
                import_module(module)
        except ImportError as error:
            raise Unsendable(str(error)) from error
        kit: Kit = unpacked(self.kit)
        return kit


class _Parent(Meter):
    """As one job sees it: its meter and its progress."""

    def __init__(self) -> None:
        super().__init__()
        self.told: SimpleQueue[bytes] = SimpleQueue()
        self.answers: SimpleQueue[bytes] = SimpleQueue()
        self.over = False

    def complete(self, model: Model, prompt: Prompt) -> Reply:
        self._tell("asks", model.name)
        usage = Usage()
        try:
            reply = model.complete(prompt)
            usage = reply.usage
        finally:
            self.usage += usage
            self._tell("spent", usage)
        return reply

    def step(self, label: str, done: int, total: int) -> None:
        self._tell("step", (label, done, total))

    def note(self, text: str) -> None:
        self._tell("note", text)

    def _tell(self, kind: str, value: object) -> None:
        self.told.put(pickle.dumps((kind, value)))
        if refusal := pickle.loads(self.answers.get()):
            raise refusal


class Worker:
    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads)
        self.jobs: dict[int, _Parent] = {}

    def exchange(self, ticket: int, message: bytes) -> bytes:
        """Begin a job, or answer what it last told. Returns the next thing that it tells."""
        if parent := self.jobs.get(ticket):
            parent.answers.put(message)
        else:
            parent = self.jobs[ticket] = _Parent()
            self._threads.submit(self._run, parent, message)
        told = parent.told.get()
        if parent.over:
            del self.jobs[ticket]
        return told

    def _run(self, parent: _Parent, message: bytes) -> None:
        try:
            last = packed(("done", self._result(parent, unpacked(message))))
        except BaseException as error:
            last = packed(("failed", _portable(error)))
        parent.over = True
        parent.told.put(last)

    def _result(self, parent: _Parent, job: Setup | Callable[[Kit], Any]) -> Any:
        if isinstance(job, Setup):
            self._kit = job.loaded()
            return None
        player = replace(self._kit.player, meter=parent, progress=parent)
        return job(replace(self._kit, player=player))


def _portable(error: BaseException) -> BaseException:
    """The error itself if it survives the way, with where it was raised."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = unpacked(packed(error))
    except Unsendable:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, ByheartError):
        error.add_note(f"In a worker:\n{trace}")
    return error
