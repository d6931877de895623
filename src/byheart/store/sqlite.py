"""The store in one SQLite file, in WAL mode."""

import json
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from byheart.errors import StoreError
from byheart.store import driver
from byheart.store.driver import Row, row_type

ROWS = (256, 64, 16, 4, 1)
"""Of one INSERT. Each size is a statement, which the driver keeps along with its last values."""
CACHE, MOST_CACHE = 16_000, 256_000
"""In KB."""
NAP = 0.05
"""Seconds of one wait inside SQLite. Longer ones ignore Ctrl-C, and seldom look for their turn."""


class SQLite:
    dialect = "sqlite"
    error: type[Exception] = sqlite3.Error

    def __init__(self, file: Path) -> None:
        self.name = str(file)

    def connect(self) -> sqlite3.Connection:
        connection = _connection(self.name)
        try:
            _executed(connection, "PRAGMA synchronous = NORMAL")
            self.cache(connection, 0)
            # Else the log keeps the size of the largest write for good.
            _executed(connection, f"PRAGMA journal_size_limit = {64 << 20}")
        except BaseException:
            connection.close()
            raise
        return connection

    def run(self, connection: sqlite3.Connection, query: str, values: Row) -> list[Any]:
        # Each list is one JSON value, so that one compiled statement serves any length.
        if lists := tuple(name for name, value in values.items() if isinstance(value, list)):
            query, values = _with_lists(query, lists), values | {n: _json(values[n]) for n in lists}
        cursor = _executed(connection, query, values)
        rows = cursor.fetchall()
        return rows and list(map(_row_type(cursor.description)._make, rows))

    def insert(
        self, connection: sqlite3.Connection, table: str, rows: Sequence[Row], fresh: bool
    ) -> None:
        # Many rows to a statement: the driver gives up the interpreter's lock at each one.
        columns = list(rows[0])
        head, marks = f"INSERT INTO {table} ({', '.join(columns)})", ",".join("?" * len(columns))
        start = 0
        while size := next((size for size in ROWS if start + size <= len(rows)), 0):
            some, start = rows[start : start + size], start + size
            query = f"{head} VALUES {','.join([f'({marks})'] * size)} ON CONFLICT DO NOTHING"
            connection.execute(query, [row[name] for row in some for name in columns])

    def begin(self, connection: sqlite3.Connection) -> None:
        _executed(connection, "BEGIN IMMEDIATE")

    def cache(self, connection: sqlite3.Connection, size: int) -> None:
        _executed(connection, f"PRAGMA cache_size = -{min(max(size >> 10, CACHE), MOST_CACHE)}")

    def is_lost(self, connection: sqlite3.Connection) -> bool:
        return False

    def has_table(self, connection: sqlite3.Connection, name: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name = :name"
        return bool(self.run(connection, query, {"name": name}))

    def adopt(self, connection: sqlite3.Connection) -> None:
        _executed(connection, "PRAGMA journal_mode = WAL").fetchall()

    def scrub(self, connection: sqlite3.Connection, tables: Sequence[str]) -> None:
        _executed(connection, "VACUUM")
        deadline = time.monotonic() + driver.PATIENCE
        while _executed(connection, "PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
            if time.monotonic() > deadline:
                raise StoreError(
                    f"Another program is reading {self.name}, so deleted text is still in its log. "
                    "Close that program and run the same command again."
                )
            time.sleep(NAP)

    @contextmanager
    def alone(self, waiting: Callable[[], None]) -> Iterator[None]:
        # An empty database, since SQLite knows how to lock a file on every system.
        with closing(_connection(f"{self.name}-lock")) as lock:
            try:
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
                waiting()
                _executed(lock, "BEGIN IMMEDIATE", forever=True)
            yield

    def explained(self, error: Exception) -> Exception:
        if _is_busy(error):
            return StoreError(driver.busy(self.name))
        hint = ""
        if getattr(error, "sqlite_errorcode", 0) & 255 == sqlite3.SQLITE_IOERR:
            hint = " (is the disk full?)"
        return StoreError(f"The store {self.name} failed: {error}{hint}")


def _connection(file: str) -> sqlite3.Connection:
    return sqlite3.connect(file, timeout=NAP, isolation_level=None, check_same_thread=False)


def _executed(
    connection: sqlite3.Connection, query: str, values: Any = (), forever: bool = False
) -> sqlite3.Cursor:
    began = time.monotonic()
    while True:
        try:
            return connection.execute(query, values)
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or (time.monotonic() - began > driver.PATIENCE and not forever):
                raise
            # Some refusals come without SQLite's own wait.
            time.sleep(0.001)


def _is_busy(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 255
    return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


_json = json.JSONEncoder(ensure_ascii=False).encode


@lru_cache(maxsize=256)
def _with_lists(query: str, lists: tuple[str, ...]) -> str:
    return re.sub(rf":({'|'.join(lists)})\b", r"(SELECT value FROM json_each(:\1))", query)


@lru_cache(maxsize=256)
def _row_type(description: tuple[tuple[Any, ...], ...]) -> Any:
    return row_type(tuple(column[0] for column in description))
