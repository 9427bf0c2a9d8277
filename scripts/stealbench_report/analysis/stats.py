"""Paired estimates, moderated variances and the step-down level (docs/report.md).

A *block* holds one trial of each arm and of the *control*, the baseline's repeat. A *contrast* is
the trimmed mean over blocks of a difference of logarithms. The *level* is the error rate given to
one test; the whole report shares one. Intervals that are shown are at ALPHA instead.
"""

import functools
import math
from dataclasses import dataclass, replace
from typing import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Array = NDArray[np.float64]

ALPHA = 0.05
MIN_BLOCKS = 3
TRIMMED_SHARE = 0.2
# With fewer blocks, trimming loses more degrees of freedom than it gains.
MIN_BLOCKS_TO_TRIM = 7
# On 7 to 15 normal blocks, Yuen's test errs up to twice too often at the levels of a whole report.
TRIMMED_MARGIN = 1.15
# The relative width of a histogram's bucket.
FINEST_STEP = 1 / 128
MAX_PRIOR_DF = 20.0
# Under heavy tails the typical variance lies below the mean one; this margin makes up for it.
PRIOR_MARGIN = 1.3


@dataclass(frozen=True)
class Estimate:
    mean: float = math.nan
    error: float = math.inf
    df: float = 1.0
    blocks: int = 0
    floor: float = 0.0

    @property
    def enough(self) -> bool:
        return self.blocks >= MIN_BLOCKS

    def interval(self, level: float) -> tuple[float, float]:
        half = -float(special.stdtrit(self.df, level / 2)) * self.error
        return self.mean - half, self.mean + half

    def p_value(self, null: float) -> float:
        distance = abs(self.mean - null)
        if self.error == 0:
            return float(distance == 0)
        return 2 * float(special.stdtr(self.df, -distance / self.error))

    def sign(self, level: float) -> int:
        """+1 or -1 if the difference is detectable and above the noise floor, else 0."""
        if not self.enough or abs(self.mean) <= self.floor or self.p_value(0) > level:
            return 0
        return 1 if self.mean > 0 else -1

    def negated(self) -> "Estimate":
        return replace(self, mean=-self.mean)

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate, with Welch's degrees of freedom."""
        if not (self.enough and other.enough):
            return Estimate(self.mean - other.mean, blocks=min(self.blocks, other.blocks))
        error = math.hypot(self.error, other.error)
        spread = self.error ** 4 / self.df + other.error ** 4 / other.df
        return Estimate(self.mean - other.mean, error, error ** 4 / spread if spread else self.df,
                        min(self.blocks, other.blocks), max(self.floor, other.floor))


def mean_of(sample: Array) -> Estimate:
    sample = sample[~np.isnan(sample)]
    count = len(sample)
    if count < 2:
        return Estimate(float(sample[0]) if count else math.nan, blocks=count)
    if sample.min() == sample.max():  # Summing would add rounding error to an exact value.
        return Estimate(float(sample[0]), 0.0, count - 1, count)
    return Estimate(float(sample.mean()), float(sample.std(ddof=1)) / math.sqrt(count),
                    count - 1, count)


def trimmed_mean_of(sample: Array) -> Estimate:
    """Leaves out each end, where a burst of stolen time puts a block. The error is Yuen's."""
    sample = np.sort(sample[~np.isnan(sample)])
    count = len(sample)
    if count < MIN_BLOCKS_TO_TRIM:
        return mean_of(sample)
    cut = int(count * TRIMMED_SHARE)
    kept = sample[cut:-cut]
    winsorized = mean_of(np.clip(sample, kept[0], kept[-1]))
    widening = TRIMMED_MARGIN * math.sqrt(count * (count - 1) / (len(kept) * (len(kept) - 1)))
    return Estimate(mean_of(kept).mean, winsorized.error * widening, len(kept) - 1, count)


def average(estimates: list[Estimate]) -> Estimate:
    """The mean of independent estimates, with Welch's degrees of freedom."""
    total = functools.reduce(lambda sum_, each: sum_.minus(each.negated()), estimates)
    return replace(total, mean=total.mean / len(estimates), error=total.error / len(estimates))


def step_down_level(tests: Iterable[tuple[Estimate, float]]) -> float:
    """The level at which Holm's procedure stops, given each estimate and its null value."""
    p_values = sorted(estimate.p_value(null) for estimate, null in tests if estimate.enough)
    for rejected, p_value in enumerate(p_values):
        level = ALPHA / (len(p_values) - rejected)
        if p_value > level:
            return level
    return ALPHA


def _fit_prior(variances: list[tuple[float, float]]) -> tuple[float, float]:
    """The typical variance, and the degrees of freedom that it is worth.

    The moments of the log variances are matched to a scaled F distribution: the more they differ
    beyond what sampling explains, the less the typical one counts.
    """
    if len(variances) < 2:
        return 0.0, 0.0
    variance, df = np.array(variances).T
    logs = np.log(variance) - special.digamma(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, df / 2).mean()
    # Contrasts share their baseline, so the others count for half of their degrees of freedom.
    worth = float(df.sum() - df.max()) / 2
    shape = 1e3
    if excess > special.polygamma(1, shape):
        shape = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-3, shape)
    typical = math.exp(logs.mean() + special.digamma(shape) - math.log(shape))
    return typical * PRIOR_MARGIN, 1 / (1 / min(worth, 2 * shape) + 1 / MAX_PRIOR_DF)


