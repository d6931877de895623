import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from byheart import Memory
from byheart.errors import StoreError
from byheart.experience.episode import Episode
from byheart.store import blocks, database, migrations
from byheart.store.database import FORMAT
from byheart.store.store import Store
from byheart.store.tally import Tally
from tests.agent.desk import chat
from tests.store.formats import sample

ARCHIVES = Path(sample.__file__).parent


def unpacked(number, folder):
    with tarfile.open(ARCHIVES / f"{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "home", json.loads((folder / "contents.json").read_text())


def cut_to(old, new):
    """`new`, without the fields that later versions have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: cut_to(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new, strict=True))
    return new


def schema(home):
    with closing(sqlite3.connect(Path(home, "byheart.db"))) as connection:
        return set(connection.execute("SELECT name, sql FROM sqlite_master WHERE name != 'format'"))


def test_the_format_is_the_number_of_steps():
    assert len(migrations.MIGRATIONS) == FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_each_format_opens_whole_and_goes_on(number, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 8)
    home, written = unpacked(number, tmp_path)
    with Memory(home) as memory:
        assert cut_to(written, sample.contents(memory)) == written
        assert schema(home) == schema(Store(tmp_path / "new").folder)
        assert bool(memory.store.blocks.newest(None)[0]) == (number < FORMAT)

        assert memory.store.episodes.add_new(sample.imported()) == (0, len(sample.imported()))
        memory.record(chat("Refund order 9"), True)
        assert memory.forget("ann").episodes == 2
        assert [lesson.text for lesson in memory.rollback(1).lessons][1:] == ["Be kind."]


def test_the_adapter_of_the_first_format_still_runs(tmp_path, monkeypatch):
    from byheart.models.base import Prompt
    from byheart.models.load import load_model
    from tests.models.tiny import tiny_model

    store = Store(unpacked(1, tmp_path)[0])
    monkeypatch.chdir(tmp_path)
    tiny_model(Path(sample.MODEL))
    adapter = store.versions.live.adapters["refund"]
    prompt = Prompt(chat("Refund")[:1], adapter=store.files.checked(adapter.folder), max_tokens=3)
    assert load_model(adapter.model).complete(prompt).usage.output_tokens


@pytest.mark.parametrize("name", ["adapter_config.json", "adapter_model.safetensors"])
def test_an_adapter_without_sums_is_damaged_if_it_is_cut_short(name, tmp_path):
    files = Store(unpacked(1, tmp_path)[0]).files
    content = (file := files.path(sample.FOLDER) / name).read_bytes()
    for length in (0, 20, len(content) - 3, len(content)):
        file.write_bytes(content[:length])
        assert files.whole(sample.FOLDER) == (length == len(content))


def test_an_upgrade_that_fails_leaves_the_old_format(home, monkeypatch):
    with monkeypatch.context() as first:
        first.setattr(database, "FORMAT", 1)
        first.setattr(blocks.Blocks, "catch_up", lambda self: None)
        first.setattr(blocks.Blocks, "follow", lambda self, rows: None)
        first.setattr(Tally, "change", lambda self, sign, rows: None)
        old = Store(home)
        old.episodes.put([Episode(chat("Refund"))], {"reply": "e"})
    with monkeypatch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr(blocks.Blocks, "catch_up", lambda self: 1 / 0)
        Store(home)
    assert old.db.value("SELECT max(number) FROM format") == 1
    assert len(Memory(home).recall("Refund").episodes) == 1
    assert old.db.value("SELECT max(number) FROM format") == FORMAT


def test_a_store_from_a_newer_byheart_is_refused(memory, home):
    memory.store.db.insert("format", {"number": 99})
    memory.store.keep("folder", None)
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        Memory(home)
    assert not memory.store.db.rows("SELECT * FROM notes")


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_no_byte_of_a_newer_store_changes(journal, tmp_path):
    home, _ = unpacked(1, tmp_path)
    with closing(sqlite3.connect(home / "byheart.db", isolation_level=None)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; INSERT INTO format VALUES (99)")
    before = {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}
    with pytest.raises(StoreError, match="format 99"):
        Memory(home)
    assert {file: file.read_bytes() for file in home.rglob("*") if file.is_file()} == before


def test_another_program_s_tables_are_left_alone(server, tmp_path):
    server.execute("CREATE SCHEMA theirs; CREATE TABLE theirs.events (id integer)")
    with pytest.raises(StoreError, match=r"events.*already exists"):
        Memory(f"{server.url()}&options=-csearch_path%3Dtheirs")
    server.execute("DROP TABLE theirs.events; DROP SCHEMA theirs RESTRICT")
