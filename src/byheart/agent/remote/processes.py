"""Workers on this machine. Each speaks over its standard streams, and ends when they close."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Lock, Thread, Timer

from byheart.agent.remote.pool import Died
from byheart.agent.remote.worker import Worker

THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
GRACE = 2
"""Seconds for a worker to tidy up."""


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


class Process:
    def __init__(self, threads: int, among: int) -> None:
        # A count that the user set is for the whole run, so it is shared out too.
        given = {name: os.environ.get(name, "") for name in THREAD_COUNTS}
        whole = {name: int(n) if n.isdecimal() else cores() for name, n in given.items()}
        shares = {name: str(max(min(n, cores()) // among, 1)) for name, n in whole.items()}
        # Not multiprocessing: its fork is unsafe beside threads, and its spawn reruns the script.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({threads})"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=os.environ | shares | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent
        )  # fmt: skip
        assert self._process.stdin and self._process.stdout
        self._to, self._from = self._process.stdin, self._process.stdout
        self._waiting: dict[int, Future[bytes]] = {}
        self._lock, self._death = Lock(), ""
        Thread(target=self._listen, daemon=True).start()

    def exchange(self, ticket: int, message: bytes) -> bytes:
        with self._lock:
            if self._death:
                raise Died(self._death)
            answer = self._waiting[ticket] = Future()
            # If it has died, the listener says so.
            with suppress(OSError, ValueError):
                pickle.dump((ticket, message), self._to)
                self._to.flush()
        return answer.result()

    def close(self) -> None:
        with suppress(OSError):
            self._to.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE)
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        with self._from, suppress(EOFError, pickle.UnpicklingError):
            while True:
                ticket, message = pickle.load(self._from)
                self._waiting.pop(ticket).set_result(message)
        self.close()
        with self._lock:
            code = self._process.returncode
            self._death = f"signal {-code}" if code < 0 else f"exit status {code}"
            for answer in self._waiting.values():
                answer.set_exception(Died(self._death))


def serve(threads: int) -> None:
    # What a user's code prints or reads must not mix with the messages.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    worker, couriers, lock = Worker(threads), ThreadPoolExecutor(threads), Lock()

    def exchange(ticket: int, message: bytes) -> None:
        told = worker.exchange(ticket, message)
        with lock:
            pickle.dump((ticket, told), sink)
            sink.flush()

    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            couriers.submit(exchange, *pickle.load(source))
    # The parent has finished or died. A thread that it left working would never let this end.
    end = Timer(0 if worker.jobs else GRACE, os._exit, [0])
    end.daemon = True
    end.start()
