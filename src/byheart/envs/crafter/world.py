"""One life in one world: what the agent sees, what it may call, and how it is scored."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any

from byheart.envs.base import Outcome
from byheart.envs.crafter import grid
from byheart.envs.crafter.body import Body
from byheart.envs.crafter.chart import DOORWAY, SPACE
from byheart.envs.crafter.game import Game, constants
from byheart.experience.episode import CLOCK, State
from byheart.experience.messages import Call

NEAR = 6
"""In steps along a known way."""
SHADES = 6
LOW = 6
"""A vital is told of once it has fallen so far, from 9."""


class Life:
    """Scored by the share of all achievements."""

    def __init__(self, number: int, watch: Callable[[Game], None] = lambda game: None) -> None:
        self.game = Game(number)
        self._body = Body(self.game, lambda: watch(self.game))
        self._facts: State = {}

    @property
    def tools(self) -> Sequence[Callable[..., Any]]:
        b = self._body
        return (b.go_to, b.explore, b.do, b.place, b.make, b.move, b.sleep, b.wait)

    def outcome(self, answer: str | None) -> Outcome:
        earned = {name: float(count > 0) for name, count in self.game.player.achievements.items()}
        progress = sum(earned.values()) / len(earned)
        return Outcome(progress, self.game.over or progress == 1, {"progress": progress} | earned)

    def state(self) -> State:
        if self._facts.get(CLOCK) != self.game.time:
            player = self.game.player
            facts = {f"has {name}": count for name, count in player.inventory.items()}
            facts |= {f"earned {name}": count for name, count in player.achievements.items()}
            facts |= self._surroundings()
            facts["dark"] = min(int((1 - self.game.world.daylight) * SHADES), SHADES - 1)
            self._facts = {fact: int(count) for fact, count in facts.items() if count}
            self._facts[CLOCK] = self.game.time
        return self._facts

    def observe(self) -> str:
        state = self.state()
        items = self.game.player.inventory.items()
        vitals = {name for name, item in constants.items.items() if item["initial"]}
        plain = {SPACE, *constants.walkable}
        parts = {
            "facing": [name for name in self._named("facing") if name != SPACE],
            "low": [f"{name} {n}" for name, n in items if name in vitals and n <= LOW],
            "has": [f"{name} {n}" for name, n in items if name not in vitals and n],
            "beside": [name for name in self._named("beside") if name not in plain],
            "knows": [name for name in self._named("known") if name not in plain],
        }
        said = [f"{label} {', '.join(names)}" for label, names in parts.items() if names]
        said += ["dark"] * (state.get("dark", 0) > 1) + ["enclosed"] * ("enclosed" in state)
        return "; ".join(said)

    def legal(self) -> Sequence[Call]:
        known = self._named("known")
        calls = [Call("go_to", {"thing": name}) for name in known]
        calls += [Call("explore", {"along": name}) for name in known if name in constants.materials]
        for action in constants.actions:
            tool, _, rest = action.partition("_")
            arguments = {"direction" if tool == "move" else "thing": rest} if rest else {}
            calls.append(Call("wait" if tool == "noop" else tool, arguments))
        return calls

    def _named(self, label: str) -> list[str]:
        return [fact.partition(" ")[2] for fact in self.state() if fact.startswith(f"{label} ")]

    def _surroundings(self) -> dict[str, bool]:
        chart = self._body.chart
        waves = list(grid.waves(chart.here, chart.free, chart.slow))
        close, reached = sum(waves[:NEAR]), sum(waves)
        ranges = {
            "beside": grid.widen(chart.here, 1, 1),
            "near": grid.around(close),
            "known": grid.around(reached),
        }
        facts = {f"facing {kind}": chart.facing(kind) for kind in (*chart.things, DOORWAY)}
        for label, cells in ranges.items():
            facts |= {f"{label} {kind}": bool(at & cells) for kind, at in chart.things.items()}
        # A creature is near only by open ground: it cannot dig.
        walk = grid.around(sum(islice(grid.waves(chart.here, chart.free), NEAR)))
        creatures = chart.things.keys() - chart.tiles.keys() - {SPACE}
        facts |= {f"near {kind}": bool(chart.things[kind] & walk) for kind in creatures}
        mouths = reduce(or_, chart.mouths().values())
        facts |= {
            f"near {DOORWAY}": bool(mouths & close),
            f"known {DOORWAY}": bool(mouths & reached),
        }
        return facts | {"enclosed": chart.closed()}


class Errand(Life):
    """Scored by one achievement."""

    def __init__(self, number: int, achievement: str) -> None:
        super().__init__(number)
        self._achievement = achievement

    def outcome(self, answer: str | None) -> Outcome:
        done = self.game.player.achievements[self._achievement] > 0
        return Outcome(float(done), done or self.game.over)
