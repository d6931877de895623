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
        if not store.files.whole(adapter.folder):
            then = "It is reopened" if store.history.reopen(adapter) else "Unpin it to mend it"
            note(f"The adapter for {adapter.topic} is missing or damaged. {then}.")
