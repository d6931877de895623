"""Successful episodes as earlier turns of a conversation, for a small model to imitate."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from byheart.experience.messages import Message, calls_of, estimate_tokens, shorten, text_of

CLIP = 240
"""Characters of each line of an episode."""
SYSTEM = ("system", "developer")


def examples_in(conversations: Sequence[Sequence[Message]], room: int) -> list[Message]:
    """As many as fit, the first last; or if none does, how the first begins."""
    examples = [[m for m in messages if m["role"] not in SYSTEM] for messages in conversations]
    if sum(map(size, examples)) > room:
        examples = [list(map(_clipped, turns)) for turns in examples]
    shown: list[Message] = []
    for turns in examples:
        if size(turns) <= room:
            shown, room = turns + shown, room - size(turns)
    return shown or (_opening(examples[0], room) if examples else [])


def size(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(text_of(m) + "".join(map(str, calls_of(m)))) for m in messages)


def _clipped(message: Message) -> Message:
    is_result = message["role"] == "tool"
    return message | {"content": shorten(text_of(message), CLIP)} if is_result else message


def _opening(turns: list[Message], room: int) -> list[Message]:
    """It never ends on a request, nor on a call without its result."""
    used = accumulate(size([message]) for message in turns)
    cuts = (
        at
        for at, ((last, following), tokens) in enumerate(
            zip(pairwise(turns), used, strict=False), 1
        )
        if tokens <= room and last["role"] != "user" and following["role"] != "tool"
    )
    return turns[: max(cuts, default=0)]
