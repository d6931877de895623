"""Each task's side, fixed when it is first seen, and how often a probe has been used."""

from byheart.experience.episode import Episode
from byheart.experience.messages import text_of
from byheart.gate.probes import SMALL, is_probe, key_of, text_key
from byheart.store.database import Database

TURNS = 10
"""How many of the user's turns back an earlier record of a conversation is looked for."""


class Tasks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def sides(self, dataset: str, keys: list[str], probe: bool | None = None) -> dict[str, bool]:
        """By key, whether each task is a probe. New ones are drawn, or take the side `probe`."""
        with self._db.writing():
            rows = self._db.rows("SELECT key, probe FROM tasks WHERE key IN :keys", keys=keys)
            sides = {row.key: bool(row.probe) for row in rows}
            if new := [key for key in dict.fromkeys(keys) if key not in sides]:
                before = self._db.value(
                    "SELECT count(*) FROM (SELECT 1 FROM tasks WHERE dataset = :d LIMIT :most) t",
                    d=dataset,
                    most=SMALL,
                )
                for count, key in enumerate(new, before):
                    sides[key] = is_probe(key, count) if probe is None else probe
                self._db.insert(
                    "tasks",
                    *({"key": k, "dataset": dataset, "probe": sides[k], "uses": 0} for k in new),
                    fresh=True,
                )
        return sides

    def follow(self, episode: Episode) -> None:
        """A conversation that is recorded again, longer, takes the side that it had."""
        said = [text_of(message) for message in episode.messages if message["role"] == "user"]
        if episode.task_id is None and len(said) > 1:
            ends = range(max(len(said) - TURNS, 1), len(said))
            query = (
                "SELECT seq, probe FROM episodes WHERE task = :key "
                "AND coalesce(scope, '') = :scope ORDER BY seq DESC LIMIT 1"
            )
            keys, scope = [text_key("\n".join(said[:end])) for end in ends], episode.scope or ""
            if rows := [row for key in keys for row in self._db.rows(query, key=key, scope=scope)]:
                self.sides(episode.dataset, [key_of(episode)], bool(max(rows).probe))

    def uses(self) -> dict[str, int]:
        """By key, how many drafts each probe has judged, if any."""
        rows = self._db.rows("SELECT key, uses FROM tasks WHERE uses > 0")
        return {row.key: row.uses for row in rows}

    def use(self, key: str) -> None:
        self._db.rows("UPDATE tasks SET uses = uses + 1 WHERE key = :key", key=key)

    def played(self) -> set[str]:
        """The keys of the tasks that have an episode."""
        return {row.task for row in self._db.rows("SELECT DISTINCT task FROM episodes")}
