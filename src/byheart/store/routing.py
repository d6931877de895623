"""The router of a store, which is fitted again only when what it routes to may have changed."""

import threading
from itertools import chain, islice, zip_longest
from weakref import WeakKeyDictionary

from byheart.experience.episode import Episode
from byheart.experience.router import Router
from byheart.store.store import Store

TASKS = 1_000
"""The most that it is fitted on: the newest of each topic in turn."""
_CHANGES = "changes of topics"

_fitted: WeakKeyDictionary[Store, tuple[object, Router]] = WeakKeyDictionary()
_lock = threading.Lock()


def router_of(store: Store) -> Router:
    """Traffic does not move it: else it would learn from its own answers, untested."""
    stamp = store.versions.standing().event.id, store.note(_CHANGES)
    with _lock:
        if store not in _fitted or _fitted[store][0] != stamp:
            _fitted[store] = stamp, Router(examples(store, probe=False))
        return _fitted[store][1]


def refit(store: Store) -> None:
    """Have every program that shares the store fit its router anew."""
    with store.db.writing():
        store.keep(_CHANGES, store.note(_CHANGES, 0) + 1)


def examples(store: Store, probe: bool) -> list[Episode]:
    """One episode for each task of one side that has a topic."""
    by_topic = store.episodes.newest_by_topic(probe, 10 * TASKS)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_topic)))
    return [episode for _, episode in sorted(store.episodes.at([*islice(in_turn, TASKS)]).items())]
