"""The executor of episodes, probes and training: in threads, in processes, or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Self

from byheart.agent.kit import Abandoned, Kit, Teacher
from byheart.agent.remote.crew import Crew
from byheart.models.base import Meter, Model, Prompt, Reply

AHEAD = 4
"""While one task is slow, the others go on until they are this many times their number ahead."""


class Executor:
    """Its workers live until the outermost `with` ends."""

    def __init__(
        self, kit: Kit, workers: int = 1, cluster: str | None = None, threads_only: bool = False
    ) -> None:
        self.kit, self._workers, self._cluster = kit, workers, cluster
        self._crew: Crew | None = None
        self._spread = not threads_only and (cluster is not None or workers > 1)
        self._entered = 0

    def __enter__(self) -> Self:
        if not self._entered and self._spread:
            self._crew = Crew(self.kit, self._workers, self._cluster)
        self._entered += 1
        return self

    def __exit__(self, *error: object) -> None:
        self._entered -= 1
        if self._crew and not self._entered:
            crew, self._crew = self._crew, None
            crew.close()

    def width(self, teacher: Teacher = None) -> int:
        """How many tasks run at once."""
        with self:
            return max(
                self._workers, self.kit.batch(teacher) * (self._crew.size if self._crew else 1)
            )

    @contextmanager
    def map[A, B](
        self,
        work: Callable[[Kit, A], B],
        items: Sequence[A],
        wanted: Callable[[], int] | None = None,
        teacher: Teacher = None,
    ) -> Iterator[Iterator[B]]:
        """Each item's result, lazily. What is still running when the block ends is abandoned.

        `wanted` says how many results in all the reader now expects to read.
        """
        with self:
            crew, width, player = self._crew, self.width(teacher), self.kit.player
            if width == 1 and not crew:
                yield (work(self.kit, item) for item in items)
                return
            meter, pool, patient = _Stoppable(player.meter), ThreadPoolExecutor(width), True
            kit = replace(self.kit, player=replace(player, meter=meter))

            def done(item: A) -> B:
                job = partial(_applied, work, item)
                return crew.play(job, kit, width, meter.stopped) if crew else job(kit)

            try:
                yield in_order(lambda item: pool.submit(done, item), items, width, wanted)
            except KeyboardInterrupt:
                patient = False
                raise
            finally:
                meter.stopped.set()
                # A model call under way is paid for, so it is waited for and counted.
                pool.shutdown(wait=patient, cancel_futures=True)

    def run(self, job: Callable[..., object], label: str) -> object:
        """One long job, whose `on_step(done, total)` shows under `label`."""
        stepped = partial(_stepped, job, label)
        with self:
            return self._crew.train(stepped) if self._crew else stepped(self.kit)


def _applied[A, B](work: Callable[[Kit, A], B], item: A, kit: Kit) -> B:
    return work(kit, item)


def _stepped(job: Callable[..., object], label: str, kit: Kit) -> object:
    return job(on_step=partial(kit.player.progress.step, label))


def in_order[A, B](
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
