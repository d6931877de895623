"""What a kind of database must do for the store."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, Protocol

Row = dict[str, Any]

PATIENCE = 600
"""Seconds to wait for another writer."""


class Driver(Protocol):
    """Queries are the same for all: `:name` is a value, and `IN :name` takes a list."""

    dialect: str
    name: str
    """For messages. It holds no password."""
    error: type[Exception]
    """What the database raises."""

    def connect(self) -> Any:
        """A connection that is in no transaction until `begin`. Making it writes nothing."""

    def run(self, connection: Any, query: str, values: Row) -> list[Any]:
        """The query's rows, as named tuples."""

    def insert(self, connection: Any, table: str, rows: Sequence[Row], fresh: bool) -> None:
        """Pass over rows whose key is there already. `fresh` promises that none is."""

    def begin(self, connection: Any) -> None:
        """Start a transaction, once no other program is writing."""

    def cache(self, connection: Any, size: int) -> None:
        """Keep about `size` bytes of pages in memory, within the driver's own bounds."""

    def is_lost(self, connection: Any) -> bool:
        """Whether the connection can no longer be used."""

    def has_table(self, connection: Any, name: str) -> bool: ...

    def adopt(self, connection: Any) -> None:
        """Make settings that stay with the database, now that it is known to be a store."""

    def scrub(self, connection: Any, tables: Sequence[str]) -> None:
        """Leave no trace of deleted rows in the tables' files."""

    def alone(self, waiting: Callable[[], None]) -> AbstractContextManager[None]:
        """A lock that one holder has at a time, and that ends with the holder's process."""

    def explained(self, error: Exception) -> Exception:
        """One of the database's errors, as a user is told it."""


@lru_cache(maxsize=256)
def row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns, rename=True)


def busy(name: str) -> str:
    return f"Another program has kept the store {name} to itself for {PATIENCE} seconds."
