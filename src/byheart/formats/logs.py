"""Reads a log of any known format as episodes, and keeps account of what it left out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from byheart import limits
from byheart.errors import BadInput
from byheart.experience.credentials import mask
from byheart.experience.episode import Episode
from byheart.experience.messages import as_text, shorten
from byheart.formats.bodies import from_body, is_request
from byheart.formats.conversations import Conversations
from byheart.formats.exports import OWN, from_export
from byheart.formats.labels import labels_from, with_dataset
from byheart.formats.records import Record, records
from byheart.formats.responses import Responses
from byheart.formats.shapes import is_message
from byheart.formats.spans import holds_spans, raw_spans, read_span
from byheart.formats.traces import Trace

NAMED = 1000
"""How many of a file's faults are kept. The rest are only counted."""


@dataclass(frozen=True, slots=True)
class Fault:
    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}"


class Log:
    """A file's episodes, read once, as they are asked for. A bad record is noted and passed.

    The path `-` is standard input. `dataset`, `scope` and `topic` apply where the log gives none.
    """

    def __init__(
        self,
        path: Path,
        dataset: str | None = None,
        scope: str | None = None,
        topic: str | None = None,
    ) -> None:
        self._source = 0 if path == Path("-") else path
        self.name = str(path) if self._source else "standard input"
        self._dataset = dataset
        self._labels: dict[str, Any] = {"scope": scope, "topic": topic}
        self.size = self.position = 0
        """The file's bytes, and how many have been read. Both stay 0 for a pipe."""
        self.exported: set[str] = set()
        """The ids of the episodes that byheart wrote, which know their side. It may be cleared."""
        self.skipped = 0
        self.faults: list[Fault] = []
        self._conversations = Conversations()
        self._responses = Responses()
        self._traces: dict[str, Trace] = {}

    def __iter__(self) -> Iterator[Episode]:
        """Raises `BadInput` if the file cannot be opened, or holds no episode at all."""
        found = False
        try:
            for episode in self._episodes():
                found = True
                absent = {k: v for k, v in self._labels.items() if v and not getattr(episode, k)}
                yield replace(episode, **absent) if absent else episode
        except OSError as error:
            raise BadInput(f"Cannot read {self.name}: {error.strerror}") from error
        except BadInput as error:
            raise BadInput(f"Cannot read {self.name}: {error}") from error
        if not found:
            cause = self.faults[0] if self.faults else f"{self.name} is empty"
            raise BadInput(f"Nothing could be imported: {cause}")

    def _episodes(self) -> Iterator[Episode]:
        with open(self._source, "rb") as file:  # noqa: PTH123 (it may be a descriptor)
            self.size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            for record in records(file):
                self.position = file.tell() if self.size else 0
                with self._noting(record.line):
                    if episode := self._read(record):
                        yield episode
        # A conversation's calls and a trace's spans may lie anywhere, so only now are they whole.
        for id, trace in self._traces.items():
            with self._noting(trace.line):
                if not (trace.calls or trace.summaries):
                    raise BadInput(f"no span of trace {id} has messages; was their capture on?")
                for episode in trace.episodes():
                    self._conversations.add(_within_limits(episode))
        for line, episode in self._responses:
            with self._noting(line):
                self._conversations.add(_within_limits(episode))
        for episode in self._conversations:
            yield with_dataset(episode, self._dataset)

    def _read(self, given: Record) -> Episode | None:
        """The record's episode, unless more of it may follow."""
        line, record, length = given
        if isinstance(record, BadInput):
            raise record
        if isinstance(record, list) and record and is_message(record[0]):
            record = {"messages": record}
        if not isinstance(record, dict):
            raise BadInput("a record must be an object, or a list of messages")
        if OWN in record:
            episode = _within_limits(from_export(record, labels_from(record)), length)
            self.exported.add(episode.id)
            return episode
        if holds_spans(record):
            for raw in raw_spans(record):
                with self._noting(line):
                    span = read_span(raw)
                    self._traces.setdefault(span.trace, Trace(line)).add(span)
            return None
        exchange = from_body(record)
        episode = _within_limits(exchange.episode, length)
        if self._responses.link(exchange, line):
            return None
        if is_request(record):
            self._conversations.add(episode)
            return None
        return with_dataset(episode, self._dataset)

    @contextmanager
    def _noting(self, line: int) -> Iterator[None]:
        try:
            yield
        except (BadInput, RecursionError) as error:
            reason = str(error) if isinstance(error, BadInput) else limits.TOO_DEEP
            self.skipped += 1
            if len(self.faults) < NAMED:
                self.faults.append(Fault(self.name, line, shorten(mask(reason), 200)))


def _within_limits(episode: Episode, length: int = limits.RECORD) -> Episode:
    """The store would refuse a large one too, but with no line, and with the rest of the file.

    `length` is that of its one record. Converting it cannot make it ten times as long.
    """
    limits.check_episode(episode.messages, (), episode.scope, episode.topic)
    if 10 * length > limits.EPISODE:
        for part in (episode.messages, episode.tools):
            limits.check_length("an episode", len(as_text(part)), limits.EPISODE)
    return episode
