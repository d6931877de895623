"""The parent's side: it keeps its workers alive, and attends each job on the least busy."""

import pickle
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from threading import Condition, Event, Thread
from typing import Any, Protocol

from byheart.agent.kit import Abandoned, WorkerError
from byheart.agent.remote.packing import unpacked
from byheart.agent.routes import Player
from byheart.models.base import Prompt, Reply

DEATHS = 3
"""Of workers that a job is on, or of one that is starting, before the run stops."""
PATIENCE = 300
"""Seconds to wait while no worker at all is ready."""
FAIRNESS = 5
"""Seconds for which the first workers to be ready leave jobs for those that are starting."""


class Died(Exception):
    """A worker did."""


class Link(Protocol):
    def exchange(self, ticket: int, message: bytes) -> bytes:
        """`Worker.exchange`, or raise `Died`."""

    def close(self) -> None:
        """End the worker."""


class Pool:
    def __init__(self, start: Callable[[], Link], size: int, setup: bytes) -> None:
        self._start, self._size, self._setup = start, size, setup
        self._links: set[Link] = set()
        self._loads: dict[Link, int] = {}
        """The jobs on each worker that is ready."""
        self._failure: BaseException | None = None
        self._tickets, self._changed, self._calls = count(), Condition(), 0
        self._began = time.monotonic()
        for _ in range(size):
            Thread(target=self._add, daemon=True).start()

    def run(self, job: bytes, player: Player, most: int, stopped: Event) -> Any:
        """A job's result, from a worker that has fewer than `most` others."""
        deaths = 0
        while True:
            link = self._take(most, stopped)
            try:
                return _attend(partial(self._exchange, link, next(self._tickets)), job, player)
            except Died as death:
                self._replace(link)
                if (deaths := deaths + 1) == DEATHS:
                    raise WorkerError(
                        f"A task was begun {DEATHS} times, and each time its worker died "
                        f"({death}). If memory is short, use fewer workers; with one, and no "
                        "cluster, the task runs in this process."
                    ) from None
                if not (stopped.is_set() or self._failure):
                    player.progress.note(f"A worker died ({death}). Its task is done again.")
            finally:
                with self._changed:
                    if link in self._loads:
                        self._loads[link] -= 1
                    self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._failure, links = Abandoned(), list(self._links)
            self._changed.notify_all()
        for link in links:
            link.close()
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, FAIRNESS)

    def _take(self, most: int, stopped: Event) -> Link:
        with self._changed:
            alive = time.monotonic()
            while not (self._failure or stopped.is_set()):
                now = time.monotonic()
                if self._loads:
                    alive, link = now, min(self._loads, key=self._loads.__getitem__)
                    early = len(self._loads) < self._size and now < self._began + FAIRNESS
                    if self._loads[link] < (1 if early else most):
                        self._loads[link] += 1
                        return link
                elif now > alive + PATIENCE:
                    raise WorkerError(f"No worker has started in {PATIENCE} s. Is a CPU free?")
                self._changed.wait(0.5)
            raise self._failure or Abandoned

    def _add(self) -> None:
        try:
            link = self._ready()
        except BaseException as error:
            with self._changed:
                self._failure = self._failure or error
                self._changed.notify_all()
        else:
            with self._changed:
                self._loads[link] = 0
                self._changed.notify_all()

    def _ready(self) -> Link:
        for _ in range(DEATHS):
            with self._changed:
                if self._failure:
                    raise Abandoned
                self._links.add(link := self._start())
            try:
                _result(*unpacked(self._exchange(link, next(self._tickets), self._setup)))
                return link
            except Died as death:
                why = death
        raise WorkerError(f"A worker died {DEATHS} times as it started ({why}).")

    def _replace(self, link: Link) -> None:
        with self._changed:
            if self._loads.pop(link, None) is None:
                return
            self._links.remove(link)
        link.close()
        Thread(target=self._add, daemon=True).start()

    def _exchange(self, link: Link, ticket: int, message: bytes) -> bytes:
        with self._changed:
            if isinstance(self._failure, Abandoned):
                raise Abandoned
            self._calls += 1
        try:
            return link.exchange(ticket, message)
        finally:
            with self._changed:
                self._calls -= 1
                if self._failure:
                    self._changed.notify_all()


class _Granted:
    """Stands before the parent's meter for the model that a worker wants to ask."""

    takes_adapters = False

    def __init__(self, name: str, say: Callable[[bytes], bytes]) -> None:
        self.name, self._say, self.asked = name, say, False

    def complete(self, prompt: Prompt) -> Reply:
        self.asked = True
        return Reply(usage=unpacked(self._say(pickle.dumps(None)))[1])


def _attend(say: Callable[[bytes], bytes], message: bytes, player: Player) -> Any:
    while True:
        kind, value = unpacked(say(message))
        refusal = None
        if kind == "asks":
            model = _Granted(value, say)
            try:
                player.meter.complete(model, Prompt(()))
            except (Exception, Abandoned) as error:
                if model.asked:
                    raise
                refusal = error
        elif kind == "note":
            player.progress.note(value)
        elif kind == "step":
            player.progress.step(*value)
        else:
            return _result(kind, value)
        message = pickle.dumps(refusal)


def _result(kind: str, value: Any) -> Any:
    if kind == "failed":
        raise value
    return value
