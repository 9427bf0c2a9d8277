"""The harness decides when to stop by the same figures as the report's verdicts."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
from stealbench_report.analysis import estimator, significance  # noqa: E402

RATE = 0.05
SHAPES = {
    "times": lambda random, size: random.lognormal(10, random.choice([0.003, 0.05, 0.5]), size),
    "outliers": lambda random, size: 100 + abs(random.standard_cauchy(size)),
    "counts with zeroes": lambda random, size: random.poisson(random.choice([0.05, 2]), size),
    "histogram buckets": lambda random, size: 1024 + 8 * random.poisson(0.3, size),
    "constant": lambda random, size: np.full(size, random.choice([0, 0.1, 7])),
    "signed": lambda random, size: random.normal(1, 1, size),
}


def draw(random, shape):
    """Three arms, each with one row, in which some blocks have no value."""
    blocks = random.choice([0, 1, 2, 3, 4, 5, 7, 12, 20, 34, 58, 100, 170])
    arms = np.array([SHAPES[shape](random, (1, blocks)) for _ in range(3)], dtype=float)
    arms[0] *= random.choice([1, 1, 1.02, 2])
    arms[random.random(arms.shape) < random.choice([0, 0.3])] = math.nan
    return arms


def echo(stealbench, *numbers):
    program = Path(stealbench.path).parent / "tests" / "estimate_echo"
    done = subprocess.run([program, *(float(each).hex() for each in numbers)], check=True,
                          capture_output=True, text=True, timeout=60)
    return [[float.fromhex(word) for word in line.split()] for line in done.stdout.splitlines()]


@pytest.mark.parametrize("shape", SHAPES)
def test_estimates_and_p_values_are_those_of_the_report(stealbench, shape):
    for seed in range(100):
        random = np.random.default_rng(seed)
        arms = draw(random, shape)
        threshold, margin = random.choice([0, 0.1]), random.choice([0.02, 0.3])
        *lines, (logarithmic, level) = echo(stealbench, threshold, margin, RATE, *arms.T.ravel())
        first, second = (estimator.log_ratio(arms[arm], arms[1]) for arm in (0, 2))
        own, own_is_logarithm = estimator.own_value(arms[0])
        assert logarithmic == own_is_logarithm, seed
        for line, wanted in zip(lines, (first, second, first.minus(second), own), strict=True):
            mean, blocks, p_value, *spread = line
            assert blocks == wanted.blocks, seed
            assert mean == pytest.approx(wanted.mean, rel=1e-9, abs=1e-12, nan_ok=True), seed
            if wanted.enough:
                assert spread == pytest.approx([wanted.error, wanted.df], rel=1e-9, abs=0), seed
            # The harness integrates Student's distribution numerically.
            exact = significance.Test(wanted, threshold, margin).p_value()
            assert p_value == pytest.approx(exact, rel=1e-3, abs=1e-30), seed
        assert level == significance.shared_level([line[2] for line in lines], RATE), seed
