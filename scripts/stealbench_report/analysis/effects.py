"""What one comparison measured: each arm's value, and the contrasts between arms."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..load.metrics import Array, Metric
from ..load.model import HARDWARE, Comparison
from . import estimator
from .contrast import Contrast, direction, exponential
from .estimator import LEAST_ERROR, MIN_BLOCKS, Average, Estimate

FEW_OPERATIONS = 10
# A margin is a share of its bound, which would leave a bound of 0 without one.
LEAST_MARGIN = 1e-4


class Value(NamedTuple):
    """In the metric's unit; NaN where unknown."""

    mean: float
    low: float
    high: float
    blocks: int
    cut_off: bool
    few_operations: bool
    # The plain mean of all trials.
    average: float


class Obstacle(NamedTuple):
    """Why a contrast has no result. If it is `hopeless`, more blocks would not help."""

    hopeless: bool
    reason: str


@dataclass(frozen=True)
class Sample:
    """One arm's trials of one metric in one cell.

    `fitted` is a logarithm, unless a trial is 0. Then it is the plain mean, since one unserved
    request is not noise.
    """

    metric: Metric
    trials: Array
    fitted: Average
    has_zero: bool
    cut_off: bool
    few_operations: bool

    @cached_property
    def untrimmed(self) -> float:
        """The plain mean, on the scale of `fitted`. A rate is averaged as the time that it means,
        so that a slow run weighs the same in both."""
        if self.has_zero or not self.fitted.blocks:
            return self.fitted.mean
        power = -1 if self.metric.unit == "per_s" else 1
        return power * math.log(np.mean(self.trials[self.trials > 0] ** power))

    @property
    def slowdown(self) -> float:
        return (self.fitted.mean - self.untrimmed) * direction(self.metric.better)


def quotient(first: Sample, second: Sample, paired: bool, **place: Any) -> Contrast:
    has_zero = first.has_zero or second.has_zero
    if has_zero:
        of_trials = estimator.log_ratio if paired else estimator.unpaired_log_ratio
        estimate = of_trials(first.trials, second.trials)
    else:
        estimate = (first.fitted.minus if paired else first.fitted.minus_unpaired)(second.fitted)
    return Contrast(
        metric=first.metric.name, estimate=estimate, has_zero=has_zero,
        untrimmed=math.nan if has_zero else first.untrimmed - second.untrimmed,
        slowdowns=(first.slowdown, second.slowdown),
        may_be_higher=first.cut_off, may_be_lower=second.cut_off,
        few_operations=first.few_operations or second.few_operations, **place)


def _few_operations(trials: pd.DataFrame) -> Array:
    """Where every iteration of a cell does the same work, even a small count is exact."""
    ops = pd.to_numeric(trials["ops"], errors="coerce")
    each = ops / pd.to_numeric(trials.get("iterations", 1), errors="coerce")
    varies = each.groupby(trials["cell"]).transform("nunique") > 1
    return np.asarray((ops < FEW_OPERATIONS) & (varies | (ops == 0)), float)


def _rests_on(marks: Array) -> bool:
    """Whether more trials are marked than trimming leaves out."""
    return bool(np.nansum(marks) > estimator.trimmed_count(int((~np.isnan(marks)).sum())))


