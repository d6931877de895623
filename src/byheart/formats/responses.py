"""Joins calls that name a `previous_response_id` or a `conversation`, and do not repeat it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from byheart.experience.episode import Episode, Usage
from byheart.formats.turns import paired


@dataclass(frozen=True, slots=True, eq=False)
class Exchange:
    """One request and its response."""

    episode: Episode
    instructions: int
    """How many of its first messages are `instructions`, which the next call does not inherit."""
    id: str | None
    previous: str | None


class Responses:
    def __init__(self) -> None:
        self._by_id: dict[str | None, Exchange] = {}
        self._before: dict[Exchange, Exchange] = {}
        self._lines: dict[Exchange, int] = {}

    def link(self, exchange: Exchange, line: int) -> bool:
        """Note `exchange`, and say whether it goes on from a response that was seen before."""
        if before := self._by_id.get(exchange.previous):
            self._before[exchange], self._lines[exchange] = before, line
        if exchange.id is not None:
            self._by_id[exchange.id] = exchange
        return before is not None

    def __iter__(self) -> Iterator[tuple[int, Episode]]:
        """Each linked conversation: its last line, and it with the usage of its later calls."""
        continued = set(self._before.values())
        for last in (exchange for exchange in self._before if exchange not in continued):
            chain = [last]
            while chain[-1] in self._before:
                chain.append(self._before[chain[-1]])
            messages = last.episode.messages[: last.instructions]
            for exchange in reversed(chain):
                messages += exchange.episode.messages[exchange.instructions :]
            usage = sum((exchange.episode.usage for exchange in chain[:-1]), Usage())
            # A user who is named only at the start still owns the whole conversation.
            scope = next((e.episode.scope for e in chain if e.episode.scope), None)
            whole = replace(last.episode, messages=paired(messages), usage=usage, scope=scope)
            yield self._lines[last], whole
