"""The list of lessons, and the checked edits by which new ones enter it.

A model proposes edits but never writes the list. An edit makes at most one lesson, and only out of
a new one, so no reply can flood the list. It takes kept lessons out only to join them to a new one
or to make room, so no reply can empty it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from byheart.experience.messages import Message
from byheart.gate.versions import Lesson
from byheart.lessons.templates import prompt
from byheart.lessons.wording import Sentence, flaw, gist, one_line, overlap

CAP = 20
_MAX_JOINED = 2
"""The most kept lessons that one edit may replace."""
_SAME_IDEA = 0.6
_SAME_SUBJECT = 0.25

Mark = Literal["kept", "new", "pinned", "undone"]


class Edit(BaseModel):
    numbers: list[int] = Field(json_schema_extra={"maxItems": 4})
    text: Sentence


class Edits(BaseModel):
    edits: list[Edit]


@dataclass(frozen=True)
class _Line:
    mark: Mark
    lesson: Lesson


class Merge:
    """One round's change to the list: `propose` lessons, `apply` edits, then take `lessons`."""

    def __init__(
        self,
        kept: Sequence[Lesson],
        pinned: Sequence[Lesson],
        undone: Sequence[Lesson],
        leaks: Callable[[str], list[str]],
        cap: int = CAP,
    ) -> None:
        self._leaks, self._cap = leaks, cap
        self._undone = undone
        lines = [_Line("pinned", lesson) for lesson in pinned]
        lines += [_Line("kept", lesson) for lesson in kept]
        # A person may have undone a lesson for the very reason that it was private.
        lines += [_Line("undone", lesson) for lesson in undone[-CAP:] if not leaks(lesson.text)]
        self._lines = dict(enumerate(lines, 1))
        self._named: set[int] = set()
        self._spare: list[int] = []
        """Kept lessons that may go, if a new one needs the room."""

    def propose(self, lesson: Lesson) -> str | None:
        """Take a lesson as new, or say why not. A duplicate only adds its episodes to its twin."""
        if refusal := self._refusal(lesson.text):
            return refusal
        self._put(max(self._lines, default=0) + 1, lesson)
        return None

    @property
    def needs_review(self) -> bool:
        """Whether there is a new lesson, and anything to compare it with."""
        return len(self._lines) > 1 and bool(self._marked("new"))

    def prompt(self) -> list[Message]:
        listing = (f"{n}. [{line.mark}] {line.lesson.text}" for n, line in self._lines.items())
        return prompt("merge", "\n".join(listing), cap=self._cap, size=self._size)

    def apply(self, edit: Edit) -> str | None:
        """Make an edit, or say why not."""
        numbers = sorted(set(edit.numbers))
        if not numbers or any(n not in self._lines or n in self._named for n in numbers):
            return "it names no line, an unknown one or one that was already edited"
        new, kept = self._marked("new", among=numbers), self._marked("kept", among=numbers)
        text = one_line(edit.text)
        if not text or self._marked("pinned", "undone", among=numbers):
            for number in new:
                del self._lines[number]
            if len(new) + len(kept) == len(numbers):
                self._spare += kept
                self._named.update(kept)
            return None
        if not new:
            return "it takes in no new lesson"
        if len(kept) > _MAX_JOINED:
            return "it replaces too many lessons"
        sources = [self._lines[n].lesson for n in numbers]
        if any(overlap(text, source.text) < _SAME_SUBJECT for source in sources):
            return "its text is not about the lessons that it replaces"
        if refusal := self._refusal(text):
            return refusal
        for number in numbers:
            del self._lines[number]
        self._put(numbers[0], Lesson(text=text, episodes=_episodes(sources)), bool(kept))
        self._named.update(numbers)
        return None

    def lessons(self) -> tuple[list[Lesson], int]:
        """The list without its pinned lessons, and how many new ones found no room in it."""
        new = self._marked("new")
        gone = self._spare[: min(max(self._size - self._cap, 0), len(new))]
        room = max(self._cap - len(self._marked("pinned", "kept")) + len(gone), 0)
        numbers = [n for n in self._marked("kept") if n not in gone] + new[:room]
        return [self._lines[n].lesson for n in numbers], len(new[room:])

    @property
    def _size(self) -> int:
        return len(self._marked("pinned", "kept", "new"))

    def _marked(self, *marks: Mark, among: Iterable[int] | None = None) -> list[int]:
        numbers = sorted(self._lines) if among is None else among
        return [n for n in numbers if self._lines[n].mark in marks]

    def _refusal(self, text: str) -> str | None:
        if self._leaks(text):
            return "it holds a private value"
        if any(overlap(text, lesson.text) >= _SAME_IDEA for lesson in self._undone):
            return "a person undid one like it"
        return flaw(text)

    def _put(self, number: int, lesson: Lesson, has_place: bool = False) -> None:
        """Add a line, unless it has a twin. One that replaces a kept lesson takes its place."""
        for n, line in self._lines.items():
            if line.lesson.id == lesson.id or gist(line.lesson.text) == gist(lesson.text):
                if line.mark in ("kept", "new"):
                    twin = Lesson(text=line.lesson.text, episodes=_episodes([line.lesson, lesson]))
                    self._lines[n] = _Line("kept" if has_place else line.mark, twin)
                return
        self._lines[number] = _Line("kept" if has_place else "new", lesson)


def _episodes(lessons: Iterable[Lesson]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(id for lesson in lessons for id in lesson.episodes))
