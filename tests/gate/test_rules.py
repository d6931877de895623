from itertools import count, repeat
from random import Random

import pytest

import byheart
from byheart.experience.episode import Usage
from byheart.gate import decide
from byheart.gate.probes import level_after
from byheart.gate.verdicts import Pair, decide_on

RUNS = 1000


def approval_rate(before, after, **options):
    random = Random(0)
    pairs = ((random.random() < before, random.random() < after) for _ in count())
    return sum(decide(pairs, **options).approved for _ in range(RUNS)) / RUNS


def test_a_draft_10_points_worse_is_seldom_approved():
    assert approval_rate(0.8, 0.7) <= 0.02


def test_a_draft_20_points_better_is_nearly_always_approved():
    assert approval_rate(0.6, 0.8) >= 0.95


def test_a_draft_at_the_bar_passes_no_more_often_than_the_level():
    assert approval_rate(0.5, 0.45) <= 0.05
    assert approval_rate(0.5, 0.5, margin=0) <= 0.05


@pytest.mark.parametrize("rule", ["sequential", "point", "wins"])
def test_no_rule_passes_over_the_gain_that_was_asked_for(rule):
    def approved(before):
        return byheart.gate.decide([(before, 1)] * 200, -0.3, rule=rule).approved

    assert approved(0.5) and not approved(0.9)


def test_a_negative_margin_asks_for_that_gain():
    assert approval_rate(0.5, 0.7, margin=-0.2) <= 0.05
    assert approval_rate(0.3, 0.8, margin=-0.2) >= 0.95
    assert not decide(repeat((0.5, 0.6)), -0.2, cheaper=lambda: False).approved


def test_the_point_rule_wants_a_score_above_the_floor():
    assert not decide([(0, 0)] * 5, rule="point").approved
    assert not decide([(0, 0.5)] * 5, rule="point", floor=0.5).approved


def test_the_point_rule_on_five_probes_lets_a_worse_draft_through():
    assert approval_rate(0.8, 0.7, rule="point", max_probes=5) > 0.4


def test_pairs_are_read_only_until_the_answer_is_known():
    pairs = iter([(0, 1)] * 100)
    decision = byheart.gate.decide(pairs, margin=0.05)
    assert decision.approved
    assert decision.probes == 100 - len(list(pairs)) < 10


def test_too_little_evidence_is_a_verdict_that_says_what_is_missing():
    assert decide([]).outcome == "waiting"
    assert "more probes" in decide([(0, 1)] * 3).reason


def test_a_draft_must_reach_its_floor():
    assert decide(repeat((0, 0.3)), floor=0.5).reason == "below the floor of 0.5"


@pytest.mark.parametrize(("tokens", "approved"), [(50, True), (100, False)])
def test_only_a_cheaper_draft_may_tie(tokens, approved):
    tie = Pair("", "", 1, 1, Usage(1, 100), Usage(1, tokens))
    decision = decide_on(repeat(tie), 0.05)
    assert decision.approved == decision.by_margin == approved


def test_reused_probes_cannot_be_worn_out():
    assert sum(level_after(uses, 0.05) for uses in range(10_000)) < 0.0825


@pytest.mark.parametrize("pair", [(0, 2), (float("nan"), 1), ("a", "b"), (1,), None])
def test_a_bad_pair_is_named(pair):
    with pytest.raises(byheart.ByheartError, match="Pair 2"):
        decide([(0, 1), pair])
