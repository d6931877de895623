"""An evaluation's metrics, and how far each might be off."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from byheart.envs.base import Environment, Outcome

Z = 1.959964
RESAMPLES = 1_000


def metrics_of(env: Environment, outcomes: Sequence[Outcome]) -> dict[str, float]:
    means = {name: float(values.mean()) for name, values in _columns(outcomes).items()}
    return means | _summary(env, outcomes)


def intervals_of(env: Environment, outcomes: Sequence[Outcome]) -> dict[str, tuple[float, float]]:
    """At 95%: Wilson's for a rate, else a bootstrap over episodes, which needs two of them."""
    columns, count, summary = _columns(outcomes), len(outcomes), _summary(env, outcomes)
    rates = {
        name: wilson(float(values.mean()), count)
        for name, values in columns.items()
        if name not in summary and np.isin(values, (0, 1)).all()
    }
    if count < 2:
        return rates
    random, resampled = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        drawn = random.integers(count, size=count)
        means = {name: columns[name][drawn].mean() for name in columns if name not in rates}
        resampled.append(means | (summary and _summary(env, [outcomes[at] for at in drawn])))
    return {
        name: rates.get(name) or _middle([found[name] for found in resampled if name in found])
        for name in (*columns, *summary)
    }


def wilson(rate: float, count: int) -> tuple[float, float]:
    centre, scale = rate + Z**2 / (2 * count), 1 + Z**2 / count
    half = Z * sqrt(rate * (1 - rate) / count + Z**2 / (4 * count**2))
    return round((centre - half) / scale, 12) + 0.0, round((centre + half) / scale, 12)


def _middle(values: list[float]) -> tuple[float, float]:
    low, high = np.quantile(values, (0.025, 0.975))
    return float(low), float(high)


def _columns(outcomes: Sequence[Outcome]) -> dict[str, np.ndarray]:
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.metrics)
    scores = np.array([outcome.score for outcome in outcomes])
    own = {name: np.array([o.metrics.get(name, 0) for o in outcomes], float) for name in names}
    return {"success": scores == 1, "score": scores} | own


def _summary(env: Environment, outcomes: Sequence[Outcome]) -> dict[str, float]:
    summarise = getattr(env, "summarise", None)
    return summarise(outcomes) if summarise else {}
