"""Retrieval over the store: an index for each scope, brought up to date at each search."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from byheart.experience.episode import Episode
from byheart.experience.retrieval import Hit, Index
from byheart.store.blocks import Blocks, within
from byheart.store.database import Database
from byheart.store.episodes import Episodes
from byheart.store.rows import episode_of

SCOPES = 1_000
"""How many indexes stay in memory."""
ENTRIES = 1_000_000
"""How many episodes they may hold together before the least used are dropped."""
SEALED = 16
"""So many episodes in blocks take the memory of one that is not."""
STEP = 50
"""How many episodes are read at once, so that a search past deleted ones reads few others."""


@dataclass
class _Loaded:
    database: Database
    block: tuple[int, int]
    """The newest block when it was loaded: its id, and its last seq."""
    index: Index
    seqs: dict[str, int] = field(default_factory=dict)
    """By id, the key in the index of each episode that is in no block."""
    last: int = 0
    """The last row that was looked at, whether or not it was taken."""
    hidden: frozenset[str] = frozenset()

    @property
    def room(self) -> int:
        return len(self.seqs) + self.index.size // SEALED

    def take(self, rows: Sequence[Any]) -> None:
        if replaced := [self.seqs.pop(id) for _, id, _, _ in rows if id in self.seqs]:
            self.index.remove(replaced)
        if new := [(seq, id, terms) for seq, id, retrievable, terms in rows if retrievable]:
            seqs, ids, terms = zip(*new, strict=True)
            self.index.add(seqs, terms)
            self.seqs.update(zip(ids, seqs, strict=True))
            self.index.hide([self.seqs[id] for id in self.hidden.intersection(ids)], True)
        self.last = rows[-1].seq

    def hide_only(self, ids: frozenset[str]) -> None:
        """Most searches hide what the last one did, so only the difference is looked up."""
        if ids is not self.hidden:
            self._hide(ids - self.hidden, True)
            self._hide(self.hidden - ids, False)
            self.hidden = ids

    def _hide(self, ids: frozenset[str], hidden: bool) -> None:
        seqs = [self.seqs[id] for id in ids if id in self.seqs]
        if ids and self.block[0]:
            query = "SELECT seq FROM episodes WHERE id IN :ids"
            seqs += [row.seq for row in self.database.rows(query, ids=sorted(ids))]
        self.index.hide(seqs, hidden)


class Search:
    def __init__(self, database: Database, episodes: Episodes, blocks: Blocks) -> None:
        self._db = database
        self._episodes = episodes
        self._blocks = blocks
        self._loaded: OrderedDict[str | None, _Loaded] = OrderedDict()
        self._lock = threading.Lock()

    def similar(
        self, request: str, scope: str | None, count: int, archived: frozenset[str]
    ) -> list[Episode]:
        """The episodes of exactly this scope that are most like `request`."""
        return list(map(episode_of, self._nearest(scope, request, count, archived)))

    def _nearest(
        self, scope: str | None, text: str, count: int, hidden: frozenset[str]
    ) -> list[Any]:
        """Rows by falling score. Those found to be deleted leave the index, and more are read."""
        reach = count
        while True:
            with self._lock:
                loaded = self._load(scope)
                loaded.hide_only(hidden)
                hits = loaded.index.search(text, reach)
            found: list[Any] = []
            for start in range(0, len(hits), STEP):
                found += self._rows(scope, loaded, hits[start : start + STEP])
                if len(found) >= count:
                    break
            if len(found) >= count or len(hits) < reach:
                return found[:count]
            reach *= 8

    def _rows(self, scope: str | None, loaded: _Loaded, hits: list[Hit]) -> list[Any]:
        # The database has the last word: a transaction that is undone frees its seqs for others.
        stored = self._episodes.retrievable([hit.key for hit in hits])
        rows = {row.seq: row for row in stored if row.scope == scope}
        if gone := [hit.key for hit in hits if hit.key not in rows]:
            with self._lock:
                loaded.index.remove(gone)
        return [rows[hit.key] for hit in hits if hit.key in rows]

    def _load(self, scope: str | None) -> _Loaded:
        loaded = self._loaded.pop(scope, None)
        if not loaded or loaded.index.mostly_removed or loaded.block != self._blocks.newest(scope):
            block, sealed = self._blocks.read(scope)
            loaded = _Loaded(self._db, block, Index(sealed), last=block[1])
            self._make_room()
        query = f"SELECT seq, id, retrievable, terms FROM episodes WHERE {within(scope)}"
        query += " AND seq > :last ORDER BY seq"
        if rows := self._db.rows(query, scope=scope, last=loaded.last):
            loaded.take(rows)
        self._loaded[scope] = loaded
        return loaded

    def _make_room(self) -> None:
        entries = sum(loaded.room for loaded in self._loaded.values())
        while len(self._loaded) >= SCOPES or entries > ENTRIES:
            entries -= self._loaded.popitem(last=False)[1].room
