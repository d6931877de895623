import pickle
import traceback
from contextlib import chdir
from pathlib import Path
from urllib.parse import quote

import pytest

from byheart import ByheartError, Memory
from byheart.cli import main
from byheart.experience.episode import Episode
from tests.agent.desk import chat, put_live

PASSWORD = "quill@zanzi/bar?"


def holds_password(text):
    return any(part in text for part in ("quill", "zanzi"))


@pytest.mark.parametrize("address", ["home", "sqlite:///my%20file.db"])
def test_a_pickled_store_is_the_same_from_anywhere(address, tmp_path):
    with chdir(tmp_path):
        store = Memory(address).store
    store.keep("a", 1)
    copy = pickle.loads(pickle.dumps(store))
    assert (copy.note("a"), copy.folder, copy.shared) == (1, store.folder, False)


def test_a_url_without_a_folder_gets_the_one_that_the_store_began_with(server, tmp_path):
    url = server.new_home("").removesuffix("&folder=")
    with chdir(tmp_path):
        first = Memory(f"{url}&folder=shared%20files").store
    assert first.shared and first.folder == tmp_path / "shared files"
    assert Memory(url).store.folder == pickle.loads(pickle.dumps(first)).folder == first.folder
    assert Memory(f"{url}&folder=/mounted").store.folder == Path("/mounted")
    for scheme in ("postgres", "postgresql+psycopg"):
        assert Memory(url.replace("postgresql", scheme, 1)).store.folder == first.folder


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://guarded:quillzanzi@/postgres?host={}",
        "postgresql://guarded@/postgres?host={}&password=quillzanzi",
        "postgresql://guarded@/postgres?host={}&password=quill&zanzi",
        "postgresql://guarded:quill@zanzi@/postgres?host={}",
        "postgresql://guarded:quill/zanzi@/postgres?host={}",
        "postgresql://guarded:quill?zanzi@/postgres?host={}",
        "postgresql://guarded:quill%zanzi@/postgres?host={}",
        "postgresql://guarded:quill#zanzi@/postgres?host={}",
        "postgresql://guarded:quillzanzi@/postgres?host={}/absent",
        "postgresql://guarded:quillzanzi@/postgres?host={}&unknown=1",
        "postgresql:/guarded:quillzanzi@/postgres?host={}",
        "mysql://guarded:quillzanzi@/postgres?host={}",
        "host={} password=quillzanzi",
    ],
)
def test_no_refusal_shows_a_password(url, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ByheartError) as refusal:
        Memory(url.format(server.folder))
    assert not holds_password("".join(traceback.format_exception(refusal.value)))
    assert not list(tmp_path.iterdir())


def test_no_command_shows_a_password(server, tmp_path, capsys, caplog):
    server.execute(f"CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}'")
    home = server.new_home(tmp_path, f"guarded:{quote(PASSWORD, safe='')}")
    with Memory(home) as memory:
        memory.record(chat("Refund"), True, scope="ann")
        put_live(memory, "Be kind.")
    commands = {"status": 0, "log": 0, "export": 0, "report": 0, "show": 0, "approve 9": 1}
    for command, status in (commands | {"forget --scope bob": 0}).items():
        assert main([*command.split(), "--home", home]) == status
    with pytest.raises(SystemExit):
        main(["status", home])
    files = [file.read_text() for file in tmp_path.rglob("*.html")]
    assert not holds_password("".join([*capsys.readouterr(), caplog.text, *files]))


def test_any_text_is_kept_or_clearly_refused(memory):
    for text in ("a\0b", "\uffff0", "\uffff1\0", "50% :name 'x' \\N\t"):
        memory.store.verdicts.open("lessons", text, "", 0, {text: None})
        memory.store.episodes.put(stored := [Episode(chat("a"), topic=text) for _ in "ab"])
        assert memory.verdicts()[-1].summary == text
        assert memory.store.episodes.get(stored[0].id).topic == text
    with pytest.raises(ByheartError, match="surrogate"):
        memory.feedback("\ud800", True)


def test_forget_leaves_the_text_in_no_table_s_file_on_a_server(server, tmp_path):
    memory = Memory(server.new_home(tmp_path))
    for number in range(30):
        memory.record(chat(f"Write to xylophonist {number}"), scope="xylophonist")
    memory.record(chat("Another"))
    memory.store.db.rows("ANALYZE episodes")

    def traces():
        server.execute("CHECKPOINT")
        rows = memory.store.db.rows(
            "SELECT pg_read_binary_file(pg_relation_filepath(c.oid)) FROM pg_class c "
            "WHERE relnamespace = current_schema()::regnamespace UNION ALL "
            "SELECT convert_to(s::text, 'UTF8') FROM pg_stats s WHERE schemaname = current_schema()"
        )
        return sum(b"xylophonist" in row[0] for row in rows)

    assert traces()
    memory.forget("xylophonist")
    assert not traces()
