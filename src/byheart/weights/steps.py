"""Which samples share each step of training."""

from collections.abc import Iterator, Sequence
from random import Random

from byheart.models.local.chat import Sample, shared

LEAST = 192
"""Short conversations share a step up to this many tokens: a step has its own fixed cost."""
MOST = 512
"""A longer conversation is split over steps, which bounds memory and gives more updates."""
FEWEST = 64
"""Steps in an epoch, below which no conversations share one."""


def steps(conversations: Sequence[Sequence[Sample]], epochs: int, seed: int) -> list[list[Sample]]:
    pieces = [piece for samples in conversations for piece in _pieces(samples)]
    room = min(LEAST, sum(size for size, _ in pieces) // FEWEST)
    random = Random(seed)
    made: list[list[Sample]] = []
    for _ in range(epochs):
        used = room
        for size, samples in random.sample(pieces, len(pieces)):
            if used + size > room:
                made.append([])
                used = 0
            made[-1] += samples
            used += size
    return made


def _pieces(samples: Sequence[Sample]) -> Iterator[tuple[int, list[Sample]]]:
    """Each with about the tokens that it takes, since a sample repeats much of the one before."""
    size = 0
    piece: list[Sample] = []
    for sample in samples:
        added = len(sample.tokens) - (shared(piece[-1].tokens, sample.tokens) if piece else 0)
        if piece and size + added > max(MOST, 2 * len(sample.tokens)):
            yield size, piece
            size, piece, added = 0, [], len(sample.tokens)
        size += added
        piece.append(sample)
    if piece:
        yield size, piece
