"""The store in a PostgreSQL database, which many machines can share."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from byheart.errors import BadInput, StoreError
from byheart.store import driver
from byheart.store.driver import Row, row_type

Connection = psycopg.Connection[Any]

_DEFAULTS = {"connect_timeout": 10, "application_name": "byheart"}
_SETTINGS = (
    # Every query has its index. With no statistics yet, the planner would pass it over.
    "SET enable_seqscan = off; SET jit = off; SET lock_timeout = '{0}s';"
    # A machine that is lost half-way through a write, or while it learns, must not hold the rest.
    "SET idle_in_transaction_session_timeout = '{0}s';"
    "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6"
)
_PARTS = re.compile(r"'[^']*'|(NOT IN |IN )?(?<!:):(\w+)")
_ESCAPE = "\uffff"
"""PostgreSQL's text cannot hold a NUL, which a model may write. This noncharacter stands in."""


class Postgres:
    dialect = "postgresql"
    error: type[Exception] = psycopg.Error

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error, ValueError:
            # The driver's own message quotes the URL.
            raise StoreError(
                "The store's URL cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "with special characters percent-encoded, and after ? only libpq's parameters "
                "and folder."
            ) from None
        self._options: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "UTF8"}
        self.database = str(given.get("dbname", ""))
        place = ":".join(str(given[part]) for part in ("host", "port") if part in given)
        self.name = f"postgresql://{place}/{self.database}"

    def connect(self) -> Connection:
        # A prepared plan that was made for an empty table would outlive the table's growth.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        connection.adapters.register_loader("text", _Text)
        connection.execute(_SETTINGS.format(driver.PATIENCE))
        return connection

    def run(self, connection: Connection, query: str, values: Row) -> list[Any]:
        values = {name: _sent(value) for name, value in values.items()}
        cursor = connection.execute(_translated(query), values)
        if query == "COMMIT" != cursor.statusmessage:
            raise StoreError(f"A write to {self.name} was undone, since a part of it had failed.")
        if not cursor.description:
            return []
        make = row_type(tuple(column.name for column in cursor.description))._make
        return list(map(make, cursor.fetchall()))

    def insert(self, connection: Connection, table: str, rows: Sequence[Row], fresh: bool) -> None:
        columns, cursor = list(rows[0]), connection.cursor()
        target = f"{table} ({', '.join(columns)})"
        values = [[_sent(row[name]) for name in columns] for row in rows]
        query = f"INSERT INTO {target} VALUES ({','.join(['%s'] * len(columns))})"
        if len(rows) == 1:
            cursor.execute(f"{query} ON CONFLICT DO NOTHING", values[0])
        elif not fresh:
            cursor.executemany(f"{query} ON CONFLICT DO NOTHING", values)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)

    def begin(self, connection: Connection) -> None:
        # With one writer at a time, ids become visible in order, as readers expect.
        connection.execute(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_key('writer')})"
        )

    def cache(self, connection: Connection, size: int) -> None:
        pass

    def is_lost(self, connection: Connection) -> bool:
        return connection.closed

    def has_table(self, connection: Connection, name: str) -> bool:
        query = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = :name"
        return bool(self.run(connection, query, {"name": name}))

    def adopt(self, connection: Connection) -> None:
        pass

    def scrub(self, connection: Connection, tables: Sequence[str]) -> None:
        # The planner's statistics hold samples of the rows.
        connection.execute(f"VACUUM (FULL, ANALYZE) {', '.join(tables)}")

    @contextmanager
    def alone(self, waiting: Callable[[], None]) -> Iterator[None]:
        with closing(self.connect()) as lock:
            # Asked again and again, since a query that waits holds back the clearing of old rows.
            query = f"SELECT pg_try_advisory_lock({_key('learner')})"
            if not self.run(lock, query, {})[0][0]:
                waiting()
                while not self.run(lock, query, {})[0][0]:
                    lock.execute("SELECT pg_sleep(0.2)")
            yield

    def explained(self, error: Exception) -> Exception:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return StoreError(driver.busy(self.name))
        # The lines after the first may quote a user's text.
        cause = str(error).partition("\n")[0]
        if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
            return BadInput(f"The store {self.name} cannot hold this: {cause}")
        return StoreError(f"The store {self.name} failed: {cause}")


class _Text(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if _ESCAPE in text:
            return text.replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)
        return text


def _sent(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")
    return list(map(_sent, value)) if isinstance(value, list) else value


def _key(purpose: str) -> str:
    return f"hashtext('byheart {purpose}'), hashtext(coalesce(current_schema(), ''))"


@lru_cache(maxsize=256)
def _translated(query: str) -> str:
    forms = {None: "%({})s", "IN ": "= ANY(%({})s)", "NOT IN ": "<> ALL(%({})s)"}
    return _PARTS.sub(
        lambda part: forms[part[1]].format(part[2]) if part[2] else part[0],
        query.replace("%", "%%"),
    )
