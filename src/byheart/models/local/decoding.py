"""Decoding, held to what the prompt allows. Tokens that are forced cost no pass."""

from dataclasses import replace

import numpy as np
from llguidance import LLMatcher, LLParserLimits

from byheart.errors import ModelError
from byheart.experience.episode import Usage
from byheart.models.base import Prompt, Reply
from byheart.models.calls import held_to, reply_from
from byheart.models.local.adapters import Adapters
from byheart.models.local.asking import TEMPERATURE, grammar_for, messages_for, most_tokens
from byheart.models.local.batch import Batch, Writing
from byheart.models.local.chat import Tokens
from byheart.models.local.choosing import Pick, likeliest, walked
from byheart.models.local.guessing import Ahead
from byheart.models.local.network import load

_LOOP_TOKENS = 96
"""A reply whose last so many tokens are one stretch, three times or more, will not end."""


class Decoder:
    def __init__(self, name: str) -> None:
        network, self._chat = load(name)
        self._adapters = Adapters(network, name)
        self._batch, self._rewinds = Batch(network), network.rewinds()

    def complete(self, prompt: Prompt) -> Reply:
        changes = self._adapters.changes(prompt.adapter)
        tokens = self._chat.prompt(messages_for(prompt))
        writing = (self._choose if prompt.legal else self._write)(
            prompt, tokens, _picker(prompt, tokens)
        )
        reply, length = self._batch.run(writing, changes)
        return held_to(prompt, replace(reply, usage=Usage(1, len(tokens), length)))

    def _choose(self, prompt: Prompt, before: Tokens, pick: Pick) -> Writing[tuple[Reply, int]]:
        calls = {(*self._chat.encode(str(call)), self._chat.end): call for call in prompt.legal}
        spelled = list(map(list, calls))
        # A model that was not taught this spelling would only find the shortest call likeliest.
        whole = prompt.adapter and prompt.seed is None and self._rewinds
        tokens = yield from likeliest(before, spelled) if whole else walked(before, spelled, pick)
        return Reply(calls=(calls[tuple(tokens)],)), len(tokens)

    def _write(self, prompt: Prompt, before: Tokens, pick: Pick) -> Writing[tuple[Reply, int]]:
        limit = most_tokens(prompt, self._chat.context - len(before))
        matcher = LLMatcher(
            self._chat.vocabulary,
            grammar_for(prompt),
            log_level=0,
            limits=LLParserLimits(verbose_errors=False),
        )
        written: Tokens = []
        # A wrong guess has to be cut from the cache.
        ahead = Ahead(len(before) + limit - 1 if self._rewinds else 0)
        while not matcher.is_stopped() and len(written) < limit and not _loops(written):
            tokens = matcher.compute_ff_tokens()[: limit - len(written)]
            if not tokens:
                logits = yield from ahead.after(before + written)
                allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: len(logits)]
                tokens = [pick(np.where(allowed, logits.numpy(), -np.inf))]
            matcher.consume_tokens(tokens)
            written += tokens
        if matcher.is_error():
            raise ModelError(f"A local model cannot follow this schema: {matcher.get_error()}")
        text = self._chat.vocabulary.decode_str([t for t in written if t != self._chat.end])
        if not matcher.is_accepting():
            # Closing it for the model would have a tool act on half an argument.
            return Reply(text, unreadable=f"it had not ended after {len(written)} tokens"), len(
                written
            )
        return reply_from(text.strip(), prompt), len(written)


def _picker(prompt: Prompt, tokens: Tokens) -> Pick:
    """The likeliest token; or with a seed, one drawn in the same way on every run."""
    if prompt.seed is None:
        return lambda logits: int(logits.argmax())
    random = np.random.default_rng([prompt.seed % 2**63, *tokens])
    return lambda logits: int((logits / TEMPERATURE + random.gumbel(size=len(logits))).argmax())


def _loops(tokens: Tokens) -> bool:
    last = tokens[-_LOOP_TOKENS:]
    periods = range(1, _LOOP_TOKENS // 3 + 1)
    return len(last) == _LOOP_TOKENS and any(last[n:] == last[:-n] for n in periods)
