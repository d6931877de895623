"""Erasing episodes, and everything that was learned from them."""

import json
from dataclasses import dataclass
from hashlib import sha256

from byheart.errors import BadInput
from byheart.experience.episode import check_label
from byheart.gate.versions import Adapter
from byheart.store.store import Store

RUN = "run "
"""Starts the name of a note that belongs to an episode, and lasts as long as an alias so named."""
_UNFINISHED = "forgetting"
"""A note that stands until the files are clean, so that the same command can finish the job."""
_TABLES = (
    *("episodes", "toolsets", "aliases", "blocks", "postings"),
    *("items", "holds", "events", "verdicts", "notes"),
)


@dataclass(frozen=True, slots=True)
class Forgotten:
    episodes: int
    retired: tuple[str, ...]
    """The ids of the lessons, skills and adapters that went with them."""


def label(scope: str | None, whole: bool = True) -> str:
    """How an event names a scope, or an episode of it, without holding the scope's own name."""
    digest = sha256(ascii(scope).encode()).hexdigest()[:16]
    return f"scope:{digest}" if whole else f"an episode of scope:{digest}"


def forget(store: Store, scope: str | None, episode: str | None) -> Forgotten:
    """What was learned is deleted, not only switched off, so no rollback brings it back."""
    if (scope is None) == (episode is None):
        raise BadInput("Name either a scope or an episode to forget.")
    check_label("scope", scope)
    db, request = store.db, label(f"{scope} {episode}")
    if episode and store.note(_UNFINISHED) == request:
        _clean_files(store)
        return Forgotten(0, ())
    with db.writing():
        one = None if episode is None else store.episodes.get(episode)
        column, value = ("id", one.id) if one else ("scope", scope)
        ids = {row.id for row in store.episodes.delete(f"{column} = :value", value=value)}
        db.rows("DELETE FROM aliases WHERE episode IN :ids", ids=list(ids))
        db.rows(
            "DELETE FROM notes WHERE name LIKE :runs "
            "AND NOT EXISTS (SELECT 1 FROM aliases WHERE aliases.name = notes.name)",
            runs=f"{RUN}%",
        )
        db.rows("DELETE FROM toolsets WHERE digest NOT IN (SELECT DISTINCT toolset FROM episodes)")
        if ids:
            store.blocks.forget(one.scope if one else scope)

        items = store.items.all()
        retired = {d: item.id for d, item in items.items() if not ids.isdisjoint(item.episodes)}
        db.rows("DELETE FROM items WHERE digest IN :digests", digests=list(retired))
        db.rows("DELETE FROM notes WHERE name LIKE 'reply %'")
        _loosen_holds(store, list(retired))
        db.rows("UPDATE events SET item = NULL WHERE item IN :ids", ids=list(retired.values()))
        for row in db.rows("SELECT id, changes FROM verdicts"):
            if retired.keys() & json.loads(row.changes).values():
                db.rows(
                    "UPDATE verdicts SET changes = '{}', summary = '(forgotten)', arms = '', "
                    "reason = 'an episode behind it was forgotten', "
                    "outcome = replace(outcome, 'waiting', 'refused') WHERE id = :id",
                    id=row.id,
                )
        # Even if nothing was erased: a reply that is on its way must not be written either.
        last = store.versions.standing().event
        goes_on = last.trial is not None and not retired
        trial = {name: getattr(last, name) for name in ("verdict", "trial", "share") if goes_on}
        item = label(one.scope if one else scope, whole=not one)
        store.versions.happen("forget", last.version, item=item, **trial)
        if ids:
            store.keep(_UNFINISHED, request)
    if store.note(_UNFINISHED):
        _clean_files(store)
    return Forgotten(len(ids), tuple(sorted(set(retired.values()))))


def _loosen_holds(store: Store, retired: list[str]) -> None:
    """A pin goes with its item. What a rollback took back stays out, while its topic lasts."""
    db = store.db
    db.rows("DELETE FROM holds WHERE cause = 'pin' AND digest IN :digests", digests=retired)
    db.rows("UPDATE holds SET digest = NULL WHERE digest IN :digests", digests=retired)
    db.rows(
        "DELETE FROM holds WHERE item LIKE 'adapter%' AND digest IS NULL "
        "AND substr(item, 9) NOT IN (SELECT DISTINCT topic FROM episodes WHERE topic IS NOT NULL)"
    )


def _clean_files(store: Store) -> None:
    adapters = (item for item in store.items.all().values() if isinstance(item, Adapter))
    try:
        store.files.keep_only({adapter.folder for adapter in adapters})
        (store.folder / "reports" / "report.html").unlink(missing_ok=True)
    finally:
        store.db.scrub(*_TABLES)
    store.keep(_UNFINISHED, None)
