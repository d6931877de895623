"""Lessons, skills and adapters, each stored once under the digest of its content."""

from collections.abc import Iterable, Mapping
from hashlib import sha256

from pydantic import TypeAdapter

from byheart.errors import BadInput
from byheart.gate.versions import Item
from byheart.store.database import Database

_ITEM: TypeAdapter[Item] = TypeAdapter(Item)


class Items:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, items: Iterable[Item]) -> list[str]:
        """Store items and return their digests."""
        items = list(items)
        sources = list({id for item in items for id in item.episodes})
        query = "SELECT count(*) FROM episodes WHERE id IN :ids"
        if sources and self._db.value(query, ids=sources) < len(sources):
            raise BadInput("An episode was forgotten while it was being learned from. Learn again.")
        bodies = [item.model_dump_json() for item in items]
        digests = [sha256(body.encode()).hexdigest()[:32] for body in bodies]
        rows = ({"digest": d, "body": body} for d, body in zip(digests, bodies, strict=True))
        self._db.insert("items", *rows)
        return digests

    def get(self, digests: Iterable[str]) -> dict[str, Item]:
        """By digest, in order. One that was forgotten is left out, of every version and draft."""
        wanted = list(digests)
        rows = self._db.rows("SELECT * FROM items WHERE digest IN :digests", digests=wanted)
        bodies = {row.digest: row.body for row in rows}
        return {d: _ITEM.validate_json(bodies[d]) for d in wanted if d in bodies}

    def changes(self, digests: Mapping[str, str | None]) -> dict[str, Item | None]:
        """`digests`, with each item in place of its digest."""
        found = self.get(digest for digest in digests.values() if digest)
        return {id: found[d] if d else None for id, d in digests.items() if not d or d in found}

    def all(self) -> dict[str, Item]:
        """By digest."""
        rows = self._db.rows("SELECT * FROM items")
        return {row.digest: _ITEM.validate_json(row.body) for row in rows}
