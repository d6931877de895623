import os
from pathlib import Path

import pytest

import byheart
from byheart.models.load import DEFAULT_MODEL, load_model
from tests import postgres

DATABASES = ("sqlite", "postgresql")
ON_BOTH = ("tests/store/", "tests/agent/test_memory.py", "tests/server/test_conversations.py")


def pytest_addoption(parser):
    parser.addoption(
        "--database", choices=DATABASES, help="where every test's `home` and `memory` lie"
    )


def pytest_generate_tests(metafunc):
    both = metafunc.definition.nodeid.startswith(ON_BOTH) and not metafunc.config.option.database
    if both and "database" in metafunc.fixturenames:
        metafunc.parametrize("database", DATABASES)


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets, which are not part of the project."""
    folder = Path(os.environ.get("BYHEART_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set BYHEART_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def small_model():
    """The real default model, which is downloaded on first use."""
    pytest.importorskip("torch")
    return load_model(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def server():
    pytest.importorskip("psycopg", reason="PostgreSQL needs the cluster extra")
    if not postgres.programs():
        pytest.skip("no PostgreSQL server is installed")
    with postgres.serving("fsync=off") as server:
        yield server


@pytest.fixture
def database(request):
    return request.config.option.database or "sqlite"


@pytest.fixture
def home_at(request, database):
    """Gives the address for a new store, whose files will lie in a given folder."""
    return str if database == "sqlite" else request.getfixturevalue("server").new_home


@pytest.fixture
def home(home_at, tmp_path):
    return home_at(tmp_path / "home")


@pytest.fixture
def memory(home):
    with byheart.Memory(home) as memory:
        yield memory
