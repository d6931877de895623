"""The shop's search: BM25 over the text that upstream indexes, with its Lucene settings.

The index of episodes would not do: it counts a word once, and does not stem.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import log1p

import snowballstemmer

from byheart.envs.webshop.products import Product

HITS = 50
K1, B = 0.9, 0.4

_STOP = """a an and are as at be but by for if in into is it no not of on or such that the their
then there these they this to was will with"""
STOP_WORDS = frozenset(_STOP.split())

# Unicode's word boundaries keep "women's", "u.s.a", "10.5" and "1,000" whole.
_WORD = re.compile(r"\w+(?:(?:(?<=[^\W\d])['’.:](?=[^\W\d])|(?<=\d)['.,;](?=\d))\w+)*")


class Search:
    def __init__(self, products: Sequence[Product]) -> None:
        self._products = products
        texts = [Counter(_terms(_indexed(product))) for product in products]
        mean = sum(text.total() for text in texts) / max(len(texts), 1) or 1
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for row, text in enumerate(texts):
            saturation = K1 * (1 - B + B * text.total() / mean)
            for term, count in text.items():
                self._postings[term][row] = count / (count + saturation)

    def find(self, query: str) -> list[Product]:
        """The best matches first."""
        scores: dict[int, float] = defaultdict(float)
        for term, count in Counter(_terms(query)).items():
            rows = self._postings.get(term, {})
            weight = count * log1p((len(self._products) - len(rows) + 0.5) / (len(rows) + 0.5))
            for row, share in rows.items():
                scores[row] += weight * share
        best = sorted(scores, key=lambda row: (-scores[row], row))[:HITS]
        return [self._products[row] for row in best]


def words_of(text: str) -> list[str]:
    """In lower case, without possessive endings and stop words."""
    words = (word.removesuffix("'s").removesuffix("’s") for word in _WORD.findall(text.lower()))
    return [word for word in words if word not in STOP_WORDS]


def _indexed(product: Product) -> str:
    options = (f"{name} {' '.join(values)}" for name, values in product.options.items())
    return " ".join([product.title, product.description, *product.features[:1], *options])


def _terms(text: str) -> list[str]:
    return list(map(_stem, words_of(text)))


@lru_cache(maxsize=2**15)
def _stem(word: str) -> str:
    # A stemmer holds the word it works on, so threads may not share one.
    return str(snowballstemmer.stemmer("porter").stemWord(word)) if len(word) > 2 else word
