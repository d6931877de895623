"""How many episodes there are, kept with each write so that nothing has to count them."""

from collections.abc import Sequence

from byheart.store.database import Database


class Tally:
    def __init__(self, database: Database) -> None:
        self._db = database

    @property
    def episodes(self) -> int:
        return int(self._db.value("SELECT episodes FROM tally"))

    def change(self, sign: int, rows: Sequence[tuple[bool, bool]]) -> None:
        """Count in, or with -1 out. Each row says whether it is retrievable, and a probe."""
        if rows:
            retrievable, probes = (sign * sum(column) for column in zip(*rows, strict=True))
            self._db.rows(
                "UPDATE tally SET episodes = episodes + :episodes, "
                "retrievable = retrievable + :retrievable, probes = probes + :probes",
                episodes=sign * len(rows), retrievable=retrievable, probes=probes,
            )  # fmt: skip

    def counts(self, archived: frozenset[str]) -> dict[str, int]:
        """In one query, so that they agree with each other."""
        count = "SELECT count(*) FROM episodes WHERE id IN :ids"
        query = f"SELECT *, ({count}) AS archived, ({count} AND NOT retrievable) AS idle FROM tally"
        row = self._db.rows(query, ids=sorted(archived))[0]
        retrievable = row.retrievable - (row.archived - row.idle)
        return {
            "episodes": row.episodes, "retrievable": retrievable, "archived": row.archived,
            "probes": row.probes,
        }  # fmt: skip
