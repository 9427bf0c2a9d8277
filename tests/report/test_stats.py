"""The promises of docs/report.md, on seeded noise with drift and heavy tails."""

import math

import numpy as np
import pytest

from stealbench_report.stats import ALPHA, Estimate, Sample, step_down_level


def contrasts(random, cells, arms, reps, effect=1.0, noise=0.025):
    """Each rival against the baseline; the first rival has the effect."""
    logs = random.standard_t(3, (cells, arms + 1, reps)) * noise
    logs *= random.lognormal(0, 0.3, (cells, 1, 1))
    logs += random.normal(0, 0.15, (cells, 1, reps)).cumsum(axis=2)
    logs[:, 1] += math.log(effect)
    sample = Sample(np.exp(logs), 0)
    return [sample.contrast(cell, arm, 0) for cell in range(cells) for arm in range(1, arms)]


@pytest.mark.parametrize("shapes, reports", [([(1, 2, 5)], 1500), ([(3, 2, 3)], 500),
                                             ([(4, 4, 5), (1, 2, 7), (6, 3, 7)] * 2, 250)])
def test_identical_arms_are_rarely_called_different(shapes, reports):
    random = np.random.default_rng(1)
    alarms = 0
    for _ in range(reports):
        found = [estimate for shape in shapes for estimate in contrasts(random, *shape)]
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


def test_intervals_cover():
    random = np.random.default_rng(3)
    intervals = [e.interval(ALPHA) for _ in range(150) for e in contrasts(random, 4, 2, 5, 1.2)]
    assert np.mean([low <= math.log(1.2) <= high for low, high in intervals]) >= 1 - ALPHA


def test_a_difference_within_the_control_is_none():
    def sign(control):
        return Sample(np.array([[[100.0] * 5, [101.0] * 5, [control] * 5]]), 0).contrast(
            0, 1, 0).sign(ALPHA)
    assert (sign(100.0), sign(97.0)) == (1, 0)


def test_the_level_rises_with_each_finding():
    sure, unsure = Estimate(1, 0.01, 6, 7), Estimate(0.01, 1, 6, 7)
    assert step_down_level([(sure, 0)] * 8 + [(unsure, 0)] * 2) == ALPHA / 2
