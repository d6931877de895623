import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import islice

import pytest

from byheart.agent.tasks import to_practise, to_probe
from byheart.envs.load import load_environment
from byheart.envs.setup import set_up
from byheart.envs.webshop import WebShop, tasks
from byheart.errors import BadInput
from tests.envs.webshop.samples import LISTINGS, attempt_at, written


def products(some):
    return [task.data.product.asin for task in some]


def test_a_request_is_worded_as_upstreams(env):
    task = attempt_at(env).task
    start = "Find me double wall travel mugs with color: black, and size: large, and price lower"
    assert task.request in [f"{start} than {limit}.00 dollars" for limit in (30, 40, 50)]
    assert (task.topic, task.history) == ("webshop", 1)


def test_the_splits_share_no_product_whatever_the_seed(real):
    train, test = (list(real.tasks(split, 0)) for split in ("train", "test"))
    assert len({task.id for task in train + test}) == 6_910 and len(test) >= 300
    assert not set(products(train)) & set(products(test))
    other = list(real.tasks("test", 1))
    assert other != test == list(real.tasks("test", 0))
    assert {t.id: t.request for t in other} == {t.id: t.request for t in test}


def test_no_product_comes_twice_before_all_have_come(real):
    order = products(real.tasks("test", 3))
    assert set(order[: len(set(order))]) == set(order)


def test_probes_are_of_products_that_are_never_practised(real, memory):
    probes = to_probe(memory.store, real, 0, 200, lambda task: True, {})
    practised = islice(to_practise(memory.store, real, 0), 600)
    assert len(probes) == 200
    assert not set(products(probes.values())) & set(products(practised))


def test_bad_input_is_named(env, data, tmp_path):
    with pytest.raises(BadInput, match="no split 'dev'"):
        env.tasks("dev", 0)
    with pytest.raises(BadInput, match="byheart setup webshop, with the same --data"):
        load_environment("webshop", tmp_path / "nothing").tasks("train", 0)
    written(data, [LISTINGS[0] | {"name": None}])
    with pytest.raises(BadInput, match=r"items_shuffle_1000\.json .* 0\.name"):
        WebShop(data).tasks("train", 0)


def test_set_up_fetches_what_is_missing(env, tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=env.folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url = f"http://127.0.0.1:{server.server_port}"
    local = {replace(file, url=f"{url}/{file.name}"): shape for file, shape in tasks.SHAPES.items()}
    monkeypatch.setattr(tasks, "SHAPES", local)
    notes = []
    try:
        for _ in range(2):
            folder = set_up("webshop", tmp_path / "new", notes.append)
    finally:
        server.shutdown()
        server.server_close()
    assert len(notes) == 2
    saved = [{path.name: path.read_bytes() for path in f.iterdir()} for f in (folder, env.folder)]
    assert saved[0] == saved[1]
