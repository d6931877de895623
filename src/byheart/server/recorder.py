"""Writes turns to the store in the background, each into its conversation's episode.

Which episode that is, the store alone knows, so a conversation survives a restart and may move
between proxies. The last mark of each episode is an alias, its end, which the next turn takes.
"""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from byheart.errors import ByheartError, StoreError
from byheart.experience.episode import Episode
from byheart.store.episodes import place
from byheart.store.forgetting import label
from byheart.store.store import Store

GATHERING = 0.05
"""Seconds for which turns gather into one transaction, unless someone waits for them."""
BACKLOG = 256 << 20
"""Bytes of requests that may wait for a store that is busy."""
OUTAGE, PAUSE = 30.0, 0.5
"""For so many seconds a store that fails is tried again, as when its server restarts."""
BATCH = 200
REACH = 4
"""How many replies back an episode's end is looked for: a client may add replies of its own."""

log = logging.getLogger("byheart")


@dataclass(frozen=True, slots=True)
class Turn:
    episode: Episode
    """The conversation so far, with the usage of this turn alone."""
    marks: list[str]
    """Of each of its replies."""
    names: list[str]
    """By which feedback may name it."""
    event: int
    """The store's last event when the request came."""
    size: int
    notes: dict[str, Any]
    """To keep for as long as the episode."""


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._queue: list[Turn] = []
        self._scopes: Counter[str | None] = Counter()
        self._size = self._added = self._written = self._wanted = 0
        self._failing_since: float | None = None

    def add(self, turn: Turn) -> None:
        with self._changed:
            if self._size > BACKLOG:
                raise StoreError("the store is too far behind")
            if self._added == self._written:
                # No daemon: Python waits for it at exit. It ends when nothing is left to write.
                threading.Thread(target=self._work, name="byheart recorder", daemon=False).start()
            self._queue.append(turn)
            self._scopes[turn.episode.scope] += 1
            self._size += turn.size
            self._added += 1

    def holds(self, scope: str) -> bool:
        return scope in self._scopes

    def flush(self, seconds: float | None = None) -> None:
        """Wait until all turns so far are written. Given `seconds`, not for a store that fails."""
        with self._changed:
            wanted = self._wanted = self._added
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self._written >= wanted or bool(seconds and self._failing_since), seconds
            )

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._wanted > self._written or len(self._queue) > BATCH, GATHERING
                )
                turns, self._queue = self._queue[:BATCH], self._queue[BATCH:]
            self._try(turns)
            with self._changed:
                self._scopes -= Counter(turn.episode.scope for turn in turns)
                self._size -= sum(turn.size for turn in turns)
                self._written += len(turns)
                self._changed.notify_all()
                if not self._queue:
                    return

    def _try(self, turns: list[Turn]) -> None:
        while error := self._failure(turns):
            if isinstance(error, StoreError) and self._is_brief(error):
                time.sleep(PAUSE)
            elif len(turns) == 1 or isinstance(error, StoreError):
                complain(f"{len(turns)} replies were not recorded", error)
                return
            else:
                for turn in turns:
                    self._try([turn])
                return
        self._failing_since = None

    def _failure(self, turns: list[Turn]) -> Exception | None:
        try:
            with self._store.db.writing():
                for chains in _chains(turns):
                    self._write(chains)
        except Exception as error:
            return error
        return None

    def _is_brief(self, error: StoreError) -> bool:
        with self._changed:
            if self._failing_since is None:
                self._failing_since = time.monotonic()
                self._changed.notify_all()
                complain("replies wait to be recorded", error)
            return time.monotonic() - self._failing_since < OUTAGE

    def _write(self, chains: list[list[Turn]]) -> None:
        db = self._store.db
        query = "SELECT item, id FROM events WHERE id > :seen AND action = 'forget' ORDER BY id"
        seen = min(turn.event for chain in chains for turn in chain)
        forgets = {row.item: row.id for row in db.rows(query, seen=seen)}
        ids = [self._take_end(chain[0].marks[:-1]) for chain in chains]
        stored = self._store.episodes.with_ids(list(filter(None, ids))) if any(ids) else {}
        episodes: dict[str, Episode] = {}
        aliases: dict[str, str] = {}
        for chain, id in zip(chains, ids, strict=True):
            episode, end = stored.get(id or ""), None
            for turn in chain:
                if forgets and _was_forgotten(turn, episode, forgets):
                    continue
                episode, end = _joined(episode, turn.episode), turn.marks[-1]
                episodes[episode.id] = episode
                names = [*turn.names, place(episode, turn.names), end, *turn.notes]
                aliases |= dict.fromkeys(names, episode.id)
                for name, note in turn.notes.items():
                    self._store.keep(name, note)
            if episode and end:
                # The episode's id keeps apart those that end alike.
                aliases[f"{end}{time.time_ns():016x}{episode.id}"] = episode.id
        # Some servers use a response's id again. It then names the latest.
        db.rows("DELETE FROM aliases WHERE name IN :names", names=list(aliases))
        self._store.episodes.put(list(episodes.values()), aliases)

    def _take_end(self, marks: list[str]) -> str | None:
        """The id of the episode that ends at one of `marks`; of several, the latest."""
        query = (
            "DELETE FROM aliases WHERE name = (SELECT max(name) FROM aliases "
            "WHERE name > :mark AND name < :beyond) RETURNING episode"
        )
        found = (self._store.db.value(query, mark=m, beyond=f"{m}z") for m in marks[::-1][:REACH])
        return next(filter(None, found), None)


def _was_forgotten(turn: Turn, old: Episode | None, forgets: dict[str, int]) -> bool:
    """Whether its scope went after the request came, or the episode that it would continue."""
    scope, orphaned = turn.episode.scope, old is None and len(turn.marks) > 1
    return forgets.get(label(scope), 0) > turn.event or (
        orphaned and forgets.get(label(scope, whole=False), 0) > turn.event
    )


def _chains(turns: list[Turn]) -> Iterator[list[list[Turn]]]:
    """Turns that follow one another, in as few groups as can each be written at once."""
    chains: list[list[Turn]] = []
    ends: defaultdict[str, list[list[Turn]]] = defaultdict(list)
    for turn in turns:
        nearest, *further = turn.marks[-2::-1][:REACH] or [""]
        if not ends[nearest] and any(map(ends.get, further)):
            # The store may hold a nearer end than these.
            yield chains
            chains, ends = [], defaultdict(list)
        if ends[nearest]:
            chain = ends[nearest].pop()
        else:
            chains.append(chain := [])
        chain.append(turn)
        ends[turn.marks[-1]].append(chain)
    yield chains


def _joined(old: Episode | None, new: Episode) -> Episode:
    # A correction is of an episode's last reply, so a corrected episode takes no further turn.
    if old is None or old.correction is not None:
        return new
    return replace(
        old, messages=new.messages, tools=new.tools or old.tools, version=new.version,
        topic=old.topic or new.topic, route=new.route if new.route == old.route else None,
        usage=old.usage + new.usage,
    )  # fmt: skip


def complain(what: str, error: Exception) -> None:
    """Only byheart's own errors are quoted. Others may hold a user's text."""
    cause = error if isinstance(error, ByheartError) else type(error).__name__
    log.warning("byheart: %s: %s", what, cause)
    log.debug("It happened here:", exc_info=error)