def _moderate(raw: Estimate, typical: float, prior_df: float) -> Estimate:
    """Towards the typical squared error. This can raise an error, and never lowers one."""
    df = raw.df + prior_df
    pooled = (raw.df * raw.error ** 2 + prior_df * typical) / df
    return replace(raw, error=max(raw.error, math.sqrt(pooled)), df=df)


def moderated(estimates: list[Estimate]) -> list[Estimate]:
    """Estimates of one kind, each with what the others tell of its variance."""
    variance, df = _fit_prior([(e.error ** 2 * e.blocks, e.df) for e in estimates
                               if e.enough and e.error > 1e-12])
    return [_moderate(e, variance / e.blocks, df) if e.enough else e for e in estimates]


def logarithms(values: Array) -> Array:
    """Values among which is a zero are shifted by half of the smallest positive one."""
    positive = values[values > 0]
    shift = 0.0
    if (values == 0).any():
        shift = float(positive.min()) / 2 if len(positive) else 1.0
    return np.asarray(np.log(np.where(values >= 0, values + shift, np.nan)))


def rounding_error(values: Array, logs: Array) -> float:
    """The least error of the mean logarithm of whole numbers, which can all agree by chance."""
    measured = ~np.isnan(logs)
    if not measured.any() or (values[measured] % 1).any():
        return 0.0
    return max(math.exp(-logs[measured].mean()), FINEST_STEP) / math.sqrt(12 * int(measured.sum()))


def mean_present(rows: Array) -> Array:
    """The mean of each column's measured values."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=0) / (~np.isnan(rows)).sum(axis=0))


class Sample:
    """One metric of one comparison, indexed by cell, arm (the control last) and block."""

    def __init__(self, values: Array, baseline: int) -> None:
        self.values = values
        self.baseline = baseline
        self.logs = np.array([logarithms(cell) for cell in values])
        cells, arms = range(len(values)), range(values.shape[1] - 1)
        self.controls = [trimmed_mean_of(self.logs[c, -1] - self.logs[c, baseline]) for c in cells]
        weighted = [(control, 2.0) for control in self.controls]
        weighted += [(self._raw(c, arm, baseline), 1.5)
                     for c in cells for arm in arms if arm != baseline]
        self.prior_variance, self.prior_df = _fit_prior(
            [(e.error ** 2 * e.blocks / weight, e.df) for e, weight in weighted
             if e.enough and e.error > 1e-12])
        # A control can land on its baseline by luck; its standard error is what to expect.
        gaps = [max(abs(control.mean), control.error)
                for control in self.controls if control.enough]
        self.typical_floor = float(np.median(gaps)) if gaps else 0.0

    def _columns(self, arm: int) -> list[int]:
        return [arm, -1] if arm == self.baseline else [arm]

    def _raw(self, cell: int, arm: int, other: int) -> Estimate:
        first, second = (mean_present(self.logs[cell, self._columns(a)]) for a in (arm, other))
        return trimmed_mean_of(first - second)

    def floor(self, cell: int) -> float:
        control = self.controls[cell]
        return max(self.typical_floor, abs(control.mean) if control.enough else 0.0)

    def contrast(self, cell: int, arm: int, other: int) -> Estimate:
        """log(arm / other)"""
        raw = self._raw(cell, arm, other)
        if not raw.enough:
            return raw
        typical = self.prior_variance * (1.5 if self.baseline in (arm, other) else 2) / raw.blocks
        found = _moderate(raw, typical, self.prior_df)
        rounding = math.hypot(*(
            rounding_error(self.trials(cell, each), self.logs[cell, self._columns(each)])
            for each in (arm, other))) if raw.mean else 0.0
        return replace(found, error=max(found.error, rounding), floor=self.floor(cell))

    def trials(self, cell: int, arm: int) -> Array:
        """An arm's values by block: one row, and for the baseline a second, the control's."""
        return np.asarray(self.values[cell, self._columns(arm)])

    def has_zero(self, cell: int, arm: int) -> bool:
        return bool((self.trials(cell, arm) <= 0).any())

    def own(self, cell: int, arm: int, trimmed: bool) -> tuple[Estimate, bool]:
        """An arm's own mean, and whether it is of logarithms, as it is unless a value is 0."""
        values = self.trials(cell, arm)
        if self.has_zero(cell, arm):
            return mean_of(mean_present(values)), False
        return (trimmed_mean_of if trimmed else mean_of)(mean_present(np.log(values))), True

    def value(self, cell: int, arm: int, trimmed: bool = True) -> tuple[float, float, float]:
        """An arm's own value and its interval, in the metric's unit; NaN where unknown."""
        estimate, logarithmic = self.own(cell, arm, trimmed)
        low, high = estimate.interval(ALPHA) if estimate.enough else (math.nan, math.nan)
        if logarithmic:
            return math.exp(estimate.mean), math.exp(low), math.exp(min(high, 700))
        return estimate.mean, low if estimate.mean < 0 else max(low, 0.0), high
