"""The keys and values of recent prompts, so that a new one computes only what it adds."""

from dataclasses import dataclass
from typing import Any

from byheart.models.local.chat import Tokens, shared
from byheart.models.local.network import Network

_MOST_PREFIXES = 24
_MOST_BYTES = 2**30
"""In all the prefixes kept beside the newest."""


@dataclass(eq=False)
class Prefix:
    changes: Any
    """The adapter that it was computed with."""
    thread: int
    tokens: Tokens
    cache: Any


class Prefixes:
    """Several are kept, since a gate's two arms and parallel episodes take turns."""

    def __init__(self, network: Network) -> None:
        self._network, self._rewinds = network, network.rewinds()
        self._kept: list[Prefix] = []

    def take(self, tokens: Tokens, changes: Any, thread: int) -> Prefix:
        """As much of `tokens` as is at hand, to extend and then `keep`."""
        best, most = None, (0, False)
        for old in self._kept:
            length = shared(old.tokens, tokens) if old.changes is changes else 0
            fit = length, old.thread == thread
            if length and fit > most and (self._rewinds or length == len(old.tokens)):
                best, most = old, fit
        if best is None:
            return Prefix(changes, thread, [], self._network.cache())
        length, own = most
        # A thread's next step replaces its last. Any other episode may still need its own.
        replaces = own and 2 * length >= len(best.tokens)
        if replaces:
            self._kept.remove(best)
        cache = self._network.cache(best.cache, length, keep=not replaces)
        return Prefix(changes, thread, tokens[:length], cache)

    def keep(self, prefix: Prefix) -> None:
        kept, most = self._kept, _MOST_BYTES // self._network.token_bytes
        while len(kept) >= _MOST_PREFIXES or sum(len(old.tokens) for old in kept) > most:
            del kept[0]
        if prefix.tokens:
            kept.append(prefix)
