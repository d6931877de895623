"""Where the training games tend to keep each kind of item. Only the teacher knows this."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from byheart.envs.alfworld.games import Game


class Habits:
    def __init__(self, games: Iterable[Game]) -> None:
        self._finds: dict[str, Counter[str]] = defaultdict(Counter)
        self._effort: dict[str, Counter[str]] = defaultdict(Counter)
        for game in games:
            for item, kinds in game.homes.items():
                self._finds[item].update(kinds)
                self._effort[item].update(game.effort)

    def order(self, item: str, game: Game) -> list[str]:
        """The game's kinds of receptacle, by finds for a step of searching in the other games."""
        finds, effort = self._finds[item], self._effort[item]
        if item in game.homes:
            finds, effort = finds - Counter(game.homes[item]), effort - Counter(game.effort)
        return sorted(game.effort, key=lambda k: (-finds[k] / (effort[k] + 1), game.effort[k], k))
