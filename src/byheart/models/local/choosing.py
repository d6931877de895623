"""Choosing among the legal calls, by walking their tokens as training spells them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from byheart.models.local.batch import Writing
from byheart.models.local.chat import Tokens, shared

Pick = Callable[[NDArray[np.float32]], int]

_PASSES = 12
"""After so many, the search for the likeliest call no longer turns back."""


def walked(before: Tokens, calls: Sequence[Tokens], pick: Pick) -> Writing[Tokens]:
    """Token by token, with a pass only where the calls part. No two may be the same."""
    while len(calls) > 1:
        at, branches = _parted(calls)
        logits = yield before + calls[0][:at], 1
        options = list(branches)
        calls = branches[options[pick(logits[0, options].numpy())]]
    return calls[0]


def likeliest(before: Tokens, calls: Sequence[Tokens]) -> Writing[Tokens]:
    """The likeliest as a whole.

    An adapter that wants a call which is not legal would otherwise be led into one that only
    begins like it. This way it turns back, and makes its second choice.
    """
    if len(calls) == 1:
        return calls[0]
    # Each is what the tokens so far cost, how many those are, and the calls that begin with them.
    ways = [(0.0, _parted(calls)[0], calls)]
    passes = 0
    while True:
        cost, known, calls = heappop(ways)
        if (passes := passes + 1) > _PASSES:
            ways.clear()
        if known == len(calls[0]):
            return calls[0]
        at, branches = _parted(calls)
        logits = yield before + calls[0][:at], at - known + 1
        costs = -logits.log_softmax(-1).numpy()
        cost += float(costs[range(at - known), calls[0][known:at]].sum())
        for token, branch in branches.items():
            heappush(ways, (cost + float(costs[-1, token]), at + 1, branch))


def _parted(calls: Sequence[Tokens]) -> tuple[int, dict[int, list[Tokens]]]:
    """Where they first differ, and the calls by their token there. One alone parts at its last."""
    at = min(shared(min(calls), max(calls)), len(calls[0]) - 1)
    branches = defaultdict(list)
    for call in sorted(calls):
        branches[call[at]].append(call)
    return at, branches
