from math import log1p
from unittest.mock import patch
from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byheart.experience import retrieval
from byheart.experience.retrieval import LENGTH, TEXT, Index, terms_of
from byheart.experience.words import words

sets_of_words = st.sets(st.sampled_from("abcdefghij"))


def index_of(*texts):
    index = Index()
    index.add(range(len(texts)), [terms_of(text) for text in texts])
    return index


def keys(index, text, count=5):
    return [hit.key for hit in index.search(text, count)]


def plain_scores(episodes, request):
    """The formula, one episode at a time."""
    spreads = {word: sum(word in episode for episode in episodes) for word in request}
    weights = {w: log1p((len(episodes) - n + 0.5) / (n + 0.5)) for w, n in spreads.items()}
    mean = sum(map(len, episodes)) / len(episodes)
    return {
        key: sum(weights[word] for word in episode & request)
        / sum(weights.values())
        / (1 - LENGTH + LENGTH * len(episode) / mean)
        for key, episode in enumerate(episodes)
        if episode & request
    }


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(sets_of_words, min_size=1, max_size=12), min_size=1, max_size=8),
    sets_of_words,
    st.sets(st.integers(0, 30)),
    st.integers(0, 20),
)
def test_the_index_agrees_with_the_formula_however_it_grew(batches, request, removed, count):
    index, episodes = Index(), []
    for batch in batches:
        new = range(len(episodes), len(episodes) + len(batch))
        index.add(new, [terms_of(" ".join(episode)) for episode in batch])
        episodes += batch
    index.remove([key for key in removed if key < len(episodes)])
    expected = {k: s for k, s in plain_scores(episodes, request).items() if k not in removed}

    with patch.object(retrieval, "STRETCH", 4):
        hits = index.search(" ".join(request), count)

    best = sorted(expected.values(), reverse=True)[:count]
    assert [hit.score for hit in hits] == pytest.approx(best, rel=1e-5)
    assert [expected[hit.key] for hit in hits] == pytest.approx(best, rel=1e-5)
    assert len({hit.key for hit in hits}) == len(hits)


def test_a_rare_word_outweighs_common_ones():
    index = index_of("please send the invoice", "please send the parcel", "invoice", "please send")
    assert keys(index, "a parcel, please")[0] == 1


def test_the_newest_of_equals_comes_first():
    assert keys(index_of(*["same words"] * 1_025), "same", 3) == [1_024, 1_023, 1_022]


def test_chinese_words_of_one_character_and_of_two_are_found():
    index = index_of("请帮我把订单退款", "我的猫生病了", "明天北京天气怎么样")
    assert keys(index, "怎样退款")[0] == 0
    assert keys(index, "猫") == [1]


def test_past_the_limit_only_the_commonest_words_go_unread(monkeypatch):
    monkeypatch.setattr(retrieval, "POSTINGS", 2)
    index = index_of("the rare", "the odd", *["the"] * 20)
    assert sorted(keys(index, "the rare odd")) == [0, 1]
    assert len(keys(index, "the")) == 5


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("aZ7 _'‘’“”–—…é\u0301ß猫"))
def test_the_quick_way_gives_the_words_that_stored_episodes_have(text):
    hashes = {crc32(word.encode()) for word in words(text) + ["猫"] * ("猫" in text)}
    assert terms_of(text) == b"".join(n.to_bytes(4, "little") for n in sorted(hashes))


def test_only_the_start_of_a_long_text_counts():
    assert terms_of("start" + " " * TEXT + "end") == terms_of("start")
