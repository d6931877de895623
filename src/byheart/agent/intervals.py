"""An evaluation's metrics, and how far each might be off."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import sqrt

import numpy as np

from byheart.envs.base import Environment, Outcome

Z = 1.959964
RESAMPLES = 1_000

Interval = tuple[float, float]


def metrics_of(env: Environment, outcomes: Sequence[Outcome]) -> dict[str, float]:
    means = {name: float(values.mean()) for name, values in _columns(outcomes).items()}
    return means | _summary(env, outcomes)


def intervals_of(env: Environment, outcomes: Sequence[Outcome]) -> dict[str, Interval]:
    """At 95%: Wilson's for a rate, else a bootstrap over episodes, which needs two of them."""
    summary = _summary(env, outcomes)
    rates = {
        name: wilson(float(values.mean()), len(outcomes))
        for name, values in _columns(outcomes).items()
        if name not in summary and np.isin(values, (0, 1)).all()
    }
    # A bootstrap would be sure of a kind of task that was always won, or never.
    for name, value in summary.items():
        own = [outcome.metrics[name] for outcome in outcomes if name in outcome.metrics]
        if value in (0, 1) and set(own) == {value}:
            rates[name] = wilson(value, len(own))
    return _middles(_resampled(env, outcomes)) | rates if len(outcomes) > 1 else rates


def paired_intervals(
    env: Environment, outcomes: Sequence[Outcome], before: Sequence[Outcome]
) -> dict[str, Interval]:
    """Of each metric's gain over `before`, which holds the same tasks in the same order."""
    pairs = zip(_resampled(env, outcomes), _resampled(env, before), strict=True)
    return _middles({name: new[name] - old.get(name, 0) for name in new} for new, old in pairs)


def wilson(rate: float, count: int) -> Interval:
    centre, scale = rate + Z**2 / (2 * count), 1 + Z**2 / count
    half = Z * sqrt(rate * (1 - rate) / count + Z**2 / (4 * count**2))
    return round((centre - half) / scale, 12) + 0.0, round((centre + half) / scale, 12)


def _resampled(env: Environment, outcomes: Sequence[Outcome]) -> Iterator[dict[str, float]]:
    """The metrics of each resample. As many outcomes are always drawn in the same way."""
    columns, count, summary = _columns(outcomes), len(outcomes), _summary(env, outcomes)
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        drawn = random.integers(count, size=count)
        means = {name: columns[name][drawn].mean() for name in columns if name not in summary}
        yield means | (summary and _summary(env, [outcomes[at] for at in drawn]))


def _middles(resampled: Iterable[dict[str, float]]) -> dict[str, Interval]:
    values = defaultdict(list)
    for metrics in resampled:
        for name, value in metrics.items():
            values[name].append(value)
    return {name: tuple(np.quantile(all, (0.025, 0.975)).tolist()) for name, all in values.items()}


def _columns(outcomes: Sequence[Outcome]) -> dict[str, np.ndarray]:
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.metrics)
    scores = np.array([outcome.score for outcome in outcomes])
    own = {name: np.array([o.metrics.get(name, 0) for o in outcomes], float) for name in names}
    return {"success": scores == 1, "score": scores} | own


def _summary(env: Environment, outcomes: Sequence[Outcome]) -> dict[str, float]:
    summarise = getattr(env, "summarise", None)
    return summarise(outcomes) if summarise else {}
