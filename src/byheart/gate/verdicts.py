"""The record that the gate keeps of each draft."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from byheart.experience.episode import Usage
from byheart.gate.rules import Decision, decide
from byheart.gate.versions import Item


@dataclass(frozen=True, slots=True)
class Pair:
    """How one probe went, before and after."""

    task: str
    """The probe's key."""
    label: str
    """An environment's task, or the id of a stored episode. It never holds a scope's text."""
    before: float
    after: float
    cost_before: Usage = Usage()
    cost_after: Usage = Usage()
    against: str = "live"
    """What the draft was compared with: `live` or `best`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    id: int
    created: float
    form: str
    summary: str
    arms: str
    """What was compared, in words."""
    base: int
    """The version that was live."""
    changes: dict[str, Item | None]
    """By id. None drops an item."""
    outcome: str
    """`approved`, `refused` or `waiting`."""
    reason: str
    by_hand: bool
    version: int | None
    """The version that it became."""
    pairs: tuple[Pair, ...]

    @property
    def evidence(self) -> dict[str, float]:
        """Means for each probe of the comparison with the live version."""
        pairs = [pair for pair in self.pairs if pair.against == "live"]
        if not pairs:
            return {"probes": 0}
        return {
            "probes": len(pairs),
            "wins": sum(p.after > p.before for p in pairs),
            "losses": sum(p.after < p.before for p in pairs),
            "before": fmean(p.before for p in pairs),
            "after": fmean(p.after for p in pairs),
            "calls_before": fmean(p.cost_before.model_calls for p in pairs),
            "calls_after": fmean(p.cost_after.model_calls for p in pairs),
            "tokens_before": fmean(p.cost_before.tokens for p in pairs),
            "tokens_after": fmean(p.cost_after.tokens for p in pairs),
        }


def decide_on(
    pairs: Iterable[Pair], margin: float, *, saving: float = 0.1, **options: Any
) -> Decision:
    """`decide`, with the margin only for as long as the draft is cheaper by the share `saving`."""
    before = after = Usage()

    def scores() -> Iterator[tuple[float, float]]:
        nonlocal before, after
        for pair in pairs:
            before, after = before + pair.cost_before, after + pair.cost_after
            yield pair.before, pair.after

    return decide(
        scores(), margin, cheaper=lambda: _is_cheaper(before, after, 1 - saving), **options
    )


def _is_cheaper(before: Usage, after: Usage, share: float) -> bool:
    """Whether the draft took under a `share` of the tokens, or of the calls and no more tokens."""
    fewer_calls = after.model_calls < share * before.model_calls and after.tokens <= before.tokens
    return after.tokens < share * before.tokens or fewer_calls
