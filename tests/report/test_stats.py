"""The promises of docs/report.md, on seeded noise with drift and heavy tails."""

import math

import numpy as np
import pytest

from stealbench_report.stats import ALPHA, Estimate, Sample, step_down_level


def contrasts(random, cells, arms, reps, effect=1.0, noise=0.025, bursts=0.0):
    """Each rival against the baseline; the first rival has the effect."""
    logs = random.standard_t(3, (cells, arms + 1, reps)) * noise
    logs *= random.lognormal(0, 0.3, (cells, 1, 1))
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


def test_one_stalled_trial_does_not_hide_a_difference():
    values = np.array([[[100.0], [120.0], [100.0]]]) * np.random.default_rng(4).lognormal(
        0, 0.01, (1, 3, 7))
    values[0, 0, 2] *= 20
    low, high = np.exp(Sample(values, 0).contrast(0, 1, 0).interval(ALPHA))
    assert 1.15 < low < 1.2 < high < 1.25


@pytest.mark.parametrize("reps", [5, 7])
def test_intervals_cover(reps):
    random = np.random.default_rng(3)
    intervals = [e.interval(ALPHA) for _ in range(150) for e in contrasts(random, 4, 2, reps, 1.2)]
    assert np.mean([low <= math.log(1.2) <= high for low, high in intervals]) >= 1 - ALPHA


def test_a_difference_within_the_control_is_none():
    def sign(control):
        return Sample(np.array([[[100.0] * 5, [101.0] * 5, [control] * 5]]), 0).contrast(
            0, 1, 0).sign(ALPHA)
    assert (sign(100.0), sign(97.0)) == (1, 0)


def test_the_level_rises_with_each_finding():
    sure, unsure = Estimate(1, 0.01, 6, 7), Estimate(0.01, 1, 6, 7)
    assert step_down_level([(sure, 0)] * 8 + [(unsure, 0)] * 2) == ALPHA / 2
