import pytest

from byheart.envs.alfworld.games import TYPES
from tests.envs.alfworld.samples import write


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("ALFWORLD_DATA", str(tmp_path / "upstream"))


@pytest.fixture
def data(tmp_path):
    for split in ("train", "valid_unseen"):
        for type_ in TYPES:
            write(tmp_path / "my data", split, type_, 0)
    return tmp_path / "my data"
