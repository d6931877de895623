"""A run's workers: started when they are first needed, and kept until it ends."""

import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from math import ceil
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event, Lock

from byheart.agent.kit import Kit
from byheart.agent.remote.cluster import Cluster
from byheart.agent.remote.packing import Unsendable, packed
from byheart.agent.remote.pool import Link, Pool
from byheart.agent.remote.processes import Process, cores
from byheart.agent.remote.worker import Setup
from byheart.agent.routes import Player
from byheart.learner import Silent
from byheart.models.local.model import LocalModel
from byheart.plugins import USERS_MODULES


class Crew:
    def __init__(self, kit: Kit, workers: int, address: str | None) -> None:
        self._kit, self._stack, self._lock = kit, ExitStack(), Lock()
        self._cluster = (
            self._stack.enter_context(closing(Cluster(address))) if address is not None else None
        )
        self._pool: Pool | None = None
        self._refusal: Unsendable | None = None
        self._noted = False
        if self._cluster:
            self.size = workers if workers > 1 else self._cluster.cpus
        else:
            # More processes than cores would only cost memory. The rest are threads in them.
            self.size = min(workers, max(cores(), 2))
        self._threads = max(ceil(workers / self.size), kit.batch())

    def play[B](self, job: Callable[[Kit], B], kit: Kit, width: int, stopped: Event) -> B:
        """One of `width` jobs at once: on a worker if it can be sent, or else in this thread."""
        try:
            message = packed(job)
            result: B = self._started().run(message, kit.player, ceil(width / self.size), stopped)
            return result
        except Unsendable as why:
            with self._lock:
                first, self._noted = not self._noted, True
            if first:
                kit.player.progress.note(f"Tasks run in threads here, not on workers: {why}.")
        return job(kit)

    def train(self, job: Callable[[Kit], object]) -> object:
        """On a cluster's largest node. Here, it wants all the cores, and this process has them."""
        if not self._cluster:
            return job(self._kit)
        self._dismiss()
        player = self._kit.player
        setup = self._setup(Kit(Player(player.store, None)))
        with closing(Pool(self._cluster.trainer, 1, setup)) as pool:
            return pool.run(packed(job), player, 1, Event())

    def close(self) -> None:
        with self._stack:
            # First, or a thread that is still running would start new workers.
            self._refusal = Unsendable("the run has ended")
            self._dismiss()

    def _dismiss(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def _started(self) -> Pool:
        with self._lock:
            if not (self._pool or self._refusal):
                try:
                    self._pool = Pool(self._start, self.size, self._setup(self._kit))
                except Unsendable as why:
                    self._refusal = why
            if not self._pool:
                raise Unsendable(str(self._refusal))
            return self._pool

    def _start(self) -> Link:
        if not self._cluster:
            return Process(self._threads, self.size)
        local = isinstance(self._kit.player.model, LocalModel)
        return self._cluster.player(self._threads, self.size, local)

    def _setup(self, kit: Kit) -> bytes:
        # The worker puts its own meter and progress in.
        player = replace(kit.player, meter=None, progress=Silent())  # type: ignore[arg-type]
        bare = packed(replace(kit, player=player))
        setup = Setup(bare, list(sys.path), Path.cwd(), sorted(USERS_MODULES))
        if self._cluster:
            host = None if player.store.shared else socket.gethostname()
            setup = replace(setup, marker=self._marker, host=host)
        return packed(setup)

    @cached_property
    def _marker(self) -> Path:
        folder = self._kit.player.store.folder
        folder.mkdir(parents=True, exist_ok=True)
        return Path(self._stack.enter_context(NamedTemporaryFile(dir=folder, prefix=".run-")).name)
