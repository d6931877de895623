"""Stores a log's episodes, and keeps account of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.formats.logs import Fault, Log
from byheart.gate.probes import key_of
from byheart.store.store import Store

BATCH = 32
"""Episodes that are held at once. The store keeps only their bytes."""
LONG = 20
"""The megabytes from which a file's progress is shown."""


@dataclass
class Imported:
    file: str
    faults: list[Fault]
    added: int = 0
    already: int = 0
    skipped: int = 0
    tool_calls: int = 0
    without_outcome: int = 0
    """Like `tool_calls`, of all the file's episodes, new or not."""
    error: str | None = None
    """Why the file could not be read."""


def import_log(store: Store, log: Log, step: Callable[[str, int, int], None]) -> Imported:
    """Add the episodes that the store lacks. What was stored before an interruption stays."""
    imported = Imported(log.name, log.faults)

    def counted() -> Iterator[Episode]:
        episodes = iter(log)
        while batch := list(islice(episodes, BATCH)):
            _keep_sides(store, [episode for episode in batch if episode.id in log.exported])
            log.exported.clear()
            imported.tool_calls += sum(
                len(message.get("tool_calls") or ()) for e in batch for message in e.messages
            )
            imported.without_outcome += sum(episode.score is None for episode in batch)
            if log.size >= LONG << 20:
                step(f"{log.name}, MB", log.position >> 20, log.size >> 20)
            yield from batch

    try:
        imported.added, imported.already = store.episodes.add_new(counted())
    except BadInput as error:
        imported.error = str(error)
    imported.skipped = log.skipped
    return imported


def _keep_sides(store: Store, exported: list[Episode]) -> None:
    """A task that was held out stays so, unless this store has given it a side already."""
    keys = defaultdict(list)
    for episode in exported:
        keys[episode.dataset, episode.probe].append(key_of(episode))
    for (dataset, probe), of_side in keys.items():
        store.tasks.sides(dataset, of_side, probe)
