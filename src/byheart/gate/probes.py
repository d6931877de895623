"""Which tasks are held out, and what it costs to use one again."""

from collections.abc import Mapping
from hashlib import sha256

from byheart.experience.episode import Episode
from byheart.experience.messages import user_text

FIRST = 10
"""A data set's first tasks are never held out, so that a new memory is of use at once."""
SMALL = 1_000
"""Up to this many tasks, a data set gives a larger share to probes."""


def task_key(dataset: str, task_id: str) -> str:
    return _digest(f"{dataset}\0id\0{task_id}")


def key_of(episode: Episode) -> str:
    """Without an id, a task is what the user said, whatever its case and spacing."""
    if episode.task_id is not None:
        return task_key(episode.dataset, episode.task_id)
    return text_key(user_text(episode.messages))


def text_key(said: str) -> str:
    return _digest(" ".join(said.casefold().split()))


def is_probe(key: str, tasks_before: int) -> bool:
    """The side of a task that is seen for the first time."""
    share = 0.3 if tasks_before < SMALL else 0.1
    return tasks_before >= FIRST and draw(key) < share


def draw(text: str) -> float:
    """A number in 0..1 that looks random, and is always the same for `text`."""
    return int(_digest(text)[:8], 16) / 16**8


def least_used[Probe](
    probes: Mapping[str, Probe], uses: Mapping[str, int], count: int
) -> dict[str, Probe]:
    """By key, the `count` probes that have judged the fewest drafts."""
    return {key: probes[key] for key in sorted(probes, key=lambda key: uses.get(key, 0))[:count]}


def level_after(uses: int, level: float) -> float:
    """The level of a test on probes that have judged `uses` drafts before.

    However many drafts follow, the levels sum to less than 1.65 times `level`.
    """
    return level / (uses + 1) ** 2


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
