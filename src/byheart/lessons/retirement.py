"""Choosing lessons to retire. A record is only a reason to ask: the gate decides."""

from collections.abc import Mapping
from random import Random

from byheart.lessons.record import Record

ENOUGH = 10
"""Tasks that a lesson gets to show its worth."""


def suspects(records: Mapping[str, Record], room: int, random: Random) -> list[str]:
    """The ids to try the agent without. `room` is what the cap leaves, and may be negative."""
    # Lessons that came in together have one record. Chance gives each its turn, so that one which
    # the gate wants kept does not shield the rest.
    ids = random.sample(sorted(records), len(records))
    if room < 0:
        return sorted(ids, key=lambda id: records[id].gain or 0)[:-room]
    tried = [id for id in ids if records[id].tasks >= ENOUGH]
    useless = [id for id in tried if (gain := records[id].gain) is not None and gain <= 0]
    return (useless or (tried if room == 0 else []))[:1]
