"""What belongs to one scope, and so may not reach a lesson, a skill or an adapter.

Patterns cannot tell a secret from a word, so the burden of proof is turned round: all of a scoped
episode is private but the words shown to be public. Identifiers are private however often they
recur. Tool definitions are the developer's text, and public.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from byheart.experience.common import is_common, is_grammar
from byheart.experience.episode import Episode
from byheart.experience.messages import (
    UNTAUGHT,
    Message,
    ToolSpec,
    as_text,
    calls_of,
    is_taught,
    text_of,
)
from byheart.experience.stand_ins import StandIns
from byheart.experience.terms import (
    PIECE,
    TERM,
    UNSPACED,
    bigrams,
    capitalised_pairs,
    folded,
    is_identifier,
    personal_words,
    readable,
    terms_of,
)

MIN_SCOPES = 3
"""A word is public once this many scopes use it, plus one for each hundred scopes."""


class Privacy:
    """Tells private values from public words, by who uses them in `episodes`."""

    def __init__(self, episodes: Iterable[Episode]) -> None:
        self._scoped: Counter[str] = Counter()
        """For each identifier, piece, bigram and capitalised pair, how many scopes hold it."""
        self._names: set[str] = set()
        self._tool_words: set[str] = set()
        self._public: set[str] = set()
        self._units = cache(_units)
        episodes = list(episodes)
        if all(episode.scope is None for episode in episodes):
            return

        texts: defaultdict[str | None, set[str]] = defaultdict(set)
        for episode in episodes:
            texts[episode.scope].update(_texts(episode))
        self._tool_words = self._vocabulary(_joined(_tool_texts(episodes)))[0]
        self._public = self._tool_words | self._vocabulary(_joined(texts.pop(None, ())))[0]

        ordinary: Counter[str] = Counter()
        for scope, own in texts.items():
            text = _joined([scope or "", *own])
            units, plain = self._vocabulary(text)
            self._scoped.update(units)
            ordinary.update(plain)
            self._names |= personal_words(text)
        several = MIN_SCOPES + len(texts) // 100
        self._public.update(word for word, scopes in ordinary.items() if scopes >= several)
        # Three customers may share a name, but not most of them.
        most = max(several, len(texts) // 2 + 1)
        self._public.update(word for word, scopes in self._scoped.items() if scopes >= most)

    def leaks(self, text: str) -> list[str]:
        """The private values that `text` holds, as it writes them."""
        if not self._scoped:
            return []
        text = readable(text)
        found = [term for term in dict.fromkeys(TERM.findall(text)) if term and self._leaks(term)]
        return found + [pair for pair in self._private_pairs(text) if folded(pair) in self._scoped]

    def anonymised(self, episode: Episode) -> Episode:
        """A scoped episode with a stand-in for each private value; an unscoped one as it is.

        Only text and calls are kept of its messages, since an image cannot be checked. Its
        labels (id, scope, topic, task) stay: they are for bookkeeping, not for a model.
        """
        if episode.scope is None:
            return episode
        whole = whole_text(episode)
        names = personal_words(whole)
        names.update(word for pair in self._private_pairs(whole) for word in pair.split())
        stand_in = StandIns(whole, taken=lambda new: new in self._scoped or is_common(new))
        new_term = cache(lambda term: self._replaced(term, names, stand_in))

        def new_text(text: str) -> str:
            return TERM.sub(lambda m: new_term(m[1]) if m[1] else m[0], readable(text))

        return replace(
            episode,
            messages=[_rewritten(message, new_text) for message in episode.messages],
            correction=episode.correction and new_text(episode.correction),
            states=[{new_text(fact): n for fact, n in state.items()} for state in episode.states],
        )

    def _vocabulary(self, text: str) -> tuple[set[str], set[str]]:
        """All that `text` holds, and the part of it that is written as ordinary words are."""
        units: set[str] = set()
        plain = {folded(pair) for pair in capitalised_pairs(text)}
        for term in terms_of(text):
            held, is_plain = self._units(term)
            (plain if is_plain else units).update(held)
        return units | plain, plain

    def _is_public(self, piece: str) -> bool:
        word = folded(piece)
        if word.isdigit() and len(word) >= 3:
            return word in self._tool_words
        return word in self._public or (len(word) == 1 and word.isascii()) or is_common(word)

    def _private_pairs(self, text: str) -> Iterator[str]:
        for pair in capitalised_pairs(text):
            key = folded(pair)
            if key not in self._public and not self._tool_words.issuperset(key.split()):
                yield pair

    def _private_characters(self, run: str, names: set[str]) -> set[int]:
        """The places in unspaced text that are part of a name, or of no public word."""
        private = {i for i, character in enumerate(run) if not is_grammar(character)}
        named: set[int] = set()
        for i, pair in enumerate(bigrams(run)):
            if pair in names:
                named |= {i, i + 1}
            elif self._is_public(pair):
                private -= {i, i + 1}
        return private | named

    def _leaks(self, term: str) -> bool:
        if UNSPACED.match(term):
            private = self._private_characters(term, self._names)
            return any(
                folded(pair) in self._scoped and (i in private or i + 1 in private)
                for i, pair in enumerate(bigrams(term))
            )
        key = folded(term)
        if key in self._tool_words and term not in self._names:
            return False
        if (is_identifier(term) and key in self._scoped) or (
            term.istitle() and term in self._names
        ):
            return True
        return any(p in self._scoped and not self._is_public(p) for p in PIECE.findall(key))

    def _replaced(self, term: str, names: set[str], stand_in: StandIns) -> str:
        if UNSPACED.match(term):
            private = self._private_characters(term, names)
            return "".join(stand_in(c) if i in private else c for i, c in enumerate(term))
        if term in names:
            return stand_in(term)
        if folded(term) in self._tool_words:
            return term
        identifier = is_identifier(term)
        mailbox_end = term.find("@")

        def new_piece(match: re.Match[str]) -> str:
            piece, start = match[0], match.start()
            private = not self._is_public(piece)
            if identifier and piece not in ("e", "E"):  # 1e-05 must stay a number
                follows_digit = start > 0 and term[start - 1].isdigit()
                private |= piece.isdigit() or follows_digit or start < mailbox_end
                private |= piece.title() in names
            return stand_in(piece) if private else piece

        return PIECE.sub(new_piece, term)


def whole_text(episode: Episode) -> str:
    """All of an episode that may hold a private value."""
    return _joined(_texts(episode))


def _units(term: str) -> tuple[list[str], bool]:
    """What is counted of a term, and whether it is written as an ordinary word is."""
    key = folded(term)
    if UNSPACED.match(term):
        return bigrams(key), True
    if is_identifier(term):
        return [key, *PIECE.findall(key)], False
    return PIECE.findall(key), term == term.lower()


def _texts(episode: Episode) -> Iterator[str]:
    for message in episode.messages:
        yield text_of(message)
        for call in message.get("tool_calls") or ():
            yield call["function"]["arguments"]
    yield episode.correction or ""
    yield from dict.fromkeys(fact for state in episode.states for fact in state)


def _tool_texts(episodes: Iterable[Episode]) -> set[str]:
    """The tools' definitions, and the names in calls, since many logs hold no definitions."""
    texts: set[str] = set()
    last: list[ToolSpec] = []
    for episode in episodes:
        if episode.tools != last:
            last = episode.tools
            texts.update(map(as_text, last))
        for message in episode.messages:
            for call in calls_of(message):
                texts.update([call.name, *filter(str.isidentifier, call.arguments)])
    return texts


def _joined(texts: Iterable[str]) -> str:
    return readable("\n".join(texts))


def _rewritten(message: Message, new_text: Callable[[str], str]) -> Message:
    new: Message = {key: message[key] for key in ("role", "tool_call_id") if key in message}
    new |= {} if is_taught(message) else UNTAUGHT
    new["content"] = None if message.get("content") is None else new_text(text_of(message))
    for call in message.get("tool_calls") or ():
        function = call["function"] | {"arguments": new_text(call["function"]["arguments"])}
        new.setdefault("tool_calls", []).append(call | {"function": function})
    return new
