"""The episodes that the page holds: which ones, and how much of each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from byheart.envs.table import images_of
from byheart.experience.episode import Episode
from byheart.experience.messages import Message, calls_of, shorten, text_of
from byheart.gate.verdicts import Verdict
from byheart.gate.versions import Item
from byheart.report.census import Census
from byheart.report.learned import worst_first
from byheart.report.table import Drawing, drawing
from byheart.report.text import clipped, counted
from byheart.report.trends import cost

EPISODES = 200
NEWEST = 60
SOURCES = 5
"""Episodes for each lesson, skill and adapter."""
OPENING, ENDING = 36, 12
"""Parts that are kept of a longer episode."""
CHARACTERS = 800


@dataclass(frozen=True)
class Shown:
    episode: Episode
    """Without its messages."""
    request: str
    parts: list[tuple[str, str]]
    """A role or `call`, `result` or `gap`, and its text."""
    cost: tuple[int, int | None, int]
    drawing: Drawing | None


def shown(census: Census, items: Iterable[Item], verdicts: Sequence[Verdict]) -> dict[str, Shown]:
    """By id, newest first. Each item and verdict gets one episode before any gets a second."""
    cited = [[pair.label for pair in worst_first(v.pairs)] for v in reversed(verdicts)]
    sources = [item.episodes[: -SOURCES - 1 : -1] for item in items]
    newest = [row.id for row in census.rows[: -EPISODES - 1 : -1]]
    ids = chain(newest[:NEWEST], *zip_longest(*sources, *cited), newest)
    rows = (census.by_id[id] for id in dict.fromkeys(ids) if id in census.by_id)
    found = {e.id: _shown(e) for e in census.read(rows, EPISODES, megabytes=200)}
    return {id: found[id] for id in sorted(found, key=lambda id: -census.by_id[id].seq)}


def _shown(episode: Episode) -> Shown:
    drawn = drawing(episode)
    said = episode.messages[: -1 if drawn and drawn.reflection else None]
    parts = list(_parts(message for message in said if not (drawn and images_of(message))))
    if (left_out := len(parts) - OPENING - ENDING) > 1:
        parts[OPENING:-ENDING] = [("gap", f"{counted(left_out, 'more message')} and calls")]
    light = replace(episode, messages=[], tools=[], states=[])
    return Shown(light, shorten(episode.request, 160), parts, cost(episode), drawn)


def _parts(messages: Iterable[Message]) -> Iterator[tuple[str, str]]:
    for message in messages:
        role, content = message["role"], message.get("content")
        others = [p["type"] for p in content if "text" not in p] if type(content) is list else []
        if text := "\n".join([text_of(message), *(f"[{kind}]" for kind in others)]).strip():
            length = CHARACTERS if role in ("user", "assistant") else CHARACTERS // 2
            yield "result" if role == "tool" else role, clipped(text, length)
        for call in calls_of(message):
            yield "call", clipped(str(call), CHARACTERS // 2)
