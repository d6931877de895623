"""A scripted teacher. It knows the task's labels, and sees of the game only what the agent does.

What it teaches follows from the opening, the calls so far and the latest result, which is all
that a student is shown. Receptacles of a kind are searched from the highest number down, so that
the next one, and the end of the kind, can be read off the last call.
"""

from collections.abc import Sequence
from random import Random

from byheart.envs.alfworld.games import Game
from byheart.envs.alfworld.habits import Habits
from byheart.envs.alfworld.sight import NOTHING, Sight, by_kind, kind_of
from byheart.envs.attempt import Attempt
from byheart.experience.messages import Call, Step, steps_of

TREATMENTS = {
    "pick_clean_then_place_in_recep": ("clean", "sinkbasin"),
    "pick_heat_then_place_in_recep": ("heat", "microwave"),
    "pick_cool_then_place_in_recep": ("cool", "fridge"),
}
OTHER_KIND = 0.25
"""The chance of a wrong turn where the search begins a kind of receptacle."""
RETURN = 0.12
"""The chance, there, of going back to one that was searched."""
OVERLOOK = 0.3
"""The chance of walking past the item. Few games need a long search, and this shows one."""
FURTHER = 5
"""The steps that it then searches on, before it goes back."""
SLIP = 0.02
"""The chance of a wrong turn at any other step."""
DETOUR = 4
"""The most steps that searching a wrong kind may take."""
FEW = 8
"""The most receptacles left of an unlikely kind, once begun, for it to be finished."""
SURE_AFTER = 20
"""Calls after which it takes no wrong turn."""


def teach(attempt: Attempt, game: Game, habits: Habits, *, erring: bool) -> None:
    """Go on from wherever the attempt stands. `erring` lets it take wrong turns."""
    random = Random(game.id)
    while not attempt.over:
        turn = Turn(game, habits, steps_of(attempt.messages), attempt.legal())
        call, exemplary = turn.best()
        wrong = turn.wrong(call, random) if erring and attempt.calls < SURE_AFTER else None
        attempt.call(wrong or call, exemplary=exemplary and not wrong)


def go(place: str) -> Call:
    return Call("go", {"to": place})


