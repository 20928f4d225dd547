"""Rates, their intervals and their differences."""

from math import comb

import pytest

from inspector.experiments.rates import Rate, chance_of_gap, chance_of_lead, differ


@pytest.mark.parametrize(
    ("rate", "interval"),
    [(Rate(1, 10), (0.018, 0.404)), (Rate(0, 10), (0, 0.278)), (Rate(5, 5), (0.566, 1)), (Rate(), (0, 1))],
)
def test_interval(rate, interval):
    assert rate.interval == pytest.approx(interval, abs=0.001)


def test_chance_is_exact():
    assert chance_of_lead(Rate(9, 10), Rate(1, 10)) == pytest.approx(101 / 184_756)
    assert chance_of_gap(Rate(0, 4), Rate(4, 4)) == pytest.approx(2 / 70)
    assert chance_of_gap(Rate(), Rate(4, 4)) == 1


def test_more_comparisons_need_more_evidence():
    assert differ(Rate(4, 4), Rate(0, 4))
    assert not differ(Rate(4, 4), Rate(0, 4), comparisons=3)


def test_undecided_samples_may_have_gone_either_way():
    rate = Rate.of([False] * 4 + [None] * 6)
    assert rate == Rate(0, 4, 6)
    assert rate.interval == (0, Rate(6, 10).interval[1])
    assert not differ(Rate(10, 10), rate)


@pytest.mark.parametrize("true_rate", [0.1, 0.5, 0.8])
@pytest.mark.parametrize("samples", [5, 20])
def test_equal_rates_are_rarely_told_apart(true_rate, samples):
    odds = [comb(samples, hits) * true_rate**hits * (1 - true_rate) ** (samples - hits) for hits in range(samples + 1)]
    pairs = [(one, other) for one in range(samples + 1) for other in range(samples + 1)]
    told_apart = [(one, other) for one, other in pairs if differ(Rate(one, samples), Rate(other, samples))]
    assert 0 < sum(odds[one] * odds[other] for one, other in told_apart) <= 0.05
