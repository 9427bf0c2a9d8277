"""Simulated studies, which the harness's own rule stops and the report's own statistics judge.

`pytest -s` prints the rates, and STUDIES=4000 makes them exact to a few tenths of a percent."""

import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from stealbench_report.analysis.contrast import Contrast, Outcome
from stealbench_report.analysis.estimator import log_ratio

STUDIES = int(os.environ.get("STUDIES", 400))
# Three standard errors of a rate of 5%.
CHANCE = 3 * math.sqrt(0.05 * 0.95 / STUDIES)
SHAPE = (STUDIES, 2, 100)


def bursts(random):
    """Stalls that last for a few blocks, and hit the two arms unequally."""
    starts = random.random((STUDIES, 1, 100)) < 0.04
    stalled = starts | np.roll(starts, 1, 2) | np.roll(starts, 2, 2)
    return random.normal(size=SHAPE) + stalled * random.exponential(8, SHAPE)


NOISES = {"normal": lambda random: random.normal(size=SHAPE),
          "heavy-tailed": lambda random: random.standard_t(3, SHAPE),
          "bursty": bursts}


def simulate(noise, size, affordable, effect=1.0):
    """The shares of studies: whose report's interval covers, whose table's interval covers, and
    that call the first arm slower, and faster."""
    random = np.random.default_rng([list(NOISES).index(noise), round(size * 1000), affordable])
    studies = np.exp(size * NOISES[noise](random) + random.normal(0, 0.03, (STUDIES, 1, 100)))
    studies[:, 0] *= effect
    program = Path(os.environ["STEALBENCH"]).parent / "tests" / "stopping_rule"
    lines = subprocess.run([program, str(affordable)], input=studies.tobytes(), check=True,
                           capture_output=True, timeout=100).stdout.splitlines()
    found = []
    for study, line in zip(studies, lines, strict=True):
        blocks, low, high = map(float, line.split())
        estimate = log_ratio(*study[:, :int(blocks)])
        least, most = estimate.interval(0.05)
        outcome = Contrast((0,), ("a", "b"), "m", estimate, 0.05, math.log1p(0.03)).outcome
        found.append((least <= math.log(effect) <= most, low <= effect <= high,
                      outcome is Outcome.ABOVE, outcome is Outcome.BELOW, blocks))
    shares = np.mean(found, axis=0)
    print(f"\n{noise} {size} {affordable} {effect}:", *(f"{each:.3f}" for each in shares), end="")
    return shares[:4]


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_cover_and_equal_arms_are_seldom_called_different(noise):
    """From noise so small that the fewest blocks do, to noise that the budget cuts off."""
    rates = np.array([simulate(noise, size, affordable) for size, affordable in (
        (0.005, 100), (0.012, 100), (0.025, 100), (0.05, 12), (0.05, 4))])
    different = rates[:, 2] + rates[:, 3]
    assert rates[:, :2].min() > 0.94 - CHANCE
    assert different.max() < 0.05 + CHANCE and different.mean() <= 0.05


@pytest.mark.parametrize("noise", NOISES)
def test_an_effect_of_five_percent_is_found(noise):
    assert simulate(noise, 0.02, 40, effect=1.05)[2] > 0.95
