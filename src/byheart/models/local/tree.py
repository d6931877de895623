"""What a pass is given: rows that each go on from a cache, or samples as one tree of tokens."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from byheart.models.local.chat import Sample, Tokens, shared


class Row(NamedTuple):
    cache: Any
    added: Tokens
    wanted: int
    """How many of the last tokens need the logits that follow them."""


class Tree:
    """What samples begin with alike is computed once.

    Nodes are numbered depth first, so a node's descendants are those up to its `end`.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = sorted(samples, key=lambda sample: sample.tokens)
        self.tokens: Tokens = []
        self.positions: list[int] = []
        self.sources: list[int] = []
        """For each target of each sample, the node that it follows."""
        self.targets: Tokens = []
        self._ends: list[int] = []
        path: list[int] = []
        last: Tokens = []
        for sample in self.samples:
            read = sample.tokens[: sample.targets[-1]]
            common = shared(last, read)
            path[common:] = range(len(self.tokens), len(self.tokens) + len(read) - common)
            self.tokens += read[common:]
            self.positions += range(common, len(read))
            self._ends += [0] * (len(read) - common)
            for node in path:
                self._ends[node] = len(self.tokens)
            self.sources += (path[at - 1] for at in sample.targets)
            self.targets += (sample.tokens[at] for at in sample.targets)
            last = read

    def blocks(self, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        """For each block, the nodes that it reads, and which of them each of its own may see."""
        ends = torch.tensor(self._ends)
        for own in torch.arange(len(ends)).split(size):
            read = (ends[: own[-1] + 1] > own[0]).nonzero()[:, 0]
            yield read, (read <= own[:, None]) & (own[:, None] < ends[read])