@dataclass(frozen=True, eq=False)
class Effects:
    comparison: Comparison
    _samples: dict[tuple[int, str], list[Sample]] = field(default_factory=dict)
    _ratios: dict[tuple[int, str, str, str], Contrast] = field(default_factory=dict)

    @property
    def cells(self) -> range:
        return range(len(self.comparison.cells))

    @property
    def rivals(self) -> list[str]:
        return [arm for arm in self.comparison.arms if arm != self.comparison.baseline]

    @property
    def margin(self) -> float:
        return math.log1p(self.comparison.margin)

    @cached_property
    def _few_operations(self) -> Array:
        return self.comparison.arranged(_few_operations(self.comparison.measured))

    def _fit(self, cell: int, rows: list[int], name: str) -> list[Sample]:
        comparison, metric = self.comparison, self.comparison.metrics[name]
        table, cut_off = comparison.values(name)[cell, rows], comparison.cut_off(name)[cell]
        has_zero = (table <= 0).any(axis=1)
        fits = estimator.fit(np.where(has_zero[:, None], np.nan, table))
        return [Sample(metric, trials, estimator.average(trials, trim=False) if zero else fitted,
                       bool(zero), _rests_on(cut_off[row]),
                       "ops" in metric.columns and _rests_on(self._few_operations[cell, row]))
                for row, trials, zero, fitted in zip(rows, table, has_zero, fits)]

    def sample(self, cell: int, arm: str, metric: str = "") -> Sample:
        arms, key = self.comparison.arms, (cell, metric or self.comparison.metric)
        if key not in self._samples:
            self._samples[key] = self._fit(cell, list(range(len(arms))), key[1])
        return self._samples[key][arms.index(arm)]

    def trials(self, cell: int, arm: str, metric: str = "") -> Array:
        """An arm's values by block."""
        return self.sample(cell, arm, metric).trials

    def value(self, cell: int, arm: str, metric: str = "") -> Value:
        sample = self.sample(cell, arm, metric)
        estimate = sample.fitted.estimate
        mean, (low, high), average = (estimate.mean, estimate.interval(self.comparison.level),
                                      sample.untrimmed)
        if not sample.has_zero:
            mean, low, high, average = map(exponential, (mean, low, high, average))
        elif low < 0 <= mean:
            low = 0.0
        return Value(mean, low, high, estimate.blocks, sample.cut_off, sample.few_operations,
                     average)

    def ratio(self, cell: int, arm: str, other: str, metric: str = "") -> Contrast:
        key = (cell, arm, other, metric or self.comparison.metric)
        if key not in self._ratios:
            self._ratios[key] = quotient(
                self.sample(cell, arm, metric), self.sample(cell, other, metric), paired=True,
                cells=(cell,), arms=(arm, other), level=self.comparison.level, margin=self.margin,
                twins=self.comparison.twins(arm, other))
        return self._ratios[key]

    def control(self, cell: int) -> Contrast:
        """The A/A check: the baseline's repeat over the baseline."""
        comparison, baseline = self.comparison, self.comparison.baseline
        repeat, first = self._fit(cell, [-1, comparison.arms.index(baseline)], comparison.metric)
        return quotient(repeat, first, paired=True, cells=(cell,), arms=(baseline, baseline),
                        level=comparison.level, margin=self.margin)

    def gain(self, cells: tuple[int, int], arm: str, metric: str) -> Contrast:
        """An arm's ratio to the baseline in one cell, over that in another."""
        more, less = (self.ratio(cell, arm, self.comparison.baseline, metric) for cell in cells)
        return more.over(less)

    def bound(self, cell: int, arm: str, metric: str, bound: float) -> Contrast:
        """An arm's own value, the same that `value` gives, against a bound."""
        sample = self.sample(cell, arm, metric)
        estimate, level = sample.fitted.estimate, self.comparison.level
        if bound > 0 and not sample.has_zero:
            return Contrast((cell,), (arm,), metric, estimate, level, self.margin, math.log(bound),
                            untrimmed=sample.untrimmed, slowdowns=(sample.slowdown,),
                            may_be_higher=sample.cut_off)
        if bound <= 0 and not (sample.trials < 0).any():
            # For a quantity that is never negative, one positive trial proves a positive mean.
            estimate = Estimate(self.value(cell, arm, metric).mean, LEAST_ERROR, estimate.df,
                                estimate.blocks)
        return Contrast((cell,), (arm,), metric, estimate, level,
                        max(LEAST_MARGIN, abs(bound) * self.comparison.margin), bound,
                        logarithmic=False, may_be_higher=sample.cut_off)

    def starves(self, cell: int) -> bool:
        """Whether the window's end cut off the waits of every arm."""
        return all(self.sample(cell, arm).cut_off for arm in self.comparison.arms)

    def rows_of(self, cells: tuple[int, ...], arms: tuple[str, ...]) -> pd.DataFrame:
        trials = self.comparison.trials
        return trials[trials["cell"].isin(cells) & trials["arm"].isin(arms)]

    def _unmeasured(self, metric: str, note: str) -> str:
        """With the part of a trial's note that is about this metric, or else with all of it."""
        declared = self.comparison.metrics[metric]
        parts = note.split("; ")
        for part in parts:
            if part.startswith("counters: ") and set(declared.columns) & set(HARDWARE):
                return f"no hardware {part}"
        why = next((part for part in parts if any(name in part for name in declared.columns)), note)
        return f"{declared.label} was not measured{why and ': '}{why}"

    def obstacle(self, contrast: Contrast) -> Obstacle | None:
        blocks = contrast.estimate.blocks
        if contrast.cut_off:
            return Obstacle(True, "work starved in both, and was still waiting when the trials "
                            "ended" if contrast.both_starved else
                            "work was still waiting when the trial ended, so it must be longer")
        if contrast.estimate.enough or contrast.twins:
            return None
        trials = self.rows_of(contrast.cells, contrast.arms)
        failed = trials[trials["status"] != "ok"]
        skipped = failed[failed["status"] == "skipped"]
        if len(skipped) and blocks == 0:
            return Obstacle(True, skipped["note"].iloc[0] or "skipped")
        if len(failed):
            return Obstacle(False, f"trials of {failed['arm'].iloc[0]} ended as "
                            f"'{failed['status'].iloc[0]}'")
        for _, rows in trials.groupby("arm"):
            if not (self.comparison.metrics[contrast.metric].compute(rows) >= 0).any():
                return Obstacle(True, self._unmeasured(contrast.metric, rows["note"].iloc[0]))
        return Obstacle(False, f"it needs at least {MIN_BLOCKS} repetitions" if blocks else
                        "it did not run")
