"""Guessing that a reply repeats some earlier text, so that one pass may serve several tokens."""

from torch import Tensor

from byheart.models.local.batch import Writing
from byheart.models.local.chat import Tokens

_MATCHES = {12: 12, 6: 6, 3: 3, 2: 1}
"""By how many of the last tokens have stood together before, how many more are guessed."""


class Ahead:
    """The logits are the model's own, whatever was guessed. A wrong guess only costs its time."""

    def __init__(self, longest: int) -> None:
        """No guess makes a text longer than `longest`."""
        self._longest = longest
        self._asked: Tokens = []
        self._logits: tuple[Tensor, ...] = ()

    def after(self, tokens: Tokens) -> Writing[Tensor]:
        """The logits that follow `tokens`, which go on from those of the last call."""
        if tokens != self._asked[: len(tokens)]:
            guessed = _guess(tokens)[: max(self._longest - len(tokens), 0)]
            self._asked = tokens + guessed
            self._logits = (yield self._asked, 1 + len(guessed)).unbind()
        return self._logits[len(tokens) - len(self._asked) - 1]


def _guess(tokens: Tokens) -> Tokens:
    """What followed the last few, the last time that they came."""
    text = "".join(map(chr, tokens))  # a string, for the speed of its search
    for length, count in _MATCHES.items():
        if (at := text.rfind(text[-length:], 0, -1)) >= 0:
            return tokens[at + length : at + length + count]
    return []
