"""The promises of docs/report.md, on seeded noise with drift and heavy tails."""

import math

import numpy as np
import pytest

from stealbench_report.analysis.stats import (ALPHA, Estimate, Sample, step_down_level,
                                              trimmed_mean_of)


def contrasts(random, cells, arms, reps, effect=1.0, noise=0.025, bursts=0.0, uneven=False):
    """Each rival against the baseline; the first rival has the effect."""
    logs = random.standard_t(3, (cells, arms + 1, reps)) * noise
    logs *= random.lognormal(0, 0.3, (cells, 1, 1))
    if uneven:  # Light tails and no typical variance: the worst case for trimming and moderation.
        scales = random.lognormal(0, 0.8, (cells, arms + 1, 1))
        scales[:, -1] = scales[:, 0]
        logs = random.normal(0, noise, logs.shape) * scales * random.lognormal(0, 1, (cells, 1, 1))
    logs += random.normal(0, 0.15, (cells, 1, reps)).cumsum(axis=2)
    if bursts:
        logs += (random.random(logs.shape) < bursts) * random.exponential(0.4, logs.shape)
    logs[:, 1] += math.log(effect)
    sample = Sample(np.exp(logs), 0)
    return [sample.contrast(cell, arm, 0) for cell in range(cells) for arm in range(1, arms)]


@pytest.mark.parametrize("shapes, reports, bursts", [
    ([(1, 2, 5)], 1500, 0), ([(3, 2, 3)], 500, 0), ([(2, 3, 7)], 500, 0), ([(2, 3, 7)], 500, 0.15),
    ([(4, 4, 5), (1, 2, 7), (6, 3, 7)] * 2, 250, 0)])
def test_identical_arms_are_rarely_called_different(shapes, reports, bursts):
    random = np.random.default_rng(1)
    alarms = 0
    for _ in range(reports):
        found = [e for shape in shapes for e in contrasts(random, *shape, bursts=bursts)]
        level = step_down_level((estimate, 0) for estimate in found)
        alarms += any(estimate.sign(level) for estimate in found)
    assert alarms / reports <= ALPHA


@pytest.mark.parametrize("reps, power", [(5, 0.7), (7, 0.85)])
def test_a_fifth_is_found_among_300_tests(reps, power):
    random = np.random.default_rng(2)
    real = [e for _ in range(25) for e in contrasts(random, 6, 2, reps, effect=1.2)]
    none = [e for _ in range(25) for e in contrasts(random, 6, 2, reps)]
    level = step_down_level((estimate, 0) for estimate in real + none)
    assert np.mean([estimate.sign(level) == 1 for estimate in real]) >= power


@pytest.mark.parametrize("reps, power", [(7, 0.55), (15, 0.9)])
def test_a_fifth_is_found_among_300_tests_despite_bursts(reps, power):
    random = np.random.default_rng(2)
    real = [e for _ in range(25) for e in contrasts(random, 6, 2, reps, 1.2, bursts=0.05)]
    none = [e for _ in range(25) for e in contrasts(random, 6, 2, reps, bursts=0.05)]
    level = step_down_level((estimate, 0) for estimate in real + none)
    assert np.mean([estimate.sign(level) == 1 for estimate in real]) >= power
    assert not any(estimate.sign(level) for estimate in none)


@pytest.mark.parametrize("reps", [7, 10, 15])
def test_the_trimmed_test_keeps_a_small_level(reps):
    blocks, level = np.random.default_rng(6).normal(size=(12000, reps)), 0.01
    assert np.mean([trimmed_mean_of(each).p_value(0) <= level for each in blocks]) <= level


@pytest.mark.parametrize("reps", [3, 5, 7])
def test_small_counts_that_agree_by_chance_are_no_finding(reps):
    random = np.random.default_rng(7)
    found = [Sample(random.integers(2, 4, (1, 3, reps)).astype(float), 0).contrast(0, 1, 0)
             for _ in range(1500)]
    level = step_down_level((estimate, 0) for estimate in found)
    assert not any(estimate.sign(level) for estimate in found)
    far_apart = Sample(np.array([[[2.0] * reps, [256.0] * reps, [2.0] * reps]]), 0)
    assert far_apart.contrast(0, 1, 0).sign(0.001) == 1


@pytest.mark.parametrize("reps", [0, 1, 2])
def test_too_few_blocks_settle_nothing(reps):
    values = np.full((1, 3, 7), np.nan)
    values[0, :, :reps] = [[1.5], [150.5], [1.5]]
    estimate = Sample(values, 0).contrast(0, 1, 0)
    assert not estimate.enough and estimate.sign(ALPHA) == 0


def test_one_stalled_trial_does_not_hide_a_difference():
    values = np.array([[[100.0], [120.0], [100.0]]]) * np.random.default_rng(4).lognormal(
        0, 0.01, (1, 3, 7))
    values[0, 0, 2] *= 20
    low, high = np.exp(Sample(values, 0).contrast(0, 1, 0).interval(ALPHA))
    assert 1.15 < low < 1.2 < high < 1.25


@pytest.mark.parametrize("noise", [{}, {"bursts": 0.15}, {"uneven": True}])
@pytest.mark.parametrize("reps", [5, 7])
def test_intervals_cover(reps, noise):
    random = np.random.default_rng(3)
    intervals = [e.interval(ALPHA) for _ in range(150)
                 for e in contrasts(random, 4, 2, reps, 1.2, **noise)]
    # Uneven noise leaves no margin, so allow for this test's own sampling error.
    slack = 2 * math.sqrt(ALPHA * (1 - ALPHA) / len(intervals)) if "uneven" in noise else 0
    assert np.mean([low <= math.log(1.2) <= high for low, high in intervals]) >= 1 - ALPHA - slack


def test_a_difference_within_the_control_is_none():
    def sign(control):
        return Sample(np.array([[[100.0] * 5, [101.0] * 5, [control] * 5]]), 0).contrast(
            0, 1, 0).sign(ALPHA)
    assert (sign(100.0), sign(97.0)) == (1, 0)


def test_the_level_rises_with_each_finding():
    sure, unsure = Estimate(1, 0.01, 6, 7), Estimate(0.01, 1, 6, 7)
    assert step_down_level([(sure, 0)] * 8 + [(unsure, 0)] * 2) == ALPHA / 2
