"""Finds the episodes whose words are most like a request's: BM25 over hashed words, in NumPy."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from byheart.experience.words import words

TEXT = 4_000
"""How many characters of a request count."""
POSTINGS = 150_000
"""A search reads the rarest words first, and stops after this many matches."""
SMALL = 4_096
"""A segment of up to so many terms is sorted anew in less time than another takes to search."""
STRETCH = 256
"""So many rows are ranked by their best score before any is ranked alone."""
LENGTH = 0.2
"""How much a long episode is marked down (BM25's k·b / (k + 1), where a word counts once)."""

_NUMBERED = re.compile(r"\b[a-z_]*\d\w*", re.ASCII | re.IGNORECASE)
_HAN = re.compile("[\u3400-\u9fff]")
_TYPOGRAPHY = re.compile("[‘’“”–—…]")
"""Often all that keeps a text from the quick way of ASCII."""
_AS_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()

Terms = NDArray[np.uint32]
"""Hashed words, sorted."""
Scores = NDArray[np.float32]


def terms_of(text: str) -> bytes:
    """The distinct words of `text`, hashed, as they are stored beside an episode."""
    text = text[:TEXT] if text.isascii() else _TYPOGRAPHY.sub(" ", text[:TEXT])
    if text.isascii():
        found = text.encode().translate(_AS_WORDS).split()
    else:
        # In Chinese, one character is often a word too.
        found = [word.encode() for word in words(text) + _HAN.findall(text)]
    hashes = set(map(crc32, found))
    return np.array(sorted(hashes), "<u4").tobytes()


class Hit(NamedTuple):
    key: int
    score: float
    """The share of the request's weight that the episode matches, adjusted for its length."""


class Stored(Protocol):
    """The first episodes of an index, whose words lie elsewhere."""

    keys: NDArray[np.int64]
    lengths: NDArray[Any]

    def spread(self, terms: Terms) -> NDArray[np.int64]:
        """How many episodes have each term."""

    def add_to(self, matched: Scores, terms: Terms, weights: Scores) -> None:
        """Add each term's weight, in order, to the row of each episode that has it."""


class _Segment(NamedTuple):
    terms: Terms
    rows: NDArray[np.int32]

    def spread(self, terms: Terms) -> NDArray[np.int64]:
        return self.terms.searchsorted(terms, "right") - self.terms.searchsorted(terms)

    def add_to(self, matched: Scores, terms: Terms, weights: Scores) -> None:
        starts, ends = self.terms.searchsorted(terms), self.terms.searchsorted(terms, "right")
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        if rows := [self.rows[start:end] for start, end in spans if start < end]:
            np.add.at(matched, np.concatenate(rows, dtype=np.intp), weights.repeat(ends - starts))


class Index:
    """Grows by sorted segments that merge as they reach each other's size, so adding is cheap."""

    def __init__(self, stored: Stored | None = None) -> None:
        self._stored = [stored] if stored else []
        self._segments: list[_Segment] = []
        self._keys = stored.keys if stored else np.empty(0, np.int64)
        self._lengths = np.array(stored.lengths if stored else (), np.float32)
        self._terms = int(stored.lengths.sum(dtype=np.int64)) if stored else 0
        self._shown = np.ones(len(self._keys), np.bool_)
        self._removed = 0

    @property
    def size(self) -> int:
        return len(self._keys)

    @property
    def mostly_removed(self) -> bool:
        """Removed episodes still take room, and make their words seem common."""
        return 2 * self._removed > self.size

    def add(self, keys: Sequence[int], terms: Sequence[bytes]) -> None:
        """Add episodes. Keys must rise."""
        lengths = np.array([len(blob) // 4 for blob in terms], np.int64)
        rows = np.arange(len(self._keys), len(self._keys) + len(keys), dtype=np.int32)
        parts = [_Segment(np.frombuffer(b"".join(terms), "<u4"), rows.repeat(lengths))]
        size = len(parts[0].terms)
        self._terms += size
        while self._segments and len(self._segments[-1].terms) <= max(4 * size, SMALL):
            parts.append(self._segments.pop())
            size += len(parts[-1].terms)
        all_terms, all_rows = (np.concatenate(column) for column in zip(*parts, strict=True))
        # The stable sort merges runs that are sorted already, and is the slower on others.
        order = all_terms.argsort(kind="stable" if len(parts) > 1 else None)
        self._segments.append(_Segment(all_terms[order], all_rows[order]))
        self._keys = _longer(self._keys, np.array(keys))
        self._lengths = _longer(self._lengths, lengths)
        self._shown = _longer(self._shown, np.ones(len(keys)))

    def remove(self, keys: Sequence[int]) -> None:
        """Take episodes out."""
        # An endless episode scores 0.
        self._lengths[self._rows(keys)] = np.inf
        self._removed += len(keys)

    def hide(self, keys: Sequence[int], hidden: bool) -> None:
        """Leave episodes out of searches, or let them back in."""
        self._shown[self._rows(keys)] = not hidden

    def search(self, text: str, count: int) -> list[Hit]:
        """Up to `count` episodes that share a word with `text`: the best first, then the newest."""
        wanted = np.frombuffer(terms_of(text), "<u4")
        if count < 1 or not len(wanted) or not self.size:
            return []
        segments: list[Stored | _Segment] = [*self._stored, *self._segments]
        spread = reduce(np.add, [segment.spread(wanted) for segment in segments])
        weights = np.log1p((len(self._keys) - spread + 0.5) / (spread + 0.5))
        # A new order number or the like does not make a request any less like the old ones.
        numbered = np.frombuffer(terms_of(" ".join(_NUMBERED.findall(text[:TEXT]))), "<u4")
        whole = weights[(spread > 0) | ~(wanted[:, None] == numbered).any(1)].sum() or 1
        rarest = spread.argsort()
        read = np.sort(rarest[spread[rarest].cumsum() - spread[rarest] < POSTINGS])
        # Few arrays as long as the index: at a million, making one costs more than filling it.
        scores = np.zeros(self.size, np.float32)
        for segment in segments:
            segment.add_to(scores, wanted[read], (weights[read] / whole).astype(np.float32))
        marks = self._lengths * np.float32(LENGTH / (self._terms / self.size or 1))
        marks += 1 - LENGTH
        scores /= marks
        scores *= self._shown
        rows = _best(scores, count)
        return list(map(Hit, self._keys[rows].tolist(), scores[rows].tolist(), strict=True))

    def _rows(self, keys: Sequence[int]) -> NDArray[np.intp]:
        """Of those that were added."""
        wanted = np.array(keys, np.int64)
        rows = self._keys.searchsorted(wanted)
        inside = rows < self.size
        found: NDArray[np.intp] = rows[inside][self._keys[rows[inside]] == wanted[inside]]
        return found


def _longer(array: NDArray[Any], more: NDArray[Any]) -> NDArray[Any]:
    """`array` and `more`, in a buffer with room left, so that most additions copy nothing."""
    size, buffer = len(array) + len(more), array.base
    if buffer is None or len(buffer) < size:
        buffer = np.empty(size + size // 8, array.dtype)
        buffer[: len(array)] = array
    buffer[len(array) : size] = more
    return buffer[:size]


def _best(scores: Scores, count: int) -> NDArray[np.intp]:
    """The rows of the highest scores above 0. Of equals, the last comes first."""
    peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), STRETCH))
    # The best rows all lie in the stretches that have the best peaks.
    chosen = np.sort(peaks.argsort(kind="stable")[-count:])
    rows = (STRETCH * chosen[:, None] + np.arange(STRETCH)).ravel()
    rows = rows[rows < len(scores)]
    rows = rows[scores[rows].argsort(kind="stable")[::-1][:count]]
    best: NDArray[np.intp] = rows[scores[rows] > 0]
    return best
