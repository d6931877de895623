import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from byheart.cli import main
from byheart.envs.alfworld import ALFWorld
from byheart.envs.alfworld.games import LARGEST, TYPES
from byheart.envs.alfworld.kept import kept_folder
from byheart.envs.load import load_environment
from byheart.errors import BadInput
from tests.envs.alfworld.samples import PLACE, REQUESTS, ROOM, problem, write


def listed(data, split="train", seed=0):
    tasks = load_environment("alfworld", data).tasks(split, seed)
    return [(task.id, task.request, task.topic, task.data.texts()) for task in tasks]


def packed(data, folder, form):
    return shutil.make_archive(str(folder / "games"), form, data / "alfworld", "json_2.1.1")


def test_tasks_have_the_request_and_its_type(data):
    tasks = list(ALFWorld(data).tasks("train", 0))
    assert {task.topic: task.request for task in tasks} == REQUESTS
    assert {(task.max_calls, task.history) for task in tasks} == {(50, 1)}
    assert listed(data) == listed(data) != listed(data, seed=1)
    assert listed(data, "test") == listed(data, "valid_unseen") != listed(data)


@pytest.mark.parametrize("form", ["zip", "xztar"])
def test_an_archive_reads_as_its_files_and_is_left_alone(data, tmp_path, form):
    clean = listed(data)
    packed(data, tmp_path / "packed" / "alfworld", form)
    assert listed(tmp_path / "packed") == clean
    assert len(list((tmp_path / "packed").rglob("*"))) == 2
    packed(data, data / "alfworld", form)
    assert listed(data) == clean


def test_a_changed_file_is_read_again(data):
    listed(data)
    room = ROOM | {"shelf 1": ["pen 4"]}
    path = write(data, "train", PLACE, 0, room)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\n")
    assert [t[2] for _, _, topic, t in listed(data) if topic == PLACE] == [problem(PLACE, room)]


def test_a_damaged_cache_is_made_again(data):
    clean, task = listed(data), next(ALFWorld(data).tasks("train", 0))
    for path in kept_folder().iterdir():
        path.write_bytes(path.read_bytes()[:-5])
    assert task.data.texts() == clean[0][3] and listed(data) == clean


def test_games_that_upstream_skips_are_skipped(data):
    write(data, "train", PLACE, 1, solvable=False)
    sliced = write(data, "train", PLACE, 2).parent
    cut = sliced.parent.with_name(f"{PLACE}-AppleSliced-None-Shelf-1")
    cut.mkdir()
    sliced.rename(cut / "trial")
    assert len(listed(data)) == len(TYPES)


@pytest.mark.parametrize(
    ("content", "error"),
    [("{", "Invalid JSON"), ("{}", "pddl_domain: Field required"), (" " * (LARGEST + 1), "over")],
    ids=["cut", "empty", "huge"],
)
def test_a_bad_game_is_named(data, content, error):
    write(data, "train", PLACE, 7).write_text(content)
    with pytest.raises(BadInput, match=f"trial_train_7.*{error}"):
        listed(data)


@pytest.mark.parametrize("form", ["zip", "xztar"])
def test_a_cut_archive_is_named(data, form):
    path = data / packed(data, data / "alfworld", form)
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(BadInput, match=f"{path.name} cannot be read"):
        listed(data)


def test_a_missing_or_unknown_split_says_what_to_do(data):
    with pytest.raises(BadInput, match="byheart setup alfworld, with the same --data"):
        listed(data, "valid_seen")
    with pytest.raises(BadInput, match="Use: train, test"):
        listed(data, "dev")


@pytest.fixture
def served(data, tmp_path, monkeypatch):
    """The archive, on the loopback address in place of upstream's host."""
    path = tmp_path / packed(data, tmp_path / "site", "zip")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url = f"http://127.0.0.1:{server.server_port}/{path.name}"
    monkeypatch.setattr(ALFWorld, "archive", replace(ALFWorld.archive, url=url))
    yield path
    server.shutdown()
    server.server_close()


def test_setup_fills_the_default_folder_once(served, data, capsys):
    for first in (True, False):
        assert main(["setup", "alfworld"]) == 0
        assert ("Downloading" in capsys.readouterr().err) == first
    assert listed(None) == listed(data)


def test_a_failed_download_leaves_nothing(served, tmp_path):
    served.write_text("<html>Log in")
    assert main(["setup", "alfworld", "--data", str(tmp_path)]) == 1
    assert not list((tmp_path / "alfworld").iterdir())
