"""What a version adds to a prompt, cut to a budget of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from byheart.agent.prompts import template
from byheart.agent.turns import CLIP, SYSTEM, examples_in, size
from byheart.experience.episode import Episode
from byheart.experience.messages import (
    EXAMPLE,
    Message,
    as_text,
    estimate_tokens,
    is_text,
    shorten,
    transcript,
)
from byheart.gate.versions import Adapter, Lesson, Skill

BUDGET = 1_500
"""Tokens that may be added to a prompt, with the skills' definitions."""
EPISODES = 3
LEAST = 60
"""An episode is not worth showing in fewer tokens than this."""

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
    room: int = 0
    """What the lessons and skills left of the budget."""
    found: Sequence[Episode] = ()
    """All that retrieval found. More of them may fit as turns than `text` could tell of."""

    def __str__(self) -> str:
        return self.text

    def advised(self, advice: str) -> Hints:
        return replace(self, advice=advice)


def fitted(
    lessons: Sequence[Lesson], skills: Sequence[Skill], episodes: Sequence[Episode], budget: int
) -> Hints:
    """As much as fits, with what the gate has tested first."""
    hints, room = Hints(), budget

    def fits(text: str) -> bool:
        nonlocal room
        cost = estimate_tokens(text + "\n")
        if cost > room:
            return False
        room -= cost
        return True

    for lesson in lessons:
        if fits(f"- {lesson.text}" if hints.lessons else _listed([lesson])):
            hints.lessons.append(lesson)
    hints.skills.extend(skill for skill in skills if fits(as_text(skill.spec)))
    told, text = _described(episodes, room)
    text = (_listed(hints.lessons) + text).strip()
    return replace(hints, episodes=told, text=text, room=room, found=episodes)


def hinted(messages: Sequence[Message], hints: Hints, as_turns: bool = False) -> list[Message]:
    """`messages`, with the hints at the end of their system prompt, and all else as it was.

    A small model copies a described episode word for word, but imitates one that stands in the
    conversation. So `as_turns` shows successes that way, until the conversation is long.
    """
    at = next((i for i, m in enumerate(messages) if m["role"] not in SYSTEM), len(messages))
    text, turns = hints.text, []
    if as_turns and size(messages) <= 2 * BUDGET:
        apart = list(filter(_is_apart, hints.episodes))
        share = max(hints.room // max(len(hints.episodes), 1), 3 * LEAST)
        _, told = _described(apart, min(share * len(apart), hints.room))
        others = [e.messages for e in hints.found if e.success and not _is_apart(e)]
        if turns := examples_in(others, hints.room - estimate_tokens(told)):
            text = (_listed(hints.lessons) + told).strip()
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
    return [*system, *(turn | {EXAMPLE: True} for turn in turns), *messages[at:]]


def _is_apart(episode: Episode) -> bool:
    """A correction or a picture cannot be a turn, and must not be lost."""
    said = (message for message in episode.messages if message["role"] not in SYSTEM)
    return bool(episode.correction or (episode.success and not all(map(is_text, said))))


def _listed(lessons: Sequence[Lesson]) -> str:
    return (
        "".join([template("lessons"), *(f"\n- {one.text}" for one in lessons)]) if lessons else ""
    )


def _described(episodes: Sequence[Episode], room: int) -> tuple[list[Episode], str]:
    """Those that fit, and the text that tells of them."""
    told: list[Episode] = []
    whole = ""
    for number, episode in enumerate(episodes):
        opening = "\n" if told else f"\n{template('episodes')}\n\n"
        share = max(room // (len(episodes) - number), min(room, 3 * LEAST))
        share -= estimate_tokens(opening) + 1
        if share >= LEAST:
            text = f"\n{opening}{_told(episode, share)}"
            told.append(episode)
            whole, room = whole + text, room - estimate_tokens(text)
    return told, whole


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
