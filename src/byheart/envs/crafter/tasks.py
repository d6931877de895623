"""The two environments. The game is imported when one is made, not with this module."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, cycle
from math import expm1, log1p
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from byheart.envs.attempt import Attempt
from byheart.envs.base import Outcome, World
from byheart.envs.tools import Toolbox
from byheart.errors import BadInput, ToolError
from byheart.experience.episode import Task
from byheart.experience.messages import Call

SPLITS = ("train", "test")
PHRASINGS = ("{}.", "Please {}.", "Can you {}?", "I need you to {}.", "Go and {}.")
VERBS = {
    "collect": ("collect", "get some", "gather"),
    "defeat": ("defeat a", "beat a", "fight off a"),
    "eat": ("eat a", "find and eat a"),
    "make": ("make one", "craft one"),
    "place": ("place a", "put down a", "set up a"),
}
FRAMES = 400
"""The most in a film: a longer life is shown faster."""
PIXELS = 288


class _Rules:
    """A worker process plays by the rules of this one, which a user may have changed."""

    independent = True

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        from byheart.envs.crafter.game import constants

        tables = vars(constants).items()
        return vars(self), {k: v for k, v in tables if isinstance(v, dict | list) and k[0] != "_"}

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        from byheart.envs.crafter.game import constants

        vars(self).update(state[0])
        vars(constants).update(state[1])


class Crafter(_Rules):
    """One task is one life in a new world, and its goals are all the achievements."""

    name = "crafter"
    teaches = ("weights",)
    episodes = 70
    epochs = 1
    floor = 0.1

    def __init__(self) -> None:
        self._achievements = _achievements()

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        from byheart.envs.crafter.game import STEPS

        request = "Stay alive, and earn as many achievements as you can."
        goals = tuple(f"earned {name}" for name in self._achievements)
        return (
            Task(
                f"world-{n}",
                request,
                "life",
                goals,
                STEPS,
                n,
                history=1,
                good_enough=0.18,
                deterministic=True,
            )
            for n in _worlds(split, seed)
        )

    def start(self, task: Task) -> World:
        from byheart.envs.crafter.world import Life

        return Life(task.data)

    def teacher(self, attempt: Attempt) -> None:
        from byheart.envs.crafter.teacher import demonstrate

        if SPLITS[attempt.task.data % 2] != "train":
            raise BadInput(f"{attempt.task.id} is not a training task, so it has no teacher.")
        demonstrate(attempt)

    def summarise(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        """`score` is the benchmark's geometric mean, which it takes of rates in percent."""
        rates = [fmean(o.metrics[name] for o in outcomes) for name in self._achievements]
        score = expm1(fmean(log1p(100 * rate) for rate in rates)) / 100
        return {"progress": fmean(rates), "score": min(score, 1.0)}

    def film(self, task: Task, calls: Sequence[Call], path: Path) -> None:
        """Make the calls again in the task's world, and save what the player saw as a GIF."""
        from PIL import Image

        length = _replay(task, calls, lambda game: None).time
        every, frames = 1 + length // FRAMES, []

        def shoot(game: Any) -> None:
            if game.time % every == 0:
                frames.append(Image.fromarray(game.picture(PIXELS)))

        frames.append(Image.fromarray(_replay(task, calls, shoot).picture(PIXELS)))
        frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=100, loop=0)


class CrafterRequests(_Rules):
    """One task is one achievement, asked for in words, in a new world."""

    name = "crafter-requests"

    def __init__(self, topics: Sequence[str] | None = None) -> None:
        known = _achievements()
        self.topics = tuple(topics or known)
        if unknown := [topic for topic in self.topics if topic not in known]:
            raise BadInput(f"Crafter has no achievement {unknown[0]}. It has: {', '.join(known)}.")

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        return (
            Task(f"{topic}-{n}", _in_words(topic, Random(n)), topic, (f"earned {topic}",), 16, n)
            for n, topic in zip(_worlds(split, seed), cycle(self.topics))
        )

    def start(self, task: Task) -> World:
        from byheart.envs.crafter.world import Errand

        return Errand(task.data, str(task.topic))


def _achievements() -> list[str]:
    from byheart.envs.crafter.game import constants

    return list(constants.achievements)


def _worlds(split: str, seed: int) -> Iterator[int]:
    """Train worlds have even numbers and test worlds odd ones, so no two seeds can mix them."""
    if split not in SPLITS:
        raise BadInput(f"Crafter has the splits train and test, not {split!r}.")
    first = Random(seed).getrandbits(31)
    return (2 * (n % 2**31) + SPLITS.index(split) for n in count(first))


def _in_words(achievement: str, random: Random) -> str:
    verb, *rest = achievement.split("_")
    wanted = " ".join([random.choice(VERBS.get(verb, (verb,))), *rest])
    sentence = random.choice(PHRASINGS).format(wanted)
    return sentence[0].upper() + sentence[1:]


def _replay(task: Task, calls: Sequence[Call], watch: Any) -> Any:
    from byheart.envs.crafter.world import Life

    life = Life(task.data, watch)
    toolbox = Toolbox(life.tools)
    for call in calls:
        with suppress(ToolError):
            toolbox.run(call)
    return life.game
