import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

import pytest

from byheart.experience.episode import Episode
from byheart.experience.retrieval import Index, terms_of
from byheart.store import blocks, search
from byheart.store.forgetting import forget
from byheart.store.store import Store


@pytest.fixture
def store(memory, monkeypatch):
    """With blocks so small that these few episodes fill many."""
    monkeypatch.setattr(blocks, "BLOCK", 16)
    return memory.store


def episode(text, **fields):
    # One task, and the store's first, so that it is never held out.
    return Episode([{"role": "user", "content": text}], **{"task_id": "t"} | fields)


def found(store, request, scope=None, count=3, archived=()):
    return [e.request for e in store.search.similar(request, scope, count, frozenset(archived))]


@pytest.mark.parametrize(
    ("asked", "stored"),
    [
        ("what's up?", "What's up, doc?"),
        ("怎么退款？", "请帮我把订单退款"),
        ("注文をキャンセルしたい", "注文のキャンセル方法"),
        ("ВОЗВРАТ", "возврат денег"),
        ('"refund" AND (NOT* % :scope \0', "Refund it"),
    ],
)
def test_any_request_is_taken_as_text(store, asked, stored):
    store.episodes.put([episode(stored), episode("something else"), episode("明天北京下雨")])
    assert found(store, asked) == [stored]


@pytest.mark.parametrize("asked", ["", " ", "?!", "🙂", "\ud800", "unheard"])
def test_a_request_with_no_known_word_finds_nothing(store, asked):
    assert found(store, asked) == []
    store.episodes.put([episode("hello"), episode("")])
    assert found(store, asked) == []


def test_a_failure_is_found_only_once_it_has_a_correction(store):
    failed = episode("refund", success=False)
    store.episodes.put([failed])
    assert found(store, "refund") == []
    store.episodes.revise(replace(failed, correction="Ask for the order first."))
    assert found(store, "refund") == ["refund"]


def test_a_search_sees_what_another_program_wrote_and_forgot(store, home):
    assert found(store, "refund", "ann") == []
    other = Store(home)
    other.episodes.put([episode("refund", scope="ann")])
    assert found(store, "refund", "ann") == ["refund"]
    forget(other, "ann", None)
    assert found(store, "refund", "ann") == []


def test_many_deleted_and_archived_episodes_do_not_hide_the_one_that_is_left(store):
    archived = [episode("refund order") for _ in range(600)]
    deleted = [episode("refund order") for _ in range(600)]
    store.episodes.put([episode("refund for a very late parcel"), *archived, *deleted])
    ids = {e.id for e in archived}
    assert found(store, "refund order", archived=ids) == ["refund order"] * 3
    store.episodes.put([replace(e, success=False) for e in deleted])
    assert found(store, "refund order", archived=ids) == ["refund for a very late parcel"]
    assert found(store, "refund order") == ["refund order"] * 3


def test_an_undone_write_does_not_lend_its_place_to_another_scope(store):
    with suppress(KeyError), store.db.writing():
        store.episodes.put([episode("refund", scope="ann")])
        assert found(store, "refund", "ann") == ["refund"]
        raise KeyError
    store.episodes.put([episode("refund to bob", scope="bob")])
    assert found(store, "refund", "ann") == []


def test_blocks_rank_as_memory_alone_does(store):
    draws, plain = random.Random(0), Index()
    texts = [" ".join(draws.sample("abcdefghijkl", draws.randrange(5))) for _ in range(600)]
    stored = [episode(text) for text in texts]
    for start in range(0, 600, 25):
        store.episodes.put(stored[start : start + 25])
    plain.add(range(600), list(map(terms_of, texts)))
    assert store.blocks.newest(None)[1] > 500
    for asked in texts[:20]:
        ids = [e.id for e in store.search.similar(asked, None, 9, frozenset())]
        assert ids == [stored[hit.key].id for hit in plain.search(asked, 9)]


def test_no_block_keeps_a_forgotten_episode_s_words(store):
    secret = episode("zanzibar", scope="ann")
    store.episodes.put([secret, *(episode("refund", scope="ann") for _ in range(40))])
    store.episodes.revise(replace(secret, success=True))
    assert found(store, "zanzibar", "ann") == ["zanzibar"]
    query = f"SELECT count(*) FROM postings WHERE key & 4294967295 = {crc32(b'zanzibar')}"
    assert store.db.value(query)
    forget(store, None, secret.id)
    assert not store.db.value(query)
    assert found(store, "zanzibar refund", "ann") == ["refund"] * 3


@pytest.mark.parametrize("seed", range(2))
def test_exactly_what_may_be_recalled_is_found(store, seed, monkeypatch):
    """Never a probe, a bare failure, an archived or forgotten episode, or another scope's."""
    monkeypatch.setattr(search, "SCOPES", 3)
    draws, scopes, vocabulary = random.Random(seed), [None, "ann", "Ann", "%"], "abcdef"
    archived, probes = frozenset(), 0
    for turn in range(40):
        stored = list(store.episodes.all())
        new = [
            episode(
                " ".join(draws.sample(vocabulary, 2)),
                task_id=str(draws.randrange(60)),
                scope=draws.choice(scopes),
                success=draws.choice([True, False, None]),
            )
            for _ in range(3)
        ]
        changed = draws.sample(stored, len(stored) // 10)
        store.episodes.put(new + [replace(e, success=not e.success) for e in changed])
        if turn % 9 == 8:
            forget(store, draws.choice(scopes[1:]), None)
            archived = frozenset(e.id for e in draws.sample(stored, len(stored) // 4))
        scope, word = draws.choice(scopes), draws.choice(vocabulary)
        matching = [e for e in store.episodes.all() if e.scope == scope and word in e.request]
        probes += sum(e.probe for e in matching)
        allowed = {e.id for e in matching if not e.probe and e.success is not False} - archived
        for count in (2, 1_000):
            ids = [e.id for e in store.search.similar(word, scope, count, archived)]
            assert len(set(ids) & allowed) == len(ids) == min(count, len(allowed))
    assert probes


def test_threads_record_and_search_at_once(store):
    def work(number):
        store.episodes.put([episode(f"word{number}")])
        return found(store, f"word{number}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(100))) == [[f"word{n}"] for n in range(100)]
