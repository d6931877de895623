"""Every way in which the live version changes, and the holds that make a person's word last."""

from dataclasses import dataclass

from byheart.errors import BadInput
from byheart.gate.verdicts import Verdict
from byheart.gate.versions import Adapter, Item, Version
from byheart.store.database import Database
from byheart.store.items import Items
from byheart.store.verdicts import Verdicts
from byheart.store.versions import Versions

Changes = dict[str, Item | None]


@dataclass
class History:
    db: Database
    items: Items
    versions: Versions
    verdicts: Verdicts

    def held(self, *causes: str) -> Changes:
        """By id, what must stay as it is, or (None) stay out."""
        query = "SELECT * FROM holds WHERE cause IN :causes"
        rows = self.db.rows(query, causes=list(causes or ("pin", "undo", "rollback")))
        return self.items.changes({row.item: row.digest for row in rows})

    def undone(self) -> list[Item]:
        """Every stored form of the items that are held out."""
        out = {id for id, item in self.held().items() if item is None}
        return [item for item in self.items.all().values() if item.id in out] if out else []

    def allowed(self, changes: Changes) -> Changes:
        """`changes`, less those to held items."""
        held = self.held()
        return {id: item for id, item in changes.items() if id not in held}

    def approve(self, id: int, reason: str | None = None, by_margin: bool = False) -> Verdict:
        """Make a draft live: for the gate's `reason`, or with none, by hand."""
        with self.db.writing():
            verdict, live = self.verdicts.get(id), self.versions.live
            if verdict.outcome == "approved":
                raise BadInput(f"Draft {id} was approved already, as version {verdict.version}.")
            if reason and live.id != verdict.base:
                self.verdicts.close(id, "waiting", "the live version changed during its test")
                return self.verdicts.get(id)
            version = self.versions.add(self.drafted(verdict), by_margin)
            by_hand = reason is None
            reason = reason or f"by hand; the gate had it {verdict.outcome} ({verdict.reason})"
            self.verdicts.close(id, "approved", reason, version, by_hand)
            self.versions.happen("approve by hand" if by_hand else "approve", version, verdict=id)
        return self.verdicts.get(id)

    def drafted(self, verdict: Verdict) -> Version:
        """The live version, with a draft's changes."""
        live = self.versions.live
        drafted = live.changed(self.allowed(verdict.changes))
        if not drafted.changes_from(live):
            raise BadInput(
                f"Draft {verdict.id} would change nothing: what it holds is live already, "
                "forgotten, or held by an undo, pin or rollback (which `unpin` lifts)."
            )
        return drafted

    def rollback(self, to: int | None = None) -> None:
        """Make another version live, by default the one before. What that takes back stays so."""
        with self.db.writing():
            live = self.versions.live
            target = self._before(live) if to is None else self.versions.get(to)
            if to and not self.db.value("SELECT 1 FROM events WHERE version = :id", id=to):
                raise BadInput(f"Version {to} has never been live. Approve its draft instead.")
            wanted = target.changed(self.held("pin", "undo"))
            changes = wanted.changes_from(live)
            self.db.rows("DELETE FROM holds WHERE item IN :ids", ids=list(changes))
            # Going forward again lifts the holds, and going back makes them.
            if target.id < live.id:
                self._hold(changes, "rollback")
            id = self.versions.add(wanted) if wanted.changes_from(target) else target.id
            self.versions.happen("rollback", id)

    def reopen(self, adapter: Adapter) -> bool:
        """Take a live adapter out until it is learned again, unless it is pinned."""
        with self.db.writing():
            live = self.versions.live
            if adapter not in live.items or adapter.id in self.held("pin"):
                return False
            reopened = self.versions.add(live.edited(drop=[adapter.id]))
            self.versions.happen("reopen", reopened, item=adapter.id)
        return True

    def undo(self, name: str) -> Item:
        """Take one item out, for good."""
        with self.db.writing():
            live = self.versions.live
            item = live.find(name)
            self._hold({item.id: None}, "undo")
            self.versions.happen(
                "undo", self.versions.add(live.edited(drop=[item.id])), item=item.id
            )
        return item

    def pin(self, name: str) -> Item:
        """Keep one item as it is, for good."""
        with self.db.writing():
            live = self.versions.live
            item = live.find(name)
            self._hold({item.id: item}, "pin")
            self.versions.happen("pin", live.id, item=item.id)
        return item

    def unpin(self, name: str | None = None) -> list[str]:
        """Let learning change one held item again, or all. Returns their ids."""
        with self.db.writing():
            ids = [id for id in self.held() if name in (None, id, id.partition(":")[2])]
            if name and not ids:
                raise BadInput(f"Nothing called {name!r} is pinned, undone or rolled back.")
            self.db.rows("DELETE FROM holds WHERE item IN :ids", ids=ids)
            self.versions.happen("unpin", self.versions.live.id, item=ids[0] if name else None)
        return ids

    def _before(self, live: Version) -> Version:
        """The nearest ancestor that differs from `live` in more than what is pinned or undone."""
        version, kept = live, self.held("pin", "undo")
        while version.id:
            version = self.versions.get(self.versions.parent(version.id))
            if version.changed(kept).changes_from(live):
                return version
        raise BadInput("There is no earlier version to roll back to.")

    def _hold(self, changes: Changes, cause: str) -> None:
        self.db.rows("DELETE FROM holds WHERE item IN :ids", ids=list(changes))
        for id, item in changes.items():
            digest = self.items.put([item])[0] if item else None
            self.db.insert("holds", {"item": id, "digest": digest, "cause": cause})
