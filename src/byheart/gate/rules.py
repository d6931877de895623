"""Decision rules: from paired scores to approved, refused or waiting."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil, log
from typing import Literal

from byheart.errors import BadInput

Outcome = Literal["approved", "refused", "waiting"]
RULES = ("sequential", "point", "wins")

MARGIN = 0.05
LEVEL = 0.05
MAX_PROBES = 200

STAKES = (0.1, 0.25, 0.5, 0.7, 0.85, 1.0)
"""Shares of wealth. Small ones win on noisy scores and large ones on steady scores."""
INDIFFERENCE = 0.05
"""A test stops early once the draft is shown to clear its bar by less than this."""
REPLAY_TASKS = 3


@dataclass(frozen=True, slots=True)
class Decision:
    outcome: Outcome
    reason: str
    probes: int
    before: float
    after: float

    @property
    def approved(self) -> bool:
        return self.outcome == "approved"

    @property
    def by_margin(self) -> bool:
        """Whether it was approved without being shown to be better."""
        return self.approved and self.reason != "better"


class _Bet:
    """Bets that values in -1..1 have a mean above `bar`.

    If they do not, wealth ever reaches 1/level with a probability of at most `level` (Ville's
    inequality), so it may be looked at after every value.
    """

    def __init__(self, bar: float) -> None:
        self._bar = bar
        self._purses = [1 / len(STAKES)] * len(STAKES)
        self.wealth = 1.0

    def see(self, value: float) -> None:
        odds = (value - self._bar) / (1 + self._bar)
        self._purses = [p * (1 + s * odds) for p, s in zip(self._purses, STAKES, strict=True)]
        self.wealth = sum(self._purses)


def decide(
    pairs: Iterable[tuple[float, float]],
    margin: float = MARGIN,
    *,
    level: float = LEVEL,
    max_probes: int = MAX_PROBES,
    floor: float = 0.0,
    rule: str = "sequential",
    cheaper: Callable[[], bool] = lambda: True,
) -> Decision:
    """Decide on a draft from (score before, score after), one pair for each task.

    Pairs are read only until the answer is known. The draft may be up to `margin` worse while
    `cheaper()` holds, and must otherwise be better. A negative margin asks for that gain in any
    case. Its mean score must reach `floor`.
    """
    if not (-0.5 <= margin < 1 and 0 < level < 1 and max_probes > 0):
        raise BadInput("margin must be in [-0.5, 1), level in (0, 1), and max_probes above 0")
    if rule not in RULES:
        raise BadInput(f"There is no rule {rule!r}. Use one of: {', '.join(RULES)}.")
    strict = min(margin, 0.0)
    # By the margin allowed: that the draft clears its bar, and that it falls short.
    bets = {m: (_Bet(-m), _Bet(m - INDIFFERENCE)) for m in (strict, margin)}
    below_floor = _Bet(0.0)
    count, before, after, net_wins, allowed = 0, 0.0, 0.0, 0, margin

    def decision(outcome: Outcome, reason: str) -> Decision:
        return Decision(outcome, reason, count, before / (count or 1), after / (count or 1))

    for old, new in _checked(islice(pairs, max_probes)):
        count, before, after = count + 1, before + old, after + new
        net_wins += (new > old) - (new < old)
        allowed = margin if cheaper() else strict
        if rule != "sequential":
            continue
        for clears, falls_short in bets.values():
            clears.see(new - old)
            falls_short.see(old - new)
        below_floor.see(floor - new)
        if after / count >= floor:
            if bets[strict][0].wealth >= 1 / level:
                return decision("approved", "better")
            if bets[allowed][0].wealth >= 1 / level:
                return decision("approved", f"not worse by more than {margin:g}")
        if below_floor.wealth >= 1 / level:
            return decision("refused", f"below the floor of {floor:g}")
        if bets[allowed][1].wealth >= 1 / level:
            return decision("refused", "worse" if after < before else "too small a gain")

    if not count:
        return decision("waiting", "there are no probes yet")
    gain = (after - before) / count
    if rule == "sequential" and count < max_probes:
        more = _still_needed(bets[allowed][0].wealth * level, gain + allowed)
        return decision("waiting", f"too little evidence: it needs {more}")
    if after / count < floor:
        return decision("refused", f"below the floor of {floor:g}")
    if rule == "point" and after / count == floor:
        return decision("refused", f"not above the floor of {floor:g}")
    if rule != "sequential":
        asked = not strict or gain >= -strict
        passed = net_wins > 0 and asked if rule == "wins" else gain >= -allowed
        return decision("approved" if passed else "refused", f"by the {rule} rule")
    # A test that was cut short of the usual number of probes has not shown this much.
    if gain + allowed <= 0 and count >= MAX_PROBES:
        return decision(
            "refused", "worse" if gain < 0 else "too small a gain" if gain else "no better"
        )
    return decision("waiting", f"too little evidence: it needs more than {count} probes")


def decide_by_replay(calls: Sequence[tuple[int, int]], mismatches: Sequence[str]) -> Decision:
    """The exact check of skills that only read, from each task's model calls before and after."""
    saving = sum(after < before for before, after in calls)
    outcome: Outcome = "approved"
    reason = f"no mismatch, and fewer model calls on {saving} of {len(calls)} tasks"
    if mismatches:
        outcome, reason = "refused", f"replay differs from the log {len(mismatches)} times"
    elif saving < REPLAY_TASKS:
        outcome = "waiting"
        reason = f"it needs a saving on {REPLAY_TASKS} held-out tasks, and has {saving}"
    return Decision(outcome, reason, len(calls), 1.0, float(not mismatches))


def _still_needed(share_of_goal: float, lead: float) -> str:
    if lead <= 0 or not 0 < share_of_goal < 1:
        return "more probes, and better scores on them"
    return f"at least {ceil(-log(share_of_goal) / log(1 + lead))} more probes like these"


def _checked(pairs: Iterable[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    for number, pair in enumerate(pairs, 1):
        try:
            old, new = pair
            valid = 0 <= old <= 1 and 0 <= new <= 1
        except TypeError, ValueError:
            valid = False
        if not valid:
            raise BadInput(f"Pair {number} must be two scores from 0 to 1, not {pair!r}.")
        yield float(old), float(new)
