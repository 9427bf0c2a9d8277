"""Estimates of each arm's value, and of the ratio between two arms.

Both come from one fit, so a ratio is always the quotient of the two values. The fit works on
logarithms. It takes out what the arms of a block share, such as a busy moment of the machine, and
averages the rest without the highest and the lowest fifth, where a stall puts a trial.

An arm's *trials* are an array with a value for each block, or NaN where it has none.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..load.metrics import Array

MIN_BLOCKS = 3
TRIMMED_SHARE = 0.2
# The relative width of a histogram's bucket.
FINEST_STEP = 1 / 128
# Identical values have no spread, and an interval needs a width.
LEAST_ERROR = 1e-9


@dataclass(frozen=True)
class Estimate:
    mean: float = math.nan
    error: float = math.inf
    df: float = 1.0
    blocks: int = 0

    @property
    def enough(self) -> bool:
        return self.blocks >= MIN_BLOCKS

    def interval(self, level: float) -> tuple[float, float]:
        """It misses the true value with the probability `level`."""
        if not self.enough:
            return math.nan, math.nan
        half = -float(special.stdtrit(self.df, level / 2)) * self.error
        return self.mean - half, self.mean + half

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate, with Welch's degrees of freedom."""
        blocks = min(self.blocks, other.blocks)
        if blocks < MIN_BLOCKS:
            return Estimate(self.mean - other.mean, blocks=blocks)
        error = math.hypot(self.error, other.error)
        spread = sum((each.error / error) ** 4 / each.df for each in (self, other))
        return Estimate(self.mean - other.mean, error, 1 / spread, blocks)


@dataclass(frozen=True)
class Average:
    """A mean, with each block's part in its error: the error is the length of `deviations`.

    In a difference of two, the parts cancel block by block, which is Yuen's paired error.
    """

    mean: float
    deviations: Array
    kept: int
    blocks: int
    # Whole numbers can agree in every block by chance, so a ratio has at least this error.
    rounding: float = 0.0

    @property
    def estimate(self) -> Estimate:
        error = max(LEAST_ERROR, math.sqrt(self.deviations @ self.deviations))
        return Estimate(self.mean, error, max(1, self.kept - 1), self.blocks)

    def minus(self, other: "Average") -> Estimate:
        """The difference from an average over the same blocks."""
        return self._floored(other, Average(
            self.mean - other.mean, self.deviations - other.deviations,
            min(self.kept, other.kept), min(self.blocks, other.blocks)).estimate)

    def minus_unpaired(self, other: "Average") -> Estimate:
        """The difference from an average of another run."""
        return self._floored(other, self.estimate.minus(other.estimate))

    def _floored(self, other: "Average", difference: Estimate) -> Estimate:
        """Counts that are exactly equal are a tie, so rounding does not put that in doubt."""
        if abs(difference.mean) < LEAST_ERROR:
            return replace(difference, mean=0.0)
        return replace(difference,
                       error=max(difference.error, math.hypot(self.rounding, other.rounding)))


def trimmed_count(blocks: int) -> int:
    """How many blocks are left out at each end."""
    return int(blocks * TRIMMED_SHARE)


def average(sample: Array, trim: bool = True) -> Average:
    """The error is Tukey and McLaughlin's, from the winsorized sample."""
    present = ~np.isnan(sample)
    blocks, deviations = int(present.sum()), np.zeros(len(sample))
    cut = trimmed_count(blocks) if trim else 0
    kept = np.sort(sample[present])[cut:blocks - cut]
    if len(kept) < 2:
        return Average(float(kept[0]) if blocks else math.nan, deviations, blocks, blocks)
    winsorized = np.minimum(np.maximum(sample[present], kept[0]), kept[-1])
    # Without this, 95% intervals on 5 to 20 trimmed blocks of normal noise cover only 94%.
    widening = 1 + 1 / blocks if cut else 1
    deviations[present] = (winsorized - winsorized.mean()) * widening / math.sqrt(
        len(kept) * (len(kept) - 1))
    mean = kept[0] if kept[0] == kept[-1] else kept.mean()  # Summing would round an exact value.
    return Average(float(mean), deviations, len(kept), blocks)


def _means(table: Array, axis: int) -> Array:
    """Of the numbers that are there; 0 where there is none."""
    return np.asarray(np.nansum(table, axis) / np.maximum(1, (~np.isnan(table)).sum(axis)))


def _rounding(trials: Array, fitted: Average) -> float:
    if not fitted.blocks or (trials % 1 > 0).any():
        return 0.0
    return max(math.exp(-fitted.mean), FINEST_STEP) / math.sqrt(12 * fitted.blocks)


def fit(table: Array) -> list[Average]:
    """The logarithm of each arm's value, from its trials, which are a row of the table.

    If there is a zero among the values, all are raised by half of the least positive one.
    """
    positive = table[table > 0]
    shift = (positive.min() / 2 if len(positive) else 1.0) if (table == 0).any() else 0.0
    logs = np.log(np.where(table >= 0, table + shift, np.nan))
    # A median here would be more robust, but makes the intervals far too narrow.
    shared = _means(logs - _means(logs, 1)[:, None], 0)
    found = []
    for trials, row in zip(table, logs):
        # Adding back what its own blocks shared keeps a value within the range of its trials.
        own, rest = average(row - shared), average(np.where(np.isnan(row), np.nan, shared))
        whole = replace(own, mean=own.mean + rest.mean, deviations=own.deviations + rest.deviations)
        found.append(replace(whole, rounding=_rounding(trials, whole)))
    return found


def log_ratio(arm: Array, other: Array) -> Estimate:
    """log(arm / other), from a fit of these two alone."""
    first, second = fit(np.array([arm, other]))
    return first.minus(second)


def unpaired_log_ratio(arm: Array, other: Array) -> Estimate:
    """log(arm / other) for trials that share no block."""
    table = np.full((2, len(arm) + len(other)), np.nan)
    table[0, :len(arm)], table[1, len(arm):] = arm, other
    first, second = fit(table)
    return first.minus_unpaired(second)
