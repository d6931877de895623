"""An episode as a model reads it to reflect: whole if it is short, else its telling parts."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from byheart.experience.episode import Episode
from byheart.experience.messages import Message, calls_of, shorten, text_of, transcript

_GAP = "[{} lines left out]"


def summary(episode: Episode, room: int) -> str:
    """The agent's instructions, what happened and how it ended, in at most `room` characters."""
    head, tail = [], [f"outcome: {_outcome(episode)}"]
    instructions = [text_of(m) for m in episode.messages if m["role"] in ("system", "developer")]
    if instructions:
        head.append(f"instructions: {shorten(' '.join(instructions), room // 3)}")
    if episode.tools:
        names = (tool["function"]["name"] for tool in episode.tools if "function" in tool)
        head.append(f"tools: {shorten(', '.join(names), room // 10)}")
    if episode.correction:
        tail.append(f"correction: {shorten(episode.correction, room // 6)}")
    room_left = room - sum(len(line) + 1 for line in head + tail)
    lines = _lines(episode.messages, room)
    return "\n".join([*head, *_fitted(lines, room_left), *tail])


def deeds(episode: Episode, room: int) -> str:
    """The calls, their results and the last reply, with no word of what was asked."""
    last = episode.messages[-1]
    done = [
        # What an agent says as it works often repeats the request.
        m | {"content": None} if m["role"] == "assistant" and (m is not last or calls_of(m)) else m
        for m in episode.messages
        if m["role"] in ("assistant", "tool")
    ]
    return "\n".join(_fitted(_lines(done, room), room))


def asked(episode: Episode, room: int) -> str:
    """What the user said, with no word of what was done."""
    said = [message for message in episode.messages if message["role"] == "user"]
    lines = transcript(said, clip=room // min(len(said) + 1, 8)).splitlines()
    return "\n".join(_fitted(lines, room))


def _lines(messages: Sequence[Message], room: int) -> list[str]:
    return transcript(messages, clip=max(room // 25, 160)).splitlines()


def _outcome(episode: Episode) -> str:
    if episode.success is None:
        return "unknown"
    word = "success" if episode.success else "failure"
    return (
        f"{word}, score {episode.reward:.2f} of 1" if episode.reward not in (None, 0, 1) else word
    )


def _fitted(lines: Sequence[str], room: int) -> Iterator[str]:
    if sum(len(line) + 1 for line in lines) <= room:
        yield from lines
        return
    gap = len(_GAP.format(len(lines))) + 1
    room -= gap
    kept: set[int] = set()
    for index in dict.fromkeys(_by_interest(lines)):
        # A line that stands apart from the others opens one more gap.
        cost = len(lines[index]) + 1 + (gap if kept.isdisjoint((index - 1, index + 1)) else 0)
        if cost > room:
            break
        room -= cost
        kept.add(index)
    for shown, indexes in groupby(range(len(lines)), kept.__contains__):
        run = [lines[index] for index in indexes]
        yield from run if shown else [_GAP.format(len(run))]


def _by_interest(lines: Sequence[str]) -> Iterator[int]:
    """The request, the end, the first errors with their calls, then inward from both ends."""
    last = len(lines) - 1
    yield from (0, last, max(last - 1, 0))
    errors: dict[str, int] = {}
    for index, line in enumerate(lines):
        if index and line.casefold().startswith("result: error"):
            errors.setdefault(line, index)
    for index in list(errors.values())[:3]:
        yield from (index, index - 1)
    for step in range(len(lines)):
        yield from (last - step, step // 2)
