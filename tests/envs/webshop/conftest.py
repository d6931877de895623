import pytest

from byheart.envs.webshop import WebShop
from tests.envs.webshop.samples import written


@pytest.fixture
def data(tmp_path):
    return written(tmp_path / "my data")


@pytest.fixture
def env(data):
    return WebShop(data)


@pytest.fixture(scope="session")
def real(shared_data):
    return WebShop(shared_data)
