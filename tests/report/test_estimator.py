"""The estimator's error rate and power on seeded noise, and its arithmetic."""

import itertools
import math

import numpy as np
import pytest

from stealbench_report.analysis.contrast import Contrast, Outcome
from stealbench_report.analysis.estimator import Estimate, average, fit, log_ratio

NOISES = {
    "normal": lambda random, shape: random.normal(0, 0.04, shape),
    "heavy tails": lambda random, shape: random.standard_t(2, shape) * 0.03,
    "bursts": lambda random, shape: random.normal(0, 0.03, shape) + (
        random.random(shape) < 0.1) * random.exponential(0.5, shape),
}


def fits(noise, studies, arms, blocks, effect=0.0):
    """The arms of a block share noise that is five times their own."""
    random = np.random.default_rng(blocks)
    logs = NOISES[noise](random, (studies, arms, blocks))
    logs += random.normal(0, 0.2, (studies, 1, blocks))
    logs[:, 0] += effect
    return [fit(table) for table in np.exp(logs)]


def misses(estimate):
    low, high = estimate.interval(0.05)
    return not low <= 0 <= high


def outcome(estimate):
    return Contrast((0,), ("a", "b"), "m", estimate, 0.05, math.log(1.03)).outcome


def test_intervals_on_normal_noise_miss_in_at_most_one_of_twenty():
    """Trimming errs most where it takes exactly a fifth. With two arms, a ratio is the average of
    the blocks' ratios, which is quicker to simulate than the whole fit."""
    random = np.random.default_rng(1)
    assert np.mean([misses(average(sample).estimate) for blocks in (5, 10, 15, 20)
                    for sample in random.normal(0, 1, (2500, blocks))]) <= 0.05


@pytest.mark.parametrize("noise", NOISES)
def test_equal_arms_of_a_larger_comparison_differ_in_at_most_one_of_twenty(noise):
    assert np.mean([misses(first.minus(second)) for blocks in (5, 8, 12, 20)
                    for arms in fits(noise, 60, 4, blocks)
                    for first, second in itertools.combinations(arms, 2)]) <= 0.05


@pytest.mark.parametrize("noise", NOISES)
def test_five_percent_is_found_under_noise_that_a_block_shares(noise):
    assert np.mean([outcome(first.minus(second)) is Outcome.ABOVE
                    for first, second in fits(noise, 100, 2, 34, math.log(1.05))]) >= 0.9


def test_with_two_arms_the_ratio_is_the_trimmed_mean_of_the_blocks_ratios():
    table = np.exp(np.random.default_rng(2).normal(0, 1, (2, 11)))
    found, paired = log_ratio(*table), average(np.log(table[0] / table[1])).estimate
    assert (found.mean, found.error) == pytest.approx((paired.mean, paired.error))


def test_a_value_stays_among_its_own_trials_whatever_the_other_arms_do():
    random = np.random.default_rng(3)
    for _ in range(50):
        table = np.exp(random.normal(0, [[0], [0.01], [3]], (3, 12)))
        table[random.random(table.shape) < 0.3] = np.nan
        for trials, fitted in zip(np.log(table), fit(table)):
            assert np.nanmin(trials) - 1e-9 <= fitted.mean <= np.nanmax(trials) + 1e-9


def test_drift_that_only_one_arm_met_is_no_difference():
    drift = np.array([1.01, 0.99, 1.02, 0.98, 2.01, 1.99, 2.02, 0.51, 2.03, 1.98])
    assert outcome(log_ratio(np.where(np.arange(10) < 4, drift, np.nan), drift)) is Outcome.OPEN


def test_the_average_by_hand():
    # Winsorized: 1 1 2 4 4, whose squared deviations sum to 9.2.
    found = average(np.array([100.0, 1, 2, np.nan, 4, -50])).estimate
    assert (found.mean, found.error, found.df, found.blocks) == pytest.approx(
        (7 / 3, 1.2 * math.sqrt(9.2 / 6), 2, 5))


@pytest.mark.parametrize("first, second, expected", [
    (3.0, 2.0, Outcome.OPEN), (256.0, 2.0, Outcome.ABOVE), (0.0, 0.0, Outcome.TIED),
    (3.0, 3.0, Outcome.TIED), (1.5, 1.25, Outcome.ABOVE)])
def test_small_counts_can_agree_by_chance(first, second, expected):
    assert outcome(log_ratio(np.full(3, first), np.full(3, second))) is expected


def test_a_settled_difference_within_the_margin_is_a_tie():
    assert outcome(Estimate(0.01, 0.001, 9, 12)) is Outcome.TIED
