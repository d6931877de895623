"""Workers on a Ray cluster that is already running. byheart never starts one."""

import logging
import os
import socket
import sys
import time
from contextlib import ExitStack, redirect_stdout
from importlib.util import find_spec
from math import ceil
from typing import Any

from byheart.agent.kit import WorkerError
from byheart.agent.remote.pool import Died
from byheart.agent.remote.worker import Worker
from byheart.errors import BadInput, MissingExtra, extra
from byheart.experience.messages import shorten

TRAINING_CPUS = 16


class Cluster:
    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16) or "/" in host:
            raise BadInput(f"A cluster's address is HOST:PORT of its head, not {address!r}.")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if sys.version_info >= (3, 15) and not find_spec("ray"):
            raise MissingExtra("A cluster needs Ray, whose builds stop at Python 3.14. Use that.")
        with extra("cluster"):
            import ray

        self._ray: Any = ray
        self._stack = ExitStack()
        try:
            if not ray.is_initialized():
                # Ray itself would try for minutes.
                socket.create_connection((host.strip("[]"), int(port)), 10).close()
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
                # Even so it tells of a worker's death on stdout, which would spoil --json.
                self._stack.enter_context(redirect_stdout(sys.stderr))
                self._stack.callback(ray.shutdown)
        except (OSError, RuntimeError, ValueError) as error:
            raise WorkerError(f"The Ray cluster at {address} cannot be used: {error}") from error
        self.cpus = max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        self._worker = ray.remote(Worker)

    def player(self, threads: int, among: int, local_model: bool) -> Actor:
        """One CPU, and for a local model an even share of any GPUs."""
        gpus = self._ray.cluster_resources().get("GPU", 0) if local_model else 0
        return self._actor(threads, 1, gpus and 100 // ceil(among / gpus) / 100)

    def trainer(self) -> Actor:
        """On the largest node: a GPU if there is one, else its CPUs."""
        nodes = (node["Resources"] for node in self._ray.nodes() if node["Alive"])
        gpus, cpus = max((node.get("GPU", 0), node.get("CPU", 0)) for node in nodes)
        time.sleep(1)  # for Ray to count the CPUs that the run's other workers just gave back
        free = self._ray.available_resources().get("CPU", 0)
        return self._actor(1, 1 if gpus else max(min(cpus, free, TRAINING_CPUS), 1), min(gpus, 1))

    def close(self) -> None:
        self._stack.close()

    def _actor(self, threads: int, cpus: float, gpus: float) -> Actor:
        options = self._worker.options(
            num_cpus=cpus, num_gpus=gpus, max_concurrency=threads, scheduling_strategy="SPREAD"
        )
        return Actor(self._ray, options.remote(threads))


class Actor:
    """Ray ends it when the process that made it dies."""

    def __init__(self, ray: Any, handle: Any) -> None:
        self._ray, self._handle = ray, handle

    def exchange(self, ticket: int, message: bytes) -> bytes:
        try:
            return bytes(self._ray.get(self._handle.exchange.remote(ticket, message)))
        except self._ray.exceptions.RayError as error:
            raise Died(shorten(str(error).strip().splitlines()[-1], 300)) from error

    def close(self) -> None:
        self._ray.kill(self._handle)
