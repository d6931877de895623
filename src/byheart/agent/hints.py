"""What a version adds to a prompt, cut to a budget of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, takewhile

from byheart.agent.prompts import template
from byheart.experience.episode import Episode
from byheart.experience.messages import (
    Message,
    as_text,
    calls_of,
    estimate_tokens,
    shorten,
    text_of,
    transcript,
)
from byheart.gate.versions import Adapter, Lesson, Skill

BUDGET = 1_500
"""Tokens that may be added to a prompt, with the skills' definitions."""
EPISODES = 3
CLIP = 240
"""Characters of each line of an episode."""
LEAST = 60
"""An episode is not worth showing in fewer tokens than this."""

_SYSTEM = ("system", "developer")
_OUTCOMES = {True: "succeeded", False: "failed", None: "outcome unknown"}


@dataclass(frozen=True, slots=True)
class Hints:
    """`str(hints)` is the prompt text. Skills are not in it: offer each one's `spec` as a tool."""

    lessons: list[Lesson] = field(default_factory=list)
    skills: list[Skill] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    text: str = ""
    version: int = 0
    adapter: Adapter | None = None
    """The adapter of the request's topic, if that has been released."""
    advice: str = ""

    def __str__(self) -> str:
        return self.text

    def advised(self, advice: str) -> "Hints":
        return replace(self, advice=advice)


def fitted(
    lessons: Sequence[Lesson], skills: Sequence[Skill], episodes: Sequence[Episode], budget: int
) -> Hints:
    """As much as fits, with what the gate has tested first."""
    hints, room = Hints(), budget
    lines: list[str] = []

    def fits(text: str) -> bool:
        nonlocal room
        cost = estimate_tokens(text + "\n")
        if cost > room:
            return False
        room -= cost
        return True

    for lesson in lessons:
        line = f"- {lesson.text}" if lines else f"{template('lessons')}\n- {lesson.text}"
        if fits(line):
            hints.lessons.append(lesson)
            lines.append(line)
    hints.skills.extend(skill for skill in skills if fits(as_text(skill.spec)))
    for number, episode in enumerate(episodes):
        opening = "\n" if hints.episodes else f"\n{template('episodes')}\n\n"
        share = max(room // (len(episodes) - number), min(room, 3 * LEAST))
        share -= estimate_tokens(opening) + 1
        if share >= LEAST and fits(text := opening + _told(episode, share)):
            hints.episodes.append(episode)
            lines.append(text)
    return Hints(hints.lessons, hints.skills, hints.episodes, "\n".join(lines).strip())


def hinted(messages: Sequence[Message], hints: Hints, as_turns: bool = False) -> list[Message]:
    """`messages`, with the hints at the end of their system prompt, and all else as it was.

    A small model copies a described episode word for word, but imitates one that stands in the
    conversation. So `as_turns` shows successes that way, until the conversation is long.
    """
    at = next((i for i, m in enumerate(messages) if m["role"] not in _SYSTEM), len(messages))
    text, turns = hints.text, []
    if as_turns and _size(messages) <= 2 * BUDGET:
        room = estimate_tokens(text)
        if turns := _as_turns(hints.episodes, room):
            text = fitted(hints.lessons, [], [], room).text
    system = list(messages[:at])
    if text := f"{text}\n\n{hints.advice}".strip():
        # In the last one, so that all before it stays cached. Many templates allow only one.
        last = system.pop() if system else {"role": "system"}
        content = last.get("content")
        if isinstance(content, list):
            content = [*content, {"type": "text", "text": text}]
        else:
            content = f"{content}\n\n{text}" if content else text
        system.append(last | {"content": content})
    return [*system, *turns, *messages[at:]]


def _as_turns(episodes: Sequence[Episode], room: int) -> list[Message]:
    """As many of the successes as fit, the nearest last. One so shown beats three described."""
    told = ([m for m in e.messages if m["role"] not in _SYSTEM] for e in episodes if e.success)
    whole = [turns for turns in told if all(map(_is_text, turns))]
    if sum(map(_size, whole)) > room:
        whole = [list(map(_clipped, turns)) for turns in whole]
    shown: list[Message] = []
    for turns in whole:
        if _size(turns) <= room:
            shown, room = turns + shown, room - _size(turns)
    return shown or (_opening(whole[0], room) if whole else [])


def _opening(turns: list[Message], room: int) -> list[Message]:
    """The first steps that fit, each with its results. None, if not even one does."""
    sizes = accumulate(_size([message]) for message in turns)
    fitting = len(list(takewhile(lambda size: size <= room, sizes)))
    cuts = [at for at, m in enumerate(turns[: fitting + 1]) if m["role"] == "assistant"]
    return turns[: cuts[-1]] if len(cuts) > 1 else []


def _clipped(message: Message) -> Message:
    is_result = message["role"] == "tool"
    return message | {"content": shorten(text_of(message), CLIP)} if is_result else message


def _size(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(text_of(m) + "".join(map(str, calls_of(m)))) for m in messages)


def _is_text(message: Message) -> bool:
    return not isinstance(message.get("content"), list)


def _told(episode: Episode, tokens: int) -> str:
    """The episode in at most `tokens`: with shorter lines if need be, then without its middle."""
    for clip in (CLIP, CLIP // 2, CLIP // 4):
        lines = [f"Episode ({_OUTCOMES[episode.success]})"]
        lines += transcript(episode.messages, clip).split("\n")
        if episode.correction:
            lines.append(f"correction: {shorten(episode.correction, 2 * clip)}")
        if estimate_tokens(text := "\n".join(lines)) <= tokens:
            return text
    ends: tuple[list[str], list[str]] = ([], [])
    room = tokens - 2
    for turn in range(len(lines)):
        line = lines[-1 - turn // 2] if turn % 2 else lines[turn // 2]
        room -= estimate_tokens(line + "\n")
        if room < 0:
            break
        ends[turn % 2].append(line)
    return "\n".join([*ends[0], "…", *reversed(ends[1])])
