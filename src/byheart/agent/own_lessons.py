"""A person's say over the list of lessons: how many it holds, and lessons of their own."""

from unicodedata import category

from byheart.errors import BadInput
from byheart.gate.versions import Item, Lesson
from byheart.lessons.merge import CAP
from byheart.lessons.wording import MAX_LENGTH, gist
from byheart.store.store import Store

_NOTE = "max lessons"


def cap_in(store: Store, cap: int | None = None) -> int:
    """How many lessons the list holds. A `cap` that is given stands until another is."""
    if cap is not None:
        if not isinstance(cap, int) or cap < 1:
            raise BadInput(f"max_lessons must be a whole number, at least 1, not {cap!r}.")
        store.keep(_NOTE, cap)
    return int(store.note(_NOTE, CAP))


def teach(store: Store, text: str) -> Lesson:
    """Make a lesson live by hand, and pin it. It replaces any that says the same."""
    lesson = Lesson(text=_checked(text))
    with store.db.writing():
        live, pinned = store.versions.live, store.history.held("pin")
        said = gist(lesson.text)
        twins = [x for x in live.lessons if x.id == lesson.id or (said and gist(x.text) == said)]
        for twin in twins:
            if twin.id in pinned and twin.id != lesson.id:
                raise BadInput(f"{twin.id} is pinned, and says the same. To replace it, undo it.")
        if not twins and len(live.lessons) >= (cap := cap_in(store)):
            raise BadInput(f"The list is full at {cap} lessons. Undo one, or raise --max-lessons.")
        if lesson not in twins:
            changes: dict[str, Item | None] = {twin.id: None for twin in twins}
            changes[lesson.id] = lesson
            for id in store.history.held().keys() & changes:
                store.history.unpin(id)
            draft = store.verdicts.open("lessons", "A person's lesson", "nothing", live.id, changes)
            store.verdicts.close(draft.id, "waiting", "a person wrote it, and it was not tested")
            store.history.approve(draft.id)
        store.history.pin(lesson.id)
    return lesson


def _checked(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise BadInput("A lesson must be text that is not empty.")
    line = text.strip()
    if len(line) > MAX_LENGTH:
        raise BadInput(f"A lesson has at most {MAX_LENGTH} characters, and this has {len(line):,}.")
    if any(category(character) in ("Cc", "Cs", "Zl", "Zp") for character in line):
        raise BadInput("A lesson is one line, with no control characters.")
    return line
