"""The game with its rules untouched, made to repeat itself from a seed and to draw on demand."""

from collections import defaultdict
from contextlib import redirect_stderr
from copy import copy
from functools import cache
from io import StringIO
from typing import Any

import numpy as np

from byheart.errors import extra

# The game imports gym if it is there, and gym prints a notice of its own age.
with extra("crafter"), redirect_stderr(StringIO()):
    from crafter import Env, constants, engine

__all__ = ["STEPS", "Game", "constants"]

STEPS = 2000
Cell = tuple[int, int]


class _Ordered(dict[Any, None]):
    """A set in order of insertion: the game picks creatures from sets by their index."""

    def add(self, item: Any) -> None:
        self[item] = None

    def remove(self, item: Any) -> None:
        del self[item]


class _World(engine.World):  # type: ignore[misc]
    def __init__(self, like: Any, number: int) -> None:
        self._number = number
        super().__init__(like.area, constants.materials, like._chunk_size)

    def reset(self, seed: int | None = None) -> None:
        # The game would hash its seed, and two hashes can meet.
        super().reset(self._number)
        self._chunks: dict[Any, _Ordered] = defaultdict(_Ordered)


@cache
def _template() -> Any:
    """Making an `Env` reads every texture from disk, so it is done once."""
    return Env(seed=0, length=STEPS)


class Game:
    def __init__(self, number: int) -> None:
        env = self._env = copy(_template())
        self.world = env._world = _World(env._world, number)
        env._obs = env._sem_view = lambda: None
        env.reset()
        self.player = env._player
        # Each step measures the distance to every creature; NumPy is slow at two numbers.
        self.player.distance = self._distance
        self.over = False

    @property
    def time(self) -> int:
        return int(self._env._step)

    @property
    def position(self) -> Cell:
        x, y = self.player.pos.tolist()
        return x, y

    def step(self, action: str) -> None:
        self.over = bool(self._env.step(constants.actions.index(action))[2])

    def picture(self, size: int) -> Any:
        """What a player would see. The night's noise must not draw on the world's generator."""
        scene = copy(self.world)
        scene.random = np.random.RandomState(self.time)
        self._env._local_view = copy(self._env._local_view)
        self._env._local_view._world = scene
        return self._env.render((size, size))

    def _distance(self, target: Any) -> int:
        (x, y), (u, v) = self.position, getattr(target, "pos", target).tolist()
        return int(abs(x - u) + abs(y - v))
