"""The estimator and the error rate of the sequential design, on seeded noise."""

import math

import numpy as np
import pytest
from scipy import stats

from stealbench_report.analysis import significance
from stealbench_report.analysis.estimator import Estimate, log_ratio, own_value, trimmed_mean
from stealbench_report.analysis.significance import Outcome, shared_level

LOOKS = [4, 7, 12, 20, 34, 58, 100, 170]
RATE = 0.05
MARGIN = math.log(1.03)
NOISES = {
    "normal": lambda random, shape: random.normal(0, 0.04, shape),
    "heavy tails": lambda random, shape: random.standard_t(2, shape) * 0.03,
    "bursts": lambda random, shape: random.normal(0, 0.03, shape) + (
        random.random(shape) < 0.1) * random.exponential(0.5, shape),
}


def a_test(estimate, threshold=0.0, margin=MARGIN, looks=1):
    return significance.Test(estimate, threshold, margin, looks)


def study(random, noise, effects, looks=LOOKS, margin=MARGIN, divisor=None):
    """Runs each cell until a look settles it, then gives the report's outcomes."""
    shape = (len(effects), 2, looks[-1])
    logs = NOISES[noise](random, shape) + random.normal(0, 0.2, (shape[0], 1, shape[2]))
    logs[:, 0] += np.array(effects)[:, None]
    trials, tests, running = np.exp(logs), {}, range(len(effects))
    for blocks in looks:
        for cell in running:
            tests[cell] = a_test(log_ratio(*trials[cell, :, :blocks]),
                                 margin=margin, looks=divisor or len(looks))
        level = shared_level([test.p_value() for test in tests.values()], RATE)
        running = [cell for cell in tests if tests[cell].outcome(level) is Outcome.OPEN]
        if not running:
            break
    return [test.outcome(level) for test in tests.values()]


def is_wrong(outcome, effect):
    return {Outcome.ABOVE: effect <= 0, Outcome.BELOW: effect >= 0,
            Outcome.TIED: abs(effect) >= MARGIN, Outcome.OPEN: False}[outcome]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("margin", [0, MARGIN])
def test_equal_arms_differ_in_at_most_one_study_of_twenty(noise, margin):
    random = np.random.default_rng(1)
    assert np.mean([is_wrong(*study(random, noise, [0], margin=margin), 0)
                    for _ in range(500)]) <= RATE


def test_looking_without_the_correction_would_err_far_more():
    random = np.random.default_rng(1)
    assert np.mean([is_wrong(*study(random, "normal", [0], margin=0, divisor=1), 0)
                    for _ in range(200)]) > 3 * RATE


@pytest.mark.parametrize("noise", NOISES)
def test_few_findings_of_a_study_are_false_and_nearly_all_tests_settle(noise):
    random = np.random.default_rng(2)
    effects = [0] * 12 + [1.001 * MARGIN] * 6 + [0.05, -0.05, 0.2, -0.2, 1, -1] * 2
    false, settled = [], []
    for _ in range(20):
        outcomes = study(random, noise, effects)
        found = sum(outcome is not Outcome.OPEN for outcome in outcomes)
        false.append(sum(map(is_wrong, outcomes, effects)) / found)
        settled.append(found / len(effects))
    assert np.mean(false) <= RATE and np.mean(settled) >= 0.95


@pytest.mark.parametrize("noise", NOISES)
def test_five_percent_is_found_nine_times_in_ten(noise):
    random = np.random.default_rng(3)
    assert np.mean([study(random, noise, [math.log(1.05)]) == [Outcome.ABOVE]
                    for _ in range(100)]) >= 0.9


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("reps", [4, 9, 20])
def test_a_fixed_number_of_blocks_errs_at_nearly_its_level(noise, reps):
    random, count = np.random.default_rng(4), 2000
    wrong = np.mean([is_wrong(*study(random, noise, [0], [reps], 0), 0) for _ in range(count)])
    # The trimmed t is approximate: on 5 to 20 normal blocks its true rate is 5.3% to 6.3%.
    assert wrong <= 0.063 + 2 * math.sqrt(RATE * (1 - RATE) / count)


def test_the_estimate_by_hand():
    # Winsorized: 1 1 2 4 4, whose squared deviations sum to 9.2.
    found = trimmed_mean(np.array([100.0, 1, 2, np.nan, 4, -50]))
    assert (found.mean, found.error, found.df, found.blocks) == pytest.approx(
        (7 / 3, math.sqrt(9.2 / 6), 2, 5))


def test_arms_are_paired_on_shared_blocks():
    found = log_ratio(np.array([4.5, 9.0, 13.5, np.nan]), np.array([1.0, 2.0, 3.0, 99.5]))
    assert (math.exp(found.mean), found.blocks) == (pytest.approx(4.5), 3)


def test_small_counts_that_agree_by_chance_differ_in_nothing_but_equal_ones_tie():
    def outcome(first, second):
        return a_test(log_ratio(np.full(4, first), np.full(4, second)),
                      looks=8).outcome(RATE)
    assert [outcome(3.0, 2.0), outcome(256.0, 2.0), outcome(0.0, 0.0), outcome(1.5, 1.25)] == [
        Outcome.OPEN, Outcome.ABOVE, Outcome.TIED, Outcome.ABOVE]


def test_one_unserved_request_is_not_trimmed_away():
    estimate, logarithmic = own_value(np.array([0.0] * 9 + [5]))
    assert (estimate.mean, logarithmic) == (0.5, False)


def test_a_test_is_settled_exactly_when_the_procedure_rejects_it():
    random = np.random.default_rng(5)
    tests = [a_test(Estimate(random.normal(0, 0.04), random.uniform(0.002, 0.03), 6, 9), looks=8)
             for _ in range(300)]
    p_values = np.array([test.p_value() for test in tests])
    adjusted = p_values * len(tests) / stats.rankdata(p_values, "max")
    rejected = p_values <= p_values[adjusted <= RATE].max()
    level = shared_level(p_values, RATE)
    assert [test.outcome(level) is not Outcome.OPEN for test in tests] == list(rejected)
    assert {test.outcome(level) for test in tests} == set(Outcome)


def test_a_settled_difference_within_the_margin_is_a_tie():
    assert a_test(Estimate(0.01, 0.001, 9, 12)).outcome(RATE) is Outcome.TIED


def test_the_blocks_that_are_asked_for_would_settle_it():
    test = a_test(Estimate(0.05, 0.04, 6, 9))
    blocks = 9 + test.blocks_to_settle(RATE)
    later = Estimate(0.05, 0.04 * math.sqrt(9 / blocks), blocks - 2 * (blocks // 5) - 1, blocks)
    assert test.outcome(RATE) is Outcome.OPEN and blocks < 35
    assert a_test(later).outcome(RATE) is Outcome.ABOVE
