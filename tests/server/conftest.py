import openai
import pytest

from byheart import wrap
from byheart.server.proxy import serving
from tests.server.parts import KEY, Upstream, running


@pytest.fixture
def upstream():
    with running(Upstream().serving()) as upstream:
        yield upstream


@pytest.fixture(scope="session")
def sdk():
    """A client to copy, since each new one loads the certificates again."""
    with openai.OpenAI(api_key=KEY, base_url="http://127.0.0.1/unset", max_retries=0) as client:
        yield client


@pytest.fixture
def proxy(memory, upstream):
    with running(serving(memory, upstream.url)) as url:
        yield url


@pytest.fixture(params=["proxy", "wrapper"])
def client(request, sdk, memory, upstream):
    """The real SDK, attached in either way."""
    if request.param == "proxy":
        return sdk.copy(base_url=request.getfixturevalue("proxy"))
    return wrap(sdk.copy(base_url=upstream.url), memory)


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def streams(request):
    return request.param
