from random import Random
from statistics import median

from byheart import Outcome
from byheart.agent.intervals import intervals_of, metrics_of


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
