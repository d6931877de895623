"""Tells the episodes of a log that the store lacks from those that it has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from byheart.store.database import Database
from byheart.store.rows import Entry

MANY = 8
"""Where more episodes than this are equal, they are looked up only once."""
_PAGE = 4_096


class Arrivals:
    """Equal episodes in one log are separate attempts, so each stored one matches only once."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._taken: defaultdict[int, bytearray] = defaultdict(lambda: bytearray(_PAGE))
        """A flag for each seq that this log has matched or added, so that memory stays flat."""
        self._many: dict[str, list[int]] = {}

    def new(self, entries: Sequence[Entry]) -> list[Entry]:
        free = self._free({entry.row["digest"] for entry in entries})
        query = "SELECT id FROM episodes WHERE id IN :ids"
        ids = {row.id for row in self._db.rows(query, ids=[entry.row["id"] for entry in entries])}
        new = []
        for entry in entries:
            if seqs := free.get(entry.row["digest"]):
                self.take([seqs.pop()])
            elif entry.row["id"] not in ids:
                ids.add(entry.row["id"])
                new.append(entry)
        return new

    def take(self, seqs: Iterable[int]) -> None:
        for seq in seqs:
            self._taken[seq // _PAGE][seq % _PAGE] = True

    def _free(self, digests: set[str]) -> dict[str, list[int]]:
        """By digest, the seqs that are not taken."""
        free = {digest: self._many[digest] for digest in digests if digest in self._many}
        query, stored = "SELECT digest, seq FROM episodes WHERE digest IN :all", defaultdict(list)
        for digest, seq in self._db.rows(query, all=list(digests - free.keys())):
            stored[digest].append(seq)
        for digest, seqs in stored.items():
            free[digest] = [seq for seq in seqs if not self._taken[seq // _PAGE][seq % _PAGE]]
            if len(seqs) > MANY:
                self._many[digest] = free[digest]
        return free
