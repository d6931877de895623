"""What one round trains on: the episodes that the last adapter lacks, and some that it has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from random import Random

from byheart.experience.episode import Episode
from byheart.gate.versions import Adapter

REPLAY = 0.25
"""Earlier episodes to train on again, for each new one."""
LEAST_REPLAYED = 2
"""Of each topic, so that none is left out however many there are."""


@dataclass(frozen=True)
class Syllabus:
    start: Adapter | None
    """Whose weights training goes on from."""
    new: Sequence[Episode]
    replayed: Sequence[Episode]

    @property
    def sources(self) -> tuple[str, ...]:
        """Every episode that has shaped the weights, so that forgetting any one retires them."""
        return (*(self.start.episodes if self.start else ()), *(episode.id for episode in self.new))


def syllabus(
    topics: Mapping[str, Sequence[Episode]], start: Adapter | None, replay: float, seed: int
) -> Syllabus:
    known = set(start.episodes if start else ())
    new = [e for successes in topics.values() for e in news(successes, start)]
    earlier = [old for all in topics.values() if (old := [e for e in all if e.id in known])]
    if not (new and earlier and replay):
        return Syllabus(start, new, [])
    each = max(ceil(replay * len(new) / len(earlier)), LEAST_REPLAYED)
    random = Random(f"{seed} {len(known)}")
    replayed = [e for old in earlier for e in random.sample(old, min(each, len(old)))]
    return Syllabus(start, new, replayed)


def news(successes: Iterable[Episode], adapter: Adapter | None) -> list[Episode]:
    """Those that an adapter was not trained on, and that weights alone did not make."""
    known = set(adapter.episodes if adapter else ())
    return [e for e in successes if e.id not in known and not (adapter and e.route == "adapter")]
