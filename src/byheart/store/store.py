"""A store: one database, and a folder of adapter files beside it."""

import json
import os
from pathlib import Path
from typing import Any

from byheart.store.adapters import AdapterFiles
from byheart.store.blocks import Blocks
from byheart.store.database import Database
from byheart.store.episodes import Episodes
from byheart.store.history import History
from byheart.store.homes import located
from byheart.store.items import Items
from byheart.store.search import Search
from byheart.store.tasks import Tasks
from byheart.store.verdicts import Verdicts
from byheart.store.versions import Versions


class Store:
    def __init__(self, home: str | os.PathLike[str]) -> None:
        place = located(os.fspath(home))
        self.home = place.address
        """Opens this store in another process. It may hold a password: show `db.name` instead."""
        self.shared = place.driver.dialect != "sqlite"
        """Whether other machines can open it."""
        self.db = Database(place.driver)
        self.blocks = Blocks(self.db)
        try:
            self.db.upgrade(then=self.blocks.catch_up)
        except BaseException:
            self.db.close()
            raise
        self.folder = self._first_folder(place.folder, place.named)
        self.files = AdapterFiles(self.folder / "adapters")
        self.tasks = Tasks(self.db)
        self.episodes = Episodes(self.db, self.tasks, self.blocks)
        self.search = Search(self.db, self.episodes, self.blocks)
        self.items = Items(self.db)
        self.versions = Versions(self.db, self.items)
        self.verdicts = Verdicts(self.db, self.items)
        self.history = History(self.db, self.items, self.versions, self.verdicts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.home,)

    def note(self, name: str, default: Any = None) -> Any:
        """Something small that byheart has kept, such as how far a run has come."""
        body = self.db.value("SELECT body FROM notes WHERE name = :name", name=name)
        return default if body is None else json.loads(body)

    def keep(self, name: str, value: Any) -> None:
        """Keep a note, or with None, drop it."""
        with self.db.writing():
            self.db.rows("DELETE FROM notes WHERE name = :name", name=name)
            if value is not None:
                self.db.insert("notes", {"name": name, "body": json.dumps(value)})

    def _first_folder(self, folder: Path, named: bool) -> Path:
        """On a server, a URL that names no folder gets the one that the store began with."""
        if self.shared and self.note("folder") is None:
            self.db.insert("notes", {"name": "folder", "body": json.dumps(str(folder))})
        return folder if named else Path(self.note("folder"))
