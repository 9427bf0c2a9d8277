"""The estimate of a ratio between two arms, and its standard error.

harness/study/estimate.c computes the same figures to decide when to stop, so the two must change
together.

An arm's *trials* in a cell are an array with a value for each block, or NaN where it has none.
Nothing is borrowed from other cells. Nor is the control averaged into the baseline: under skewed
noise, a mean of two trials has another trimmed centre than one trial, so equal arms would differ.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..load.metrics import Array

MIN_BLOCKS = 3
TRIMMED_SHARE = 0.2
# The relative width of a histogram's bucket.
FINEST_STEP = 1 / 128
# Identical values have no spread, and a test divides by the error.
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

    def negated(self) -> "Estimate":
        return replace(self, mean=-self.mean)

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate, with Welch's degrees of freedom."""
        blocks = min(self.blocks, other.blocks)
        if blocks < MIN_BLOCKS:
            return Estimate(self.mean - other.mean, blocks=blocks)
        error = math.hypot(self.error, other.error)
        spread = sum((each.error / error) ** 4 / each.df for each in (self, other))
        return Estimate(self.mean - other.mean, error, 1 / spread, blocks)


def trimmed_count(blocks: int) -> int:
    """How many blocks are left out at each end."""
    return int(blocks * TRIMMED_SHARE)


def trimmed_mean(sample: Array, trim: bool = True) -> Estimate:
    """Without the ends, where a burst of stolen time puts a block.

    The error is Tukey and McLaughlin's: sqrt(S / (h (h - 1))), where h values are kept and S is
    the sum of squared deviations of the winsorized sample.
    """
    sample = np.sort(sample[~np.isnan(sample)])
    count = len(sample)
    if count < 2:
        return Estimate(float(sample[0]) if count else math.nan, blocks=count)
    cut = trimmed_count(count) if trim else 0
    kept = sample[cut:count - cut]
    squares = float(np.clip(sample, kept[0], kept[-1]).var()) * count
    error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
    mean = kept[0] if kept[0] == kept[-1] else kept.mean()  # Summing would round an exact value.
    return Estimate(float(mean), max(error, LEAST_ERROR), len(kept) - 1, count)


def _logarithms(arms: tuple[Array, ...]) -> list[Array]:
    """If there is a zero among the values, all are raised by half of the least positive one."""
    values = np.concatenate(arms)
    positive = values[values > 0]
    shift = 0.0
    if (values == 0).any():
        shift = float(positive.min()) / 2 if len(positive) else 1.0
    return [np.log(np.where(trials >= 0, trials + shift, np.nan)) for trials in arms]


def _rounding_error(trials: Array, logs: Array) -> float:
    """The least error of the mean logarithm of whole numbers, which can all agree by chance."""
    measured = ~np.isnan(logs)
    if not measured.any() or (trials[measured] % 1).any():
        return 0.0
    step = max(math.exp(-logs[measured].mean()), FINEST_STEP)
    return step / math.sqrt(12 * int(measured.sum()))


def _floored(estimate: Estimate, arms: tuple[Array, Array], logs: list[Array]) -> Estimate:
    """Counts that are exactly equal are a tie, so rounding does not put that in doubt."""
    floor = math.hypot(*map(_rounding_error, arms, logs)) if estimate.mean else 0.0
    return replace(estimate, error=max(estimate.error, floor))


def log_ratio(arm: Array, other: Array) -> Estimate:
    """log(arm / other), paired on the blocks that the two share."""
    logs = _logarithms((arm, other))
    return _floored(trimmed_mean(logs[0] - logs[1]), (arm, other), logs)


def unpaired_log_ratio(arm: Array, other: Array) -> Estimate:
    """log(arm / other) for arms of different runs, which share no block."""
    logs = _logarithms((arm, other))
    first, second = map(trimmed_mean, logs)
    return _floored(first.minus(second), (arm, other), logs)


def own_value(trials: Array) -> tuple[Estimate, bool]:
    """An arm's own value, and whether it is a logarithm, as it is if every trial is positive.

    Counts with a zero among them are not trimmed, since one unserved request is not noise.
    """
    if (trials <= 0).any():
        return trimmed_mean(trials, trim=False), False
    return trimmed_mean(np.log(trials)), True
