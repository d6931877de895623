"""The connection: SQL in, rows out, and every write inside a transaction."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
from weakref import WeakSet, finalize

from byheart.errors import BadInput, StoreError
from byheart.store.driver import Driver, Row

FORMAT = 3
"""The number of steps in `migrations.py`, which is slow to import and seldom needed."""
IDLE = 8
"""How many connections stay open between queries."""


class _Thread(threading.local):
    connection: Any = None
    """Of the transaction that this thread is in."""


class Database:
    def __init__(self, driver: Driver) -> None:
        self._driver, self.name = driver, driver.name
        self._idle: list[Any] = []
        self._start()
        _OPEN.add(self)
        finalize(self, _close, self._idle)

    def upgrade(self, then: Callable[[], None]) -> None:
        """Bring an older store to today's format, and do `then`, as one write."""
        found = self._format()
        self._use(self._driver.adopt)
        if found == FORMAT:
            return
        from byheart.store.migrations import statements

        with self.writing():
            for number in range(self._format() + 1, FORMAT + 1):
                for statement in statements(number, self._driver.dialect):
                    self.rows(statement)
                self.insert("format", {"number": number})
            then()

    def rows(self, query: str, /, **values: Any) -> Sequence[Any]:
        """Run `query` and return its rows, if it has any. A list stands for `(a, b, …)`."""
        if self._thread.connection or query.startswith(("SELECT", "WITH")):
            return self._use(self._driver.run, query, values)
        with self.writing():
            return self.rows(query, **values)

    def value(self, query: str, /, **values: Any) -> Any:
        """The first value of the first row, or None."""
        return next((row[0] for row in self.rows(query, **values)), None)

    def insert(self, table: str, *rows: Row, fresh: bool = False) -> None:
        """Add rows, but for those whose key is there already. `fresh` promises that none is."""
        if rows:
            with self.writing():
                self._use(self._driver.insert, table, rows, fresh)

    def create(self, table: str, /, **row: Any) -> int:
        """Add a row, and return the id that it was given."""
        query = f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)}) RETURNING id"
        return int(self.value(query, **row))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, and one writer at a time. A block inside another joins it."""
        if self._thread.connection:
            yield
            return
        with self._turn:
            connection, _ = self._lent(self._driver.begin)
            try:
                self._thread.connection = connection
                yield
                self.rows("COMMIT")
            except BaseException:
                self._discard(connection)
                raise
            finally:
                self._thread.connection = None
            self._give_back(connection)

    @contextmanager
    def caching(self, size: int) -> Iterator[None]:
        """Let the transaction that this thread is in keep about `size` bytes of pages."""
        self._use(self._driver.cache, size)
        yield
        self._use(self._driver.cache, 0)

    @contextmanager
    def alone(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Wait until no other such block runs, in any process. Writers are not held up."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._driver.alone(waiting))
            except self._driver.error as error:
                raise self._driver.explained(error) from None
            yield

    def scrub(self, *tables: str) -> None:
        """Leave no trace of deleted rows in the tables' files."""
        self._use(self._driver.scrub, tables)

    def close(self) -> None:
        _close(self._idle)

    def _start(self) -> None:
        self._thread = _Thread()
        # SQLite's own wait is a sleep, so threads take turns here instead.
        self._turn = threading.Lock()

    def _use[T](self, act: Callable[..., T], *arguments: Any) -> T:
        if not self._thread.connection:
            connection, result = self._lent(act, *arguments)
            self._give_back(connection)
            return result
        try:
            return act(self._thread.connection, *arguments)
        except (self._driver.error, UnicodeEncodeError) as error:
            raise self._explained(error) from None

    def _lent[T](self, act: Callable[..., T], *arguments: Any) -> tuple[Any, T]:
        """A connection, and the result of a first act on it that may safely be done twice."""
        while True:
            try:
                connection, was_idle = self._idle.pop(), True
            except IndexError:
                connection, was_idle = None, False
            try:
                connection = connection or self._driver.connect()
                return connection, act(connection, *arguments)
            except BaseException as error:
                # A server that has restarted has dropped the connections that were idle.
                stale = was_idle and self._driver.is_lost(connection)
                if connection:
                    self._discard(connection)
                if not isinstance(error, self._driver.error | UnicodeEncodeError):
                    raise
                if not stale:
                    raise self._explained(error) from None

    def _give_back(self, connection: Any) -> None:
        if len(self._idle) < IDLE:
            self._idle.append(connection)
        else:
            connection.close()

    def _discard(self, connection: Any) -> None:
        # Closing alone leaves SQLite's transaction open for as long as a traceback has a cursor.
        with closing(connection), suppress(self._driver.error):
            connection.rollback()

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, UnicodeEncodeError):
            return BadInput("A name or label holds half of a surrogate pair, which is not text.")
        return self._driver.explained(error)

    def _format(self) -> int:
        if not self._use(self._driver.has_table, "format"):
            return 0
        found = int(self.value("SELECT max(number) FROM format") or 0)
        if found > FORMAT:
            raise StoreError(
                f"The store {self.name} has format {found}, and this byheart reads up to "
                f"{FORMAT}. Upgrade byheart."
            )
        return found


def _close(connections: list[Any]) -> None:
    while True:
        try:
            connections.pop().close()
        except IndexError:
            return


_OPEN: WeakSet[Database] = WeakSet()


def _before_fork() -> None:
    """Neither database allows a connection to be carried into a forked process."""
    for database in list(_OPEN):
        database.close()


def _in_forked() -> None:
    for database in _OPEN:
        database._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_forked)
