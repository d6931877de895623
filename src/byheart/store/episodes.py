"""Stored episodes. A changed episode gets a new `seq`, so readers need only ask what is newer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from secrets import token_hex
from typing import Any

from byheart.errors import BadInput
from byheart.experience.episode import Episode, Usage
from byheart.gate.probes import key_of
from byheart.store.arrivals import Arrivals
from byheart.store.blocks import Blocks
from byheart.store.database import Database
from byheart.store.rows import Entry, entries_of, episode_of
from byheart.store.tally import Tally
from byheart.store.tasks import Tasks

BATCH = 500
LOAD = 4 << 20
"""Bytes of new episodes that are written as one transaction."""
LARGE, MOST_LOADS = 60_000, 12
"""For each `LARGE` episodes stored, one more load goes into a transaction. Keys are hashes, so in a
large index a small load would rewrite a whole page for each row."""
INDEXED = 200
"""About the bytes of those indexes for each episode."""
_SELECT = (
    "SELECT seq, id, topic, scope, source, version, probe, e.body, t.body AS tools "
    "FROM episodes e JOIN toolsets t ON t.digest = e.toolset"
)
_SIDES = {None: "TRUE", True: "probe", False: "NOT probe"}


def place(episode: Episode, names: Sequence[str]) -> str:
    """An alias which says that `names` are those of the reply that now ends `episode`."""
    return "\n".join([f"place {episode.id}", str(len(episode.messages)), *names])


class Episodes:
    def __init__(self, database: Database, tasks: Tasks, blocks: Blocks) -> None:
        self._db = database
        self._tasks = tasks
        self._blocks = blocks
        self.tally = Tally(database)
        self._read: dict[int, Episode] = {}

    def put(self, episodes: Sequence[Episode], aliases: Mapping[str, str] | None = None) -> None:
        """Store episodes, each in place of any with its id, and other names for those ids."""
        entries = {entry.row["id"]: entry for entry in entries_of(episodes)}
        with self._db.writing():
            for old in self.delete("id IN :ids", "score", "body", ids=list(entries)):
                # A conversation that goes on keeps its side, unless it had been only talk:
                # else all that open with "Hello" would be one task.
                if old.score is not None or b'"tool_calls":' in old.body:
                    row, _, dataset = entries[old.id]
                    self._tasks.sides(dataset, [row["task"]], bool(old.probe))
            self._insert(list(entries.values()))
            names = ({"name": name, "episode": id} for name, id in (aliases or {}).items())
            self._db.insert("aliases", *names)

    def add_new(self, episodes: Iterable[Episode]) -> tuple[int, int]:
        """Store those that are not there yet. Returns how many were, and were not, added.

        Equal episodes in one call are separate attempts, so they are matched by number.
        """
        added = already = 0
        arrivals = Arrivals(self._db)
        entries = entries_of(episodes)
        while batch := _load(entries, stored := self.tally.episodes):
            with self._db.writing(), self._db.caching(stored * INDEXED):
                last = self._db.value("SELECT max(seq) FROM episodes") or 0
                self._insert(new := arrivals.new(batch))
                rows = self._db.rows("SELECT seq FROM episodes WHERE seq > :last", last=last)
                arrivals.take(row.seq for row in rows)
            added, already = added + len(new), already + len(batch) - len(new)
        return added, already

    def revise(self, episode: Episode) -> None:
        """Store a later word on an episode. A second import of its log still finds it there."""
        with self._db.writing():
            digest = self._db.value("SELECT digest FROM episodes WHERE id = :id", id=episode.id)
            self.put([episode])
            query = "UPDATE episodes SET digest = :digest WHERE id = :id"
            self._db.rows(query, digest=digest, id=episode.id)

    def get(self, name: str) -> Episode:
        """The episode with this id or alias."""
        id = self.named([name]).get(name, name)
        for row in self._db.rows(f"{_SELECT} WHERE e.id = :id", id=id):
            return episode_of(row)
        raise BadInput(f"There is no episode {name!r}.")

    def end_at(self, name: str) -> None:
        """Make a reply's name stand for an episode that ends with that reply.

        If the conversation has gone on, that is a new episode, and the longer one stays as it is.
        """
        with self._db.writing():
            whole = self.get(name)
            rows = self._db.rows("SELECT name FROM aliases WHERE episode = :id", id=whole.id)
            places = [r.name.split("\n") for r in rows if r.name.startswith(f"place {whole.id}\n")]
            ends = [(int(length), names) for _, length, *names in places if name in names]
            length, names = max(ends, default=(len(whole.messages), []))
            if length < len(whole.messages):
                part = replace(whole, messages=whole.messages[:length], id=token_hex(8))
                part = replace(part, success=None, reward=None, correction=None, usage=Usage())
                self._tasks.sides(part.dataset, [key_of(part)], whole.probe)
                names = [other for other, id in self.named(names).items() if id == whole.id]
                self._db.rows("DELETE FROM aliases WHERE name IN :names", names=names)
                self.put([part], dict.fromkeys(names, part.id))

    def named(self, aliases: list[str]) -> dict[str, str]:
        """The episode's id for each alias that is known."""
        rows = self._db.rows("SELECT * FROM aliases WHERE name IN :names", names=aliases)
        return {row.name: row.episode for row in rows}

    def at(self, seqs: list[int]) -> dict[int, Episode]:
        """Those of `seqs` that are still there."""
        rows = self._db.rows(f"{_SELECT} WHERE e.seq IN :seqs", seqs=seqs)
        return {row.seq: episode_of(row) for row in rows}

    def with_ids(self, ids: list[str]) -> dict[str, Episode]:
        """Those of `ids` that are there."""
        rows = self._db.rows(f"{_SELECT} WHERE e.id IN :ids", ids=ids)
        return {row.id: episode_of(row) for row in rows}

    def retrievable(self, seqs: list[int]) -> Sequence[Any]:
        """The rows of those that may be recalled, not yet decoded."""
        return self._db.rows(f"{_SELECT} WHERE e.seq IN :seqs AND retrievable", seqs=seqs)

    def all(self, probe: bool | None = None) -> Iterator[Episode]:
        """Oldest first: every episode, or those of one side."""
        # Up to the present last, so that none is met twice if it changes meanwhile.
        last, end = 0, self._db.value("SELECT max(seq) FROM episodes") or 0
        query = f"{_SELECT} WHERE seq > :last AND seq <= :end AND {_SIDES[probe]} ORDER BY seq"
        while rows := self._db.rows(f"{query} LIMIT {BATCH}", last=last, end=end):
            yield from map(episode_of, rows)
            last = rows[-1].seq

    def training(self) -> list[Episode]:
        """All that a learner may read, oldest first. Each is decoded only once."""
        query = "SELECT seq FROM episodes WHERE NOT probe ORDER BY seq"
        seqs = [row.seq for row in self._db.rows(query)]
        read = {seq: self._read[seq] for seq in seqs if seq in self._read}
        for missing in _batches([seq for seq in seqs if seq not in read]):
            read |= self.at(missing)
        self._read = read
        return [read[seq] for seq in seqs if seq in read]

    def newest_by_topic(self, probe: bool, count: int) -> list[list[int]]:
        """For each topic, the last seq of each task, newest first. About `count` rows are read."""
        topics, query = [""], "SELECT min(topic) FROM episodes WHERE topic > :last"
        while topic := self._db.value(query, last=topics[-1]):
            topics.append(topic)
        query = (
            "SELECT task, seq FROM episodes WHERE topic = :topic AND probe = :probe "
            "ORDER BY seq DESC LIMIT :most"
        )
        most = count // len(topics) + 1
        found = (self._db.rows(query, topic=t, probe=probe, most=most) for t in topics[1:])
        seqs = (sorted(dict(rows[::-1]).values(), reverse=True) for rows in found if rows)
        return sorted(seqs, reverse=True)

    def name_topics(self, topics: Mapping[str, str]) -> None:
        with self._db.writing():
            for id, topic in topics.items():
                query = "UPDATE episodes SET topic = :topic WHERE id = :id"
                self._db.rows(query, topic=topic, id=id)
        self._read = {seq: e for seq, e in self._read.items() if e.id not in topics}

    def delete(self, where: str, *returned: str, **values: Any) -> Sequence[Any]:
        """Those that meet a condition. Their rows have `id`, `probe` and what is `returned`."""
        columns = ", ".join(["id", "retrievable", "probe", *returned])
        query = f"DELETE FROM episodes WHERE {where} RETURNING {columns}"
        with self._db.writing():
            rows = self._db.rows(query, **values)
            self.tally.change(-1, [(row.retrievable, row.probe) for row in rows])
        return rows

    def _insert(self, entries: Sequence[Entry]) -> None:
        by_dataset = defaultdict(list)
        for row, _, dataset in entries:
            by_dataset[dataset].append(row)
        for dataset, rows in by_dataset.items():
            sides = self._tasks.sides(dataset, [row["task"] for row in rows])
            for row in rows:
                row["probe"] = sides[row["task"]]
                row["retrievable"] &= not row["probe"]
        toolsets = {row["toolset"]: tools for row, tools, _ in entries}
        self._db.insert("toolsets", *({"digest": d, "body": body} for d, body in toolsets.items()))
        self._db.insert("episodes", *(row for row, _, _ in entries), fresh=True)
        self.tally.change(1, [(row["retrievable"], row["probe"]) for row, _, _ in entries])
        self._blocks.follow(row for row, _, _ in entries)


def _load(entries: Iterator[Entry], stored: int) -> list[Entry]:
    load, room = [], LOAD * min(1 + stored // LARGE, MOST_LOADS)
    for entry in entries:
        load.append(entry)
        if (room := room - len(entry.row["body"]) - 1_000) < 0:
            break
    return load


def _batches(seqs: list[int]) -> Iterator[list[int]]:
    return (seqs[start : start + BATCH] for start in range(0, len(seqs), BATCH))
