"""A game in play. Fast Downward says what may be done, what it changes, and whether it is won."""

import threading
import weakref
from typing import Any

import fast_downward

from byheart.envs.alfworld.games import ANY_REQUEST, Game
from byheart.envs.alfworld.grounding import grounded
from byheart.envs.alfworld.narrator import Narrator
from byheart.envs.alfworld.sight import NOTHING
from byheart.errors import BadInput

LIBRARIES = 16
"""The most copies of the planner. Each holds one game, maps 34 MB and cannot be unloaded."""

_LOCK = threading.Lock()
"""The copies are shared, and neither the translator nor TextWorld's parsers are reentrant."""
_holders: dict[Any, weakref.ref[Engine]] = {}
"""By copy, the game in it. The one that has waited longest is first."""


class Engine:
    """`text`, `commands` and `won` are TextWorld's `feedback`, `admissible_commands` and `won`."""

    def __init__(self, game: Game) -> None:
        domain, grammar, problem = game.texts()
        self._library: Any = None
        self._applied: list[int] = []
        with _LOCK:
            try:
                grounding = grounded(domain, problem)
                self._narrator = Narrator(grammar, grounding)
            except (Exception, SystemExit) as error:  # The parsers raise a dozen kinds, and exit.
                raise BadInput(f"The game {game.id} cannot be loaded: {error}") from error
            self._sas = grounding.sas.encode()
            self.text = self._narrator.intro().replace(ANY_REQUEST, game.request)
            self._survey(self._planner())

    @property
    def commands(self) -> list[str]:
        return sorted(self._operators)

    def step(self, command: str) -> None:
        if (operator := self._operators.get(command)) is None:
            self.text = NOTHING
            return
        with _LOCK:
            planner = self._planner()
            effects = (fast_downward.Atom * operator.nb_effect_atoms)()
            planner.apply_operator(operator.id, effects)
            self._applied.append(operator.id)
            for effect in effects:
                self._narrator.change(effect.name)
            self.text = self._narrator.feedback(operator.name)
            self._survey(planner)

    def _survey(self, planner: Any) -> None:
        operators = (fast_downward.Operator * planner.get_applicable_operators_count())()
        planner.get_applicable_operators(operators)
        self._operators: dict[str, Any] = {}
        for operator in operators:
            self._operators.setdefault(self._narrator.command(operator.name), operator)
        self.won: bool = planner.check_goal()

    def _planner(self) -> Any:
        """A copy with this game in it. A game that has lost its copy is replayed in another."""
        if self._library is None or _holders[self._library]() is not self:
            self._library = _vacant()
            self._library.load_sas(self._sas)
            for number in self._applied:
                self._library.apply_operator(number, None)
        _holders.pop(self._library, None)
        _holders[self._library] = weakref.ref(self)
        return self._library


def _vacant() -> Any:
    for library, holder in _holders.items():
        if (engine := holder()) is None or engine.won:
            return library
    return fast_downward.load_lib() if len(_holders) < LIBRARIES else next(iter(_holders))
