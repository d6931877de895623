"""The environment: tasks along the tech tree, and the server that they are played on."""

import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from byheart.envs.minecraft import install
from byheart.envs.minecraft.child import Child
from byheart.envs.minecraft.player import Player, Server
from byheart.envs.minecraft.world import Quest
from byheart.errors import BadInput
from byheart.experience.episode import Task

TECH_TREE = (
    "oak_log",
    "crafting_table",
    "wooden_pickaxe",
    "cobblestone",
    "stone_pickaxe",
    "raw_iron",
    "iron_ingot",
    "iron_pickaxe",
    "diamond",
    "diamond_pickaxe",
    "obsidian",
)
SPLITS = ("train", "test")
MAX_CALLS = 300
PRACTICE_PACE = 100
RESET_SECONDS = 90.0


class Minecraft(threading.local):
    """One task is one item to obtain, from empty hands.

    By default it is played on the practice server, where each task has a fresh world. `address`
    (`host:port`, or BYHEART_MINECRAFT) names the user's own server instead. Nothing can reset
    that one, so it must be declared `disposable` (or BYHEART_MINECRAFT_DISPOSABLE=yes).

    Each thread has Node processes of its own, so that workers do not share a player.
    """

    name = "minecraft"
    explains_refusals = True

    def __init__(self, address: str | None = None, *, disposable: bool = False) -> None:
        self._address = address or os.environ.get("BYHEART_MINECRAFT")
        self._server = _server_at(self._address) if self._address else None
        disposable = disposable or os.environ.get("BYHEART_MINECRAFT_DISPOSABLE") == "yes"
        if self._server and not disposable:
            raise BadInput(
                f"byheart cannot reset the world at {self._address}, and its player will mine "
                "buildings, pour liquids and kill animals there. If that world can be thrown "
                "away, set BYHEART_MINECRAFT_DISPOSABLE=yes, or pass disposable=True."
            )
        self.bot = Child("bot/main.js")
        self.practice = Child("server/main.js")
        self._player: Player | None = None

    def set_up(self, note: Callable[[str], None]) -> Path:
        if not install.installed():
            note("Installing Minecraft's Node packages with npm.")
        return install.install()

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        if split not in SPLITS:
            raise BadInput(f"Minecraft has the splits train and test, not {split!r}.")
        # Train worlds have even numbers and test worlds odd ones, so no two seeds can mix them.
        numbers = count(2 * Random(seed).getrandbits(31) + SPLITS.index(split), 2)
        return (
            Task(f"{item}-{n}", f"Obtain one {item}.", item, (f"has {item}",), MAX_CALLS, n)
            for n, item in zip(numbers, cycle(TECH_TREE))
        )

    def start(self, task: Task) -> Quest:
        self._retire("Another task has been started.")
        server = self._server or Server(
            **self.practice.ask("reset", RESET_SECONDS, number=task.data), pace=PRACTICE_PACE
        )
        self._player = Player(self.bot, server)
        return Quest(self._player, task.goals)

    def close(self) -> None:
        """Stop the Node processes. A later `start` brings them back."""
        self._retire("The environment has been closed.")
        self.bot.stop()
        self.practice.stop()

    def __reduce__(self) -> tuple[Callable[..., Minecraft], tuple[str | None]]:
        """A copy sent to a worker starts Node processes of its own."""
        return partial(Minecraft, disposable=bool(self._server)), (self._address,)

    def _retire(self, reason: str) -> None:
        if self._player:
            self._player.gone = reason


def _server_at(address: str) -> Server:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.netloc == address:
            return Server(parts.hostname, parts.port or 25565)
    except ValueError:
        pass
    raise BadInput(f"A Minecraft server's address is host or host:port, not {address!r}.")
