"""Replies that several threads wait for, written together: one pass serves them all."""

import threading
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from byheart.models.local.chat import Tokens
from byheart.models.local.kernels import block_for
from byheart.models.local.network import Network
from byheart.models.local.prefixes import Prefix, Prefixes
from byheart.models.local.tree import Row

_ROWS = 32
"""Replies in one pass. Others wait their turn, so that memory is bounded."""

type Writing[R] = Generator[tuple[Tokens, int], Tensor, R]
"""Yields tokens and a count, and is sent the logits that follow each of the last so many."""


@dataclass(eq=False)
class _Job[R]:
    writing: Writing[R]
    changes: Any
    wanted: Tokens
    count: int
    thread: int = field(default_factory=threading.get_ident)
    prefix: Prefix | None = None
    result: list[R | Exception] = field(default_factory=list)


class Batch:
    """One of the waiting threads makes the passes for all, until its own reply is whole."""

    def __init__(self, network: Network) -> None:
        self._network, self._prefixes = network, Prefixes(network)
        # Of one prompt in one pass. Shorter passes skip most of the masked half of attention.
        self._chunk = 2 * block_for(network.like)
        self._jobs: list[_Job[Any]] = []
        self._changed = threading.Condition()
        self._driver: _Job[Any] | None = None

    def run[R](self, writing: Writing[R], changes: Any) -> R:
        try:
            job = _Job(writing, changes, *next(writing))
        except StopIteration as end:
            only: R = end.value
            return only
        try:
            with self._changed:
                self._jobs.append(job)
                self._changed.wait_for(lambda: job.result or self._driver is None)
                if not job.result:
                    self._driver = job
            while not job.result:
                self._advance()
        finally:
            with self._changed:
                self._jobs.remove(job)
                if self._driver is job:
                    self._driver = None
                self._changed.notify_all()
        if isinstance(result := job.result[0], Exception):
            raise result
        return result

    @torch.inference_mode()
    def _advance(self) -> None:
        """One pass for the oldest job, and for all that use the same adapter."""
        with self._changed:
            waiting = [job for job in self._jobs if not job.result]
        jobs = [job for job in waiting if job.changes is waiting[0].changes][:_ROWS]
        prefixes, rows = list(map(self._prefix, jobs)), []
        for job, prefix in zip(jobs, prefixes, strict=True):
            added = job.wanted[len(prefix.tokens) :]
            if len(added) < self._chunk + job.count:
                rows.append(Row(prefix.cache, added, job.count))
            else:
                rows.append(Row(prefix.cache, added[: self._chunk], 1))
        logits = self._network.extended(jobs[0].changes, rows).float().cpu()
        parts = logits.split([row.wanted for row in rows])
        for job, prefix, row, part in zip(jobs, prefixes, rows, parts, strict=True):
            job.prefix = prefix
            prefix.tokens += row.added
            if len(prefix.tokens) == len(job.wanted):
                self._send(job, prefix, part)

    def _prefix(self, job: _Job[Any]) -> Prefix:
        """The job is without it meanwhile: a pass that is stopped leaves a cache of no use."""
        prefix, job.prefix = job.prefix, None
        known = job.wanted[: -job.count]
        if prefix and prefix.tokens == known[: len(prefix.tokens)]:
            return prefix
        if prefix:
            self._prefixes.keep(prefix)
        return self._prefixes.take(known, job.changes, job.thread)

    def _send(self, job: _Job[Any], prefix: Prefix, logits: Tensor) -> None:
        try:
            job.wanted, job.count = job.writing.send(logits)
        except Exception as end:
            self._prefixes.keep(prefix)
            with self._changed:
                job.result.append(end.value if isinstance(end, StopIteration) else end)
                self._changed.notify_all()
