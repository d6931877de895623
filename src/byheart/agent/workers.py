"""Several tasks at once, with their results in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Event
from typing import TypeVar

from byheart.agent.routes import Player
from byheart.envs.base import Environment
from byheart.learner import Policy
from byheart.models.base import Meter, Model, Prompt, Reply

A = TypeVar("A")
B = TypeVar("B")

AHEAD = 4
"""While one task is slow, the others go on until they are this many times their number ahead."""


@dataclass(frozen=True)
class Kit:
    """What every task of a run is done with."""

    player: Player
    env: Environment | None = None
    teacher: Model | Policy | None = None

    @property
    def batch(self) -> int:
        """How many tasks its models like at once, if its worlds allow more than one."""
        if self.env and not getattr(self.env, "independent", False):
            return 1
        taught = [] if self.teacher is None or callable(self.teacher) else [self.teacher]
        return min(int(getattr(model, "batch", 1)) for model in (self.player.model, *taught))


class Abandoned(BaseException):
    """Ends a task whose result nobody will read. No tool's or teacher's `except` may stop it."""


class Executor:
    def __init__(self, kit: Kit, workers: int = 1) -> None:
        self._kit = kit
        self.width = max(workers, kit.batch)
        """How many tasks run at once."""

    @contextmanager
    def map(
        self,
        work: Callable[[Kit, A], B],
        items: Sequence[A],
        wanted: Callable[[], int] | None = None,
    ) -> Iterator[Iterator[B]]:
        """Each item's result, lazily. What is still running when the block ends is abandoned.

        `wanted` says how many results in all the reader now expects to read.
        """
        if self.width == 1:
            yield (work(self._kit, item) for item in items)
            return
        player, pool = self._kit.player, ThreadPoolExecutor(self.width)
        meter = _Stoppable(player.meter)
        kit, patient = replace(self._kit, player=replace(player, meter=meter)), True
        try:
            yield in_order(lambda item: pool.submit(work, kit, item), items, self.width, wanted)
        except KeyboardInterrupt:
            patient = False
            raise
        finally:
            meter.stopped.set()
            # A model call under way is paid for, so it is waited for and counted.
            pool.shutdown(wait=patient, cancel_futures=True)


def in_order(
    start: Callable[[A], Future[B]],
    items: Sequence[A],
    width: int,
    wanted: Callable[[], int] | None = None,
) -> Iterator[B]:
    unread: deque[Future[B]] = deque()
    for read in range(len(items)):
        expected = max(wanted(), read + 1) if wanted else len(items)
        limit = min(expected, len(items), read + AHEAD * width)
        while True:
            running = [future for future in unread if not future.done()]
            for item in items[read + len(unread) : limit][: width - len(running)]:
                unread.append(start(item))
                running.append(unread[-1])
            if unread[0].done():
                break
            wait(running, return_when=FIRST_COMPLETED)
        yield unread.popleft().result()


class _Stoppable(Meter):
    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self._meter, self.stopped = meter, Event()

    def complete(self, model: Model, prompt: Prompt) -> Reply:
        if self.stopped.is_set():
            raise Abandoned
        return self._meter.complete(model, prompt)
