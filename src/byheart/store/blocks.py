"""The search index as it is stored: each so many episodes of a scope are sealed into a block.

A process then reads only the episodes after the last block, and of the blocks only the words that
it is asked for. Blocks are made from `episodes` alone, and can always be made again.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from byheart.experience.retrieval import Scores, Terms
from byheart.store.database import Database
from byheart.store.driver import Row

BLOCK = 8_192
"""Episodes in a block. A place among them must fit in 16 bits."""
LOOKS = 32
"""About how often, while a block fills, a writer looks whether it is full."""
REMEMBERED = 100_000
"""For how many words a process remembers how many episodes have them."""


def within(scope: str | None) -> str:
    """The condition on `episodes`, for a query that is given `:scope`."""
    return "scope IS NULL" if scope is None else "scope = :scope"


class Sealed:
    """A scope's blocks as one segment of an index."""

    def __init__(self, database: Database, blocks: Sequence[Any]) -> None:
        self._db = database
        self._ids = np.array([block.id for block in blocks], np.int64)
        *starts, size = accumulate((len(block.lengths) // 2 for block in blocks), initial=0)
        self._starts = dict(zip(self._ids.tolist(), starts, strict=True))
        self._spreads: dict[int, int] = {}
        self.keys = np.empty(size, np.int64)
        for block in blocks:
            before, start = np.frombuffer(block.seqs, "<u4"), self._starts[block.id]
            self.keys[start : start + len(before)] = block.last - before.astype(np.int64)
        self.lengths = np.frombuffer(b"".join(block.lengths for block in blocks), "<u2")

    def spread(self, terms: Terms) -> NDArray[np.int64]:
        if len(self._spreads) > REMEMBERED:
            self._spreads.clear()
        if new := [term for term in terms.tolist() if term not in self._spreads]:
            rows = self._db.rows(
                "SELECT key & 4294967295 AS term, sum(length(places)) / 2 AS spread "
                "FROM postings WHERE key IN :keys GROUP BY 1",
                keys=self._keys(np.array(new)),
            )
            self._spreads |= dict.fromkeys(new, 0) | dict(rows)
        return np.array([self._spreads[term] for term in terms.tolist()], np.int64)

    def add_to(self, matched: Scores, terms: Terms, weights: Scores) -> None:
        query = "SELECT key, places FROM postings WHERE key IN :keys ORDER BY key"
        weight = dict(zip(terms.tolist(), weights, strict=True))
        for key, places in self._db.rows(query, keys=self._keys(terms[self.spread(terms) > 0])):
            block = matched[self._starts[key >> 32] :]
            np.add.at(block, np.frombuffer(places, "<u2"), weight[key & 0xFFFFFFFF])

    def _keys(self, terms: Terms) -> list[int]:
        return list((self._ids[:, None] << 32 | terms).ravel().tolist())


class Blocks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def newest(self, scope: str | None) -> tuple[int, int]:
        """The id of the scope's last block, and the last seq that it covers."""
        query = "SELECT id, last FROM blocks WHERE scope = :name ORDER BY id DESC LIMIT 1"
        return next(((row.id, row.last) for row in self._db.rows(query, name=scope or "")), (0, 0))

    def read(self, scope: str | None) -> tuple[tuple[int, int], Sealed | None]:
        """What `newest` would say, and the blocks up to that one."""
        query = "SELECT * FROM blocks WHERE scope = :name ORDER BY id"
        if blocks := self._db.rows(query, name=scope or ""):
            return (blocks[-1].id, blocks[-1].last), Sealed(self._db, blocks)
        return (0, 0), None

    def follow(self, rows: Iterable[Row]) -> None:
        """Seal what these new episodes may have filled. A sample of them prompts the look."""
        every = max(BLOCK // LOOKS, 1)
        for scope in {row["scope"] for row in rows if not crc32(row["id"].encode()) % every}:
            self._seal(scope)

    def forget(self, scope: str | None) -> None:
        """Seal a scope anew, so that no block holds the words of its deleted episodes."""
        query = "DELETE FROM blocks WHERE scope = :name RETURNING id"
        for block in self._db.rows(query, name=scope or ""):
            query = "DELETE FROM postings WHERE key >= :start AND key < :end"
            self._db.rows(query, start=block.id << 32, end=(block.id + 1) << 32)
        self._seal(scope)

    def catch_up(self) -> None:
        """Seal all that is due, in a store that was written without blocks."""
        query = "SELECT scope FROM episodes GROUP BY scope HAVING count(*) >= :size"
        for row in self._db.rows(query, size=BLOCK):
            self._seal(row.scope)

    def _seal(self, scope: str | None) -> None:
        db, (_, last) = self._db, self.newest(scope)
        after = f"FROM episodes WHERE {within(scope)} AND seq > :last"
        while True:
            query = f"SELECT seq {after} ORDER BY seq LIMIT 1 OFFSET {BLOCK - 1}"
            if (end := db.value(query, last=last, scope=scope)) is None:
                return
            query = f"SELECT seq, terms {after} AND seq <= :end AND retrievable ORDER BY seq"
            self._write(scope, end, db.rows(query, last=last, end=end, scope=scope))
            last = end

    def _write(self, scope: str | None, last: int, rows: Sequence[Any]) -> None:
        lengths = np.array([len(row.terms) // 4 for row in rows], "<u2")
        seqs = np.array([last - row.seq for row in rows], "<u4")
        id = self._db.create(
            "blocks", scope=scope or "", last=last, seqs=seqs.tobytes(), lengths=lengths.tobytes()
        )
        terms = np.frombuffer(b"".join(row.terms for row in rows), "<u4")
        order = terms.argsort()
        places = np.arange(len(rows), dtype="<u2").repeat(lengths)[order].tobytes()
        starts = np.diff(terms[order], prepend=-1).nonzero()[0]
        bounds = [*(2 * starts).tolist(), len(places)]
        postings = (
            {"key": id << 32 | term, "places": places[bounds[n] : bounds[n + 1]]}
            for n, term in enumerate(terms[order[starts]].tolist())
        )
        self._db.insert("postings", *postings, fresh=True)
