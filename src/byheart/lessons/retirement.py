"""Choosing lessons to retire. A record is only a reason to ask: the gate decides."""

from collections.abc import Mapping
from random import Random

from byheart.learner import Draft, Study
from byheart.lessons.record import Record, records

ENOUGH = 10
"""Tasks that a lesson gets to show its worth."""


def retirement(study: Study) -> Draft | None:
    """A draft without the lesson that seems not to help, or without those over the cap."""
    live, held = study.live(), study.held()
    free = [lesson for lesson in live.lessons if lesson.id not in held]
    if not free:
        return None
    episodes = study.episodes()
    random = Random(f"{study.seed} {len(episodes)} {live.id}")
    room = study.max_lessons - len(live.lessons)
    if not (ids := _suspects(records(free, episodes, study.version), room, random)):
        return None
    return Draft(f"Lessons: {len(ids)} retired", drop=ids, before="retrieval", after="retrieval")


def _suspects(fared: Mapping[str, Record], room: int, random: Random) -> list[str]:
    """The ids to try the agent without. `room` is what the cap leaves, and may be negative."""
    # Lessons that came in together have one record. Chance gives each its turn, so that one which
    # the gate wants kept does not shield the rest.
    ids = random.sample(sorted(fared), len(fared))
    if room < 0:
        return sorted(ids, key=lambda id: fared[id].gain or 0)[:-room]
    tried = [id for id in ids if fared[id].tasks >= ENOUGH]
    useless = [id for id in tried if (gain := fared[id].gain) is not None and gain <= 0]
    return (useless or (tried if room == 0 else []))[:1]
