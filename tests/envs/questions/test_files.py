import json
import lzma
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from byheart.cli import main
from byheart.envs.load import load_environment
from byheart.envs.questions import FinQA, HotpotQA, WebQuestions
from byheart.errors import BadInput

DATA_SETS = {env.name: env for env in (HotpotQA, WebQuestions, FinQA)}


def ids(env, split="train", seed=0):
    return [task.id for task in env.tasks(split, seed)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def upstream(data, monkeypatch):
    """Serves `data` on the loopback address, in place of every data set's host."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=data))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, env in DATA_SETS.items():
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        for split, files in env.splits.items():
            local = tuple(replace(file, url=f"{url}/{file.name}") for file in files)
            monkeypatch.setitem(env.splits, split, local)
    yield data
    server.shutdown()
    server.server_close()


def test_the_order_depends_on_the_seed_alone(data):
    first, again, other = (ids(HotpotQA(data), seed=seed) for seed in (1, 1, 2))
    assert first == again != other and sorted(first) == sorted(other)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("train.json.xz", lzma.compress),
        ("train.json", lambda content: b"\xef\xbb\xbf" + content + b"\r\n"),
        ("hotpot_train_v1.1.json", bytes),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data, name, saved):
    clean, path = list(HotpotQA(data).tasks("train", 0)), data / "hotpotqa" / "train.json"
    content = path.read_bytes()
    path.unlink()
    path.with_name(name).write_bytes(saved(content))
    assert list(HotpotQA(data).tasks("train", 0)) == clean


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("train.json", b'[{"id": ', r"train\.json is not in .* Invalid JSON"),
        ("train.json", b'[{"id": "a"}]', r"at 0\.pre_text: Field required"),
        ("train.json.xz", lzma.compress(b"[]")[:-9], r"train\.json\.xz cannot be read"),
        ("other.json", b"[]", "run: byheart setup finqa"),
    ],
)
def test_a_bad_or_missing_file_is_named(data, name, content, error):
    (data / "finqa" / "train.json").unlink()
    (data / "finqa" / name).write_bytes(content)
    with pytest.raises(BadInput, match=error):
        ids(FinQA(data))


def test_an_unknown_split_lists_the_known(data):
    with pytest.raises(BadInput, match="Use: train, test"):
        ids(HotpotQA(data), "valid")


@pytest.mark.parametrize("name", DATA_SETS)
def test_setup_fills_the_default_folder_once(upstream, name, capsys):
    assert main(["setup", name]) == 0
    assert "Downloading" in capsys.readouterr().err
    for split in ("train", "test"):
        assert ids(load_environment(name), split) == ids(load_environment(name, upstream), split)
    assert main(["setup", name, "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["folder"] == str(load_environment(name).folder) and not err


@pytest.mark.parametrize(("served", "error"), [(None, "404"), ("<html>Log in", "Invalid JSON")])
def test_a_failed_download_leaves_nothing_and_goes_on(upstream, tmp_path, capsys, served, error):
    command, source = ["setup", "finqa", "--data", str(tmp_path)], upstream / "finqa" / "dev.json"
    kept = source.rename(source.with_name("kept"))
    if served:
        source.write_text(served)
    assert main(command) == 1
    assert error in " ".join(capsys.readouterr().err.split())
    assert [path.name for path in (tmp_path / "finqa").iterdir()] == ["train.json"]
    kept.replace(source)
    assert main(command) == 0
    assert ids(FinQA(tmp_path), "dev") == ["dev"]


def test_what_hotpotqa_lends_to_training_is_never_tested_on(data):
    path = data / "hotpotqa" / "dev.json"
    record = json.loads(path.read_bytes())[0]
    path.write_text(json.dumps([record | {"_id": f"dev {n}"} for n in range(1_000)]))
    env = HotpotQA(data)
    lent, kept = {id for id in ids(env) if id.startswith("dev ")}, set(ids(env, "test", seed=5))
    assert len(lent) + len(kept) == len(lent | kept) == 1_000 and 350 < len(kept) < 450
