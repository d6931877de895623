from random import Random
from statistics import fmean, median

import pytest

from byheart import Outcome
from byheart.agent.intervals import intervals_of, metrics_of, paired_intervals, wilson


class Summarised:
    def summarise(self, outcomes):
        return {"median": median(outcome.score for outcome in outcomes)}


def test_intervals_are_as_wide_as_theory_says():
    random = Random(0)
    outcomes = [Outcome(random.random(), metrics={"won": n < 81}) for n in range(263)]
    metrics, intervals = metrics_of(Summarised(), outcomes), intervals_of(Summarised(), outcomes)
    assert all(intervals[name][0] <= value <= intervals[name][1] for name, value in metrics.items())
    assert [round(end, 4) for end in intervals["won"]] == [0.2553, 0.3662]
    low, high = intervals["score"]
    assert 0.85 < (high - low) / (2 * 1.96 * (1 / 12 / 263) ** 0.5) < 1.15


def test_one_episode_gives_an_interval_only_for_rates():
    assert list(intervals_of(Summarised(), [Outcome(0.5)])) == ["success"]


class ByKind:
    def summarise(self, outcomes):
        kinds = {kind: [o.score for o in outcomes if kind in o.metrics] for kind in "ab"}
        return {kind: fmean(scores) for kind, scores in kinds.items() if scores}


def test_a_kind_that_was_always_won_has_wilsons_interval_on_its_own_count():
    outcomes = [Outcome(1.0, metrics={"a": 1})] * 10 + [Outcome(0.0, metrics={"b": 0})] * 30
    intervals = intervals_of(ByKind(), outcomes)
    assert (intervals["a"], intervals["b"]) == (wilson(1, 10), wilson(0, 30))


def test_a_gain_is_resampled_task_by_task():
    random = Random(0)
    before = [Outcome(random.random() / 2) for _ in range(50)]
    after = [Outcome(outcome.score + 0.1) for outcome in before]
    intervals = paired_intervals(Summarised(), after, before)
    assert [*intervals["score"], *intervals["median"]] == pytest.approx([0.1] * 4)
