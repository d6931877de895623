"""A learner's turn at the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from byheart.store.store import Store


@contextmanager
def learning(store: Store, note: Callable[[str], None]) -> Iterator[None]:
    """One learner at a time: two would count the same probes twice, and train into one folder."""
    with store.db.alone(lambda: note("Another learner is using this store. Waiting for it.")):
        _reopen_damaged(store, note)
        yield


def _reopen_damaged(store: Store, note: Callable[[str], None]) -> None:
    """A topic whose adapter is lost is then trained and tested as if it had never had one."""
    for adapter in store.versions.live.adapters.values():
        if store.files.whole(adapter.folder):
            continue
        lost = f"The adapter for {adapter.topic} is missing or damaged"
        with store.db.writing():
            live, pinned = store.versions.live, adapter.id in store.history.held("pin")
            if adapter in live.items and not pinned:
                reopened = store.versions.add(live.edited(drop=[adapter.id]))
                store.versions.happen("reopen", reopened, item=adapter.id)
        note(f"{lost}. Unpin it to learn it again." if pinned else f"{lost}, so it is reopened.")