class Turn:
    """One choice, from the steps so far."""

    def __init__(
        self, game: Game, habits: Habits, steps: Sequence[Step], legal: Sequence[Call]
    ) -> None:
        self._game, self._habits, self._legal = game, habits, legal
        self._light = game.type == "look_at_obj_in_light"
        self._two = game.type == "pick_two_obj_and_place"
        self._sight = Sight()
        self._seen: dict[str, tuple[str, ...]] = {}
        """What each receptacle held when it was last seen."""
        self._treated: set[str] = set()
        self._carried_to: set[str] = set()
        self._astray = 0
        """Steps since it first saw the item and left it lying."""
        self._lamp = self._pile = self._source = self._kind = ""
        """Where it lit the lamp, put the first of two and has not been since taking that one,
        and the kind of receptacle that it is searching."""
        for step in steps:
            if step.result and not step.result.startswith((NOTHING, "Error:")):
                self._follow(step.call, Sight.read(step.result))
        self._random = Random(len(steps))
        self._others = [call.arguments["to"] for call in legal if call.name == "go"]
        self._places = by_kind([*self._others, self._sight.place])

    def best(self) -> tuple[Call, bool]:
        """The call, and whether a student could tell that it is the one to make."""
        game, sight = self._game, self._sight
        if self._light and not self._lamp and (use := self._in_sight("use", game.target)):
            return use, True
        if kind_of(sight.held) == game.item:
            if not self._light:
                return self._deliver(), True
            return (go(self._lamp), True) if self._lamp in self._others else self._seek(game.target)
        if sight.held:
            return self._drop(), True
        if take := self._in_sight("take", game.item):
            return take, True
        if sight.items is None:
            return Call("open"), True
        if self._two and self._source in self._others:
            # The student no longer sees whether a second one lay beside the first.
            return go(self._source), True
        return self._seek(game.item)

    def wrong(self, best: Call, random: Random) -> Call | None:
        """Now and then, a mistake of a kind that students make."""
        held, to = self._sight.held, best.arguments.get("to")
        if to and not held and to not in self._seen and kind_of(to) != self._kind:
            kinds = [k for k in self._order(self._game.item) if self._game.effort[k] <= DETOUR]
            chance = OTHER_KIND
            calls = [go(left[0]) for kind in kinds if (left := self._unseen(kind))][:5]
            if self._seen and random.random() < RETURN:
                chance, calls = 1, list(map(go, self._seen))
        elif (
            best.name == "take" and not (self._astray or self._pile) and random.random() < OVERLOOK
        ):
            chance, calls = 1, self._search(self._game.item)[:1]
        elif best.name == "take":
            chance, calls = SLIP, [call for call in self._legal if call.name == "take"]
        elif to and held:
            chance, calls = SLIP, list(map(go, self._places.get(self._game.target, ())))
        else:
            chance, calls = SLIP if to else 0, list(map(go, self._seen))
        calls = [call for call in calls if call != best and call in self._legal]
        return random.choice(calls) if calls and random.random() < chance else None

    def _follow(self, call: Call, sight: Sight) -> None:
        before, self._sight = self._sight, sight
        if call.name == "take":
            self._astray = 0
        elif self._astray or (not before.held and self._wanted(self._game.item, before.items)):
            self._astray += 1
        if sight.items is not None:
            self._seen[sight.place] = sight.items
            self._carried_to.add(sight.place)
        if call.name == "go":
            self._kind = kind_of(sight.place)
            if sight.place == self._source:
                self._source = ""
        elif call.name == "take":
            self._treated, self._carried_to = set(), set()
            if kind_of(sight.held) == self._game.item:
                self._source, self._kind = sight.place, ""
        elif call.name in ("heat", "cool"):
            self._treated = self._treated - {"heat", "cool"} | {call.name}
        elif call.name == "clean":
            self._treated.add("clean")
        elif call.name == "use" and kind_of(call.arguments["item"]) == self._game.target:
            self._lamp = sight.place
        elif call == Call("put") and self._two and kind_of(before.held) == self._game.item:
            self._pile = sight.place if kind_of(sight.place) == self._game.target else self._pile

    def _wanted(self, kind: str, items: Sequence[str] | None) -> list[str]:
        placed = self._seen.get(self._pile, ()) if self._pile else ()
        return [item for item in items or () if kind_of(item) == kind and item not in placed]

    def _in_sight(self, tool: str, kind: str) -> Call | None:
        calls = (Call(tool, {"item": item}) for item in self._wanted(kind, self._sight.items))
        return next((call for call in calls if call in self._legal), None)

    def _deliver(self) -> Call:
        tool, kind = TREATMENTS.get(self._game.type, ("put", self._game.target))
        if tool in self._treated:
            tool, kind = "put", self._game.target
        here = self._sight.place
        place = self._pile or (here if kind_of(here) == kind else self._places.get(kind, [""])[0])
        return self._first_legal([go(place), Call(tool), Call("open")])

    def _drop(self) -> Call:
        """Put a wrong item down: here if the game allows it, or else where such items are kept."""
        kinds = self._habits.order(kind_of(self._sight.held), self._game)
        left = [p for k in kinds for p in self._places.get(k, ()) if p not in self._carried_to]
        way = [Call("open") if place == self._sight.place else go(place) for place in left]
        return self._first_legal([Call("put"), *way])

    def _seek(self, kind: str) -> tuple[Call, bool]:
        search = self._search(kind)
        # A student no longer sees what it passed by. For all that it knows, the search goes on.
        if not (search and 0 < self._astray <= FURTHER):
            for place, items in self._seen.items():
                if place in self._others and self._wanted(kind, items):
                    return go(place), False
        return self._first_legal(search), bool(search)

    def _search(self, kind: str) -> list[Call]:
        begun = [self._kind] if len(self._unseen(self._kind)) <= FEW else []
        return [go(place) for each in (*begun, *self._order(kind)) for place in self._unseen(each)]

    def _order(self, kind: str) -> list[str]:
        order = self._habits.order(kind, self._game)
        if self._light or self._game.type in TREATMENTS:
            return order
        # What lay where it is to be put would not have been asked for.
        return sorted(order, key=lambda each: each == self._game.target)

    def _unseen(self, kind: str) -> list[str]:
        return [place for place in self._places.get(kind, ()) if place not in self._seen]

    def _first_legal(self, calls: Sequence[Call]) -> Call:
        """Where none is, it walks on, as it must where the rules are not those it knows."""
        walk = go(self._random.choice(self._others)) if self._others else self._legal[0]
        return next((call for call in calls if call in self._legal), walk)
