"""The schema, as numbered steps. A step that has been released is never edited."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sql
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text


def _first(dialect: str) -> Iterator[str]:
    schema = sql.MetaData()
    sql.Table("format", schema, sql.Column("number", Integer))

    def table(name: str, key: str, /, *indexes: tuple[str, ...], **columns: Any) -> None:
        # Ids only ever rise, also after the last row is deleted: readers ask for what is newer.
        sql.Table(
            name,
            schema,
            *(sql.Column(c, kind, primary_key=c == key) for c, kind in columns.items()),
            *(sql.Index("_".join((name, *index)), *index) for index in indexes),
            sqlite_autoincrement=columns[key] is Integer,
        )

    # The trace graph: a topic, a scope and a source have episodes, and each belongs to a task.
    table("tasks", "key", ("dataset",), key=Text, dataset=Text, probe=Boolean, uses=Integer)
    table(
        "episodes", "seq", ("id",), ("task",), ("digest",), ("scope", "seq"),
        seq=Integer, id=Text, task=Text, topic=Text, scope=Text, source=Text, probe=Boolean,
        retrievable=Boolean, score=Double, version=Integer, digest=Text, toolset=Text,
        terms=LargeBinary, body=LargeBinary,
    )  # fmt: skip
    table("toolsets", "digest", digest=Text, body=LargeBinary)
    table("aliases", "name", ("episode",), name=Text, episode=Text)

    table("items", "digest", digest=Text, body=Text)
    table("versions", "id", id=Integer, parent=Integer, best=Integer, items=Text)
    table("holds", "item", item=Text, digest=Text, cause=Text)
    table(
        "events", "id",
        id=Integer, created=Double, action=Text, version=Integer, verdict=Integer, item=Text,
        trial=Integer, share=Double,
    )  # fmt: skip
    table(
        "verdicts", "id", ("digest",),
        id=Integer, created=Double, digest=Text, form=Text, summary=Text, arms=Text, base=Integer,
        changes=Text, outcome=Text, reason=Text, by_hand=Boolean, version=Integer,
    )  # fmt: skip
    table("pairs", "id", ("verdict",), id=Integer, verdict=Integer, body=Text)
    table("notes", "name", name=Text, body=Text)
    yield from _created(schema, dialect)


def _second(dialect: str) -> Iterator[str]:
    """Indexes for a large store, and sealed blocks of the search index."""
    if dialect == "postgresql":
        # Each turn of a conversation takes a new seq, and names are searched by their start.
        yield "ALTER TABLE episodes ALTER seq TYPE bigint"
        yield "ALTER SEQUENCE episodes_seq_seq AS bigint"
        yield 'ALTER TABLE aliases ALTER name TYPE text COLLATE "C"'
    yield "CREATE INDEX episodes_unrecalled ON episodes (id, probe) WHERE NOT retrievable"
    yield "CREATE INDEX episodes_task_scope ON episodes (task, coalesce(scope, ''), seq)"
    yield "CREATE INDEX episodes_topic ON episodes (topic, probe, seq)"
    schema, wide = sql.MetaData(), BigInteger().with_variant(Integer, "sqlite")
    sql.Table(
        "blocks", schema, sql.Column("id", Integer, primary_key=True), sql.Column("scope", Text),
        sql.Column("last", wide), sql.Column("seqs", LargeBinary),
        sql.Column("lengths", LargeBinary), sql.Index("blocks_scope_id", "scope", "id"),
        sqlite_autoincrement=True,
    )  # fmt: skip
    sql.Table(
        "postings", schema, sql.Column("key", wide, primary_key=True, autoincrement=False),
        sql.Column("places", LargeBinary),
    )  # fmt: skip
    yield from _created(schema, dialect)


def _third(dialect: str) -> Iterator[str]:
    """A tally of the episodes; and one index less, whose work another does."""
    yield "DROP INDEX episodes_task"
    # It has one row. Without a key, PostgreSQL could not replicate a change to it.
    counts = "episodes BIGINT, retrievable BIGINT, probes BIGINT"
    yield f"CREATE TABLE tally (id INTEGER PRIMARY KEY, {counts})"
    yield (
        "INSERT INTO tally SELECT 1, count(*), count(*) FILTER (WHERE retrievable), "
        "count(*) FILTER (WHERE probe) FROM episodes"
    )


MIGRATIONS: list[Callable[[str], Iterator[str]]] = [_first, _second, _third]
"""A store's format is the number of these that it has been through."""


def statements(number: int, dialect: str) -> Iterator[str]:
    """The SQL that takes a store to the format `number` from the one before."""
    return MIGRATIONS[number - 1](dialect)


def _created(schema: sql.MetaData, dialect: str) -> Iterator[str]:
    speaker = sql.make_url(f"{dialect}://").get_dialect()()
    for table in schema.tables.values():
        yield str(sql.schema.CreateTable(table).compile(dialect=speaker))
        for index in table.indexes:
            yield str(sql.schema.CreateIndex(index).compile(dialect=speaker))
