"""Shortening a long history for the prompt: the agent's own calls, and only the latest results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from byheart.experience.messages import (
    UNTAUGHT,
    Call,
    Message,
    Step,
    as_text,
    assistant_message,
    is_taught,
    steps_of,
)

CALLS = 100
"""Only so many of the latest are listed."""
REPEATS = 5
"""A call that is made more often in a row is listed no more often."""

# Without a system prompt, many chat templates put in a longer one of their own.
_SYSTEM = {"role": "system", "content": "Act."}


def shortened(messages: Sequence[Message], history: int | None) -> Sequence[Message]:
    """`messages` with each step as a line after what the user said, and `history` results."""
    if history is None:
        return messages
    steps = steps_of(messages)
    told = set(_told(steps))
    lines: defaultdict[int, list[str]] = defaultdict(list)
    for number, step in enumerate(steps):
        latest = number >= len(steps) - history
        if latest or number in told:
            lines[step.turn].append(_line(step.call))
        if latest and step.result:
            lines[step.turn].append(step.result)
    calling = {step.turn for step in steps}
    short = [] if messages[0]["role"] in ("system", "developer") else [_SYSTEM]
    for turn, message in enumerate(messages):
        if turn in lines:
            said = short.pop() if short[-1]["role"] == "user" else {"role": "user"}
            short.append(_with(said, "\n".join(lines[turn])))
        elif message["role"] != "tool" and turn not in calling:
            short.append(message)
    return short


def as_prompted(messages: Sequence[Message], history: int | None) -> Iterator[Sequence[Message]]:
    """Conversations in which each of the assistant's turns is taught after just its own prompt."""
    if history is None:
        yield messages
        return
    steps: defaultdict[int, list[Step]] = defaultdict(list)
    for step in steps_of(messages):
        steps[step.turn].append(step)
    for turn, message in enumerate(messages):
        if turn and message["role"] == "assistant" and is_taught(message):
            before = shortened(messages[:turn], history)
            # Of parallel calls, only the first was made with just this in view.
            reply = assistant_message(calls=[steps[turn][0].call]) if steps[turn] else message
            yield [*(m | UNTAUGHT if m["role"] == "assistant" else m for m in before), reply]


def _told(steps: Sequence[Step]) -> list[int]:
    """The steps that get a line. The oldest go many at once, so that a model's cache serves."""
    runs = groupby(range(len(steps)), lambda number: steps[number].call)
    numbers = [number for _, run in runs for number in islice(run, REPEATS)]
    return numbers[max(len(numbers) // (CALLS // 2) - 1, 0) * (CALLS // 2) :]


def _line(call: Call) -> str:
    values = (as_text(value) for _, value in sorted(call.arguments.items()))
    return " ".join(" ".join([call.name, *values]).split())


def _with(message: Message, text: str) -> Message:
    content = message.get("content")
    if isinstance(content, list):
        return message | {"content": [*content, {"type": "text", "text": text}]}
    return message | {"content": f"{content}\n{text}" if content else text}
