"""The protocol behind which the three learners stand: episodes in, drafts out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from byheart.envs.attempt import Attempt
from byheart.experience.episode import Episode
from byheart.gate.versions import Item, Version
from byheart.models.base import Meter, Model
from byheart.store.adapters import AdapterFiles

ROUTES = ("skills", "adapter", "activated", "retrieval", "base")
"""The ways to do a task, cheapest first."""


@dataclass(frozen=True)
class Draft:
    """A proposed change to the live version, and the two arms that will test it."""

    summary: str
    put: Sequence[Item] = ()
    drop: Sequence[str] = ()
    before: str | None = None
    """The route forced on the live version. None lets each task take the cheapest."""
    after: str | None = None
    """The route forced on the draft."""
    topic: str | None = None
    """Draw probes from this topic only."""
    floor: float = 0.0
    """The mean score that the draft must reach, however badly the live version does."""


class Progress(Protocol):
    def step(self, label: str, done: int, total: int) -> None:
        """Show how far a long job has come."""

    def note(self, text: str) -> None:
        """Tell the user something, such as that a reply could not be read."""


class Silent:
    """Progress for library code: no bars, and notes go to the `byheart` logger."""

    def step(self, label: str, done: int, total: int) -> None:
        pass

    def note(self, text: str) -> None:
        logging.getLogger("byheart").warning("%s", text)


@dataclass(frozen=True)
class Study:
    """All that a learner may read. There is no way from here to a probe."""

    episodes: Callable[[], list[Episode]]
    """The training episodes as they are now, oldest first."""
    live: Callable[[], Version]
    """The live version as it is now: it moves when one of the learner's drafts is approved."""
    held: Callable[[], dict[str, Item | None]]
    """By id, what a person pinned or (None) undid. A draft's changes to these are dropped."""
    undone: Callable[[], list[Item]]
    """What a person undid, so that a learner need not propose it again in other words."""
    model: Model | None
    meter: Meter
    files: AdapterFiles
    progress: Progress
    read_only: Callable[[str], bool] = lambda tool: False
    resettable: bool = False
    """Whether tasks can be run again, in an environment."""
    seed: int = 0
    history: int | None = None
    """The `history` of the tasks that are being learned."""
    version: Callable[[int], Version] = Version
    """A version by its id, such as the one that an episode ran with."""
    max_lessons: int = 20
    run: Callable[[Callable[..., object], str], object] = lambda job, label: job()
    """Runs a long job, such as training, and shows its `on_step(done, total)` under a label."""


Policy = Callable[[Attempt], None]


class Learner(Protocol):
    form: str
    episodes: int
    """How many practice episodes it wants in a round, unless the user says otherwise."""

    def practice(self, study: Study) -> Policy | str | None:
        """How to play the next practice task: its own way, by a route, or (None) the cheapest."""

    def drafts(self, study: Study) -> Iterator[Draft]:
        """Propose changes. Each is gated before the next is asked for.

        The same episodes and seed should give the same drafts, so that a stopped run resumes.
        """
