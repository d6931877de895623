from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

import pytest

from tests.models.tiny import FAMILIES, alike, plain, tiny_model, torch


def batch_of(name):
    from byheart.models.local.batch import Batch
    from byheart.models.local.network import load

    network, _ = load(name)
    return Batch(network), network


def asking(*prompts):
    logits = []
    for tokens in prompts:
        logits += yield tokens, 1
    return logits


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_are_those_of_plain_transformers_from_any_thread(tmp_path, family):
    name = tiny_model(tmp_path, family, **FAMILIES[family])
    (batch, network), random, asked = batch_of(name), Random(0), [[1]]
    for _ in range(24):
        old = random.choice(asked[-4:])
        kept = random.choice([len(old), random.randint(1, len(old))])
        asked.append(old[:kept] + random.choices(range(256), k=random.choice([0, 1, 5, 5, 270])))
    base, reference = network.changed({}), plain(name)
    for threads in (1, 4):
        with ThreadPoolExecutor(threads) as pool:
            found = list(pool.map(lambda t: batch.run(asking(t, [*t, 7]), base), asked))
        for tokens, logits in zip(asked, found, strict=True):
            assert alike(
                torch.stack(logits), reference(torch.tensor([[*tokens, 7]])).logits[0, -2:]
            )


def counted(network, monkeypatch):
    passes, extended = [], network.extended

    def counting(changes, rows):
        passes.append([len(row.added) for row in rows])
        return extended(changes, rows)

    monkeypatch.setattr(network, "extended", counting)
    return passes


def test_only_new_tokens_are_computed_and_adapters_share_none(tmp_path, monkeypatch):
    batch, network = batch_of(tiny_model(tmp_path))
    passes, base = counted(network, monkeypatch), network.changed({})
    for tokens in ([1, 2, 3, 4], [9, 9], [1, 2, 3, 4, 5], [1, 2, 7, 7]):
        batch.run(asking(tokens), base)
    batch.run(asking([1, 2, 3]), network.changed({}))
    assert passes == [[4], [2], [1], [2], [3]]


def test_threads_share_passes_and_one_that_fails_fails_alone(tmp_path, monkeypatch):
    batch, network = batch_of(tiny_model(tmp_path))
    passes, base, together = counted(network, monkeypatch), network.changed({}), Barrier(4)

    def writing(number):
        together.wait()
        yield from asking(*([number] * length for length in range(1, 200)))
        return 6 // number

    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(batch.run, writing(number), base) for number in range(4)]
    assert isinstance(futures[0].exception(), ZeroDivisionError)
    assert [future.result() for future in futures[1:]] == [6, 3, 2]
    assert max(map(len, passes)) > 1
