"""What one comparison measured: each arm's value, and the contrasts between arms."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..load.metrics import Array
from ..load.model import HARDWARE, UNSERVED, Comparison
from . import estimator, significance
from .contrast import Contrast, exponential
from .estimator import LEAST_ERROR, MIN_BLOCKS, Estimate
from .significance import Test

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


class Obstacle(NamedTuple):
    """Why a contrast has no result. If it is `hopeless`, more blocks would not help."""

    hopeless: bool
    reason: str


class _Tables(NamedTuple):
    """Each by cell, arm and block. The last two hold 1 where they apply."""

    values: Array
    cut_off: Array
    few_operations: Array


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
    """`level` is that of every interval. The study's tests decide it (see findings.py)."""

    comparison: Comparison
    level: float
    _tables: dict[str, _Tables] = field(default_factory=dict)
    _values: dict[tuple[int, str, str, float], Value] = field(default_factory=dict)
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

    @property
    def looks(self) -> int:
        return max(1, len(self.comparison.looks))

    def _tables_of(self, metric: str) -> _Tables:
        if metric not in self._tables:
            comparison, ok = self.comparison, self.comparison.measured
            declared = comparison.metrics[metric]
            names = {metric, declared.columns[0]}
            cut = np.array([bool(names & set(text.split())) for text in ok["lower_bounds"]], float)
            counts_ops = len(ok) and "ops" in declared.columns
            few = _few_operations(ok) if counts_ops else np.zeros(len(ok))
            self._tables[metric] = _Tables(comparison.values(metric), comparison.arranged(cut),
                                           comparison.arranged(few))
        return self._tables[metric]

    def _rows(self, cell: int, arm: str | None, metric: str) -> _Tables:
        """None stands for the control."""
        comparison = self.comparison
        row = -1 if arm is None else comparison.arms.index(arm)
        return _Tables(*(table[cell, row]
                         for table in self._tables_of(metric or comparison.metric)))

    def trials(self, cell: int, arm: str, metric: str = "") -> Array:
        """An arm's values by block."""
        return self._rows(cell, arm, metric).values

    def value(self, cell: int, arm: str, metric: str = "") -> Value:
        key = (cell, arm, metric or self.comparison.metric, self.level)
        if key not in self._values:
            self._values[key] = self._value(cell, arm, metric)
        return self._values[key]

    def _value(self, cell: int, arm: str, metric: str) -> Value:
        rows = self._rows(cell, arm, metric)
        estimate, logarithmic = estimator.own_value(rows.values)
        mean, low, high = estimate.mean, *significance.interval(estimate, self.level, self.looks)
        if logarithmic:
            mean, low, high = map(exponential, (mean, low, high))
        elif low < 0 <= mean:
            low = 0.0
        return Value(mean, low, high, estimate.blocks, _rests_on(rows.cut_off),
                     _rests_on(rows.few_operations))

    def _contrast(self, cell: int, arms: tuple[str, str], metric: str, first: _Tables,
                  second: _Tables) -> Contrast:
        estimate = estimator.log_ratio(first.values, second.values)
        return Contrast(
            (cell,), arms, metric, Test(estimate, 0.0, self.margin, self.looks), self.level,
            may_be_higher=_rests_on(first.cut_off), may_be_lower=_rests_on(second.cut_off),
            few_operations=_rests_on(first.few_operations) or _rests_on(second.few_operations),
            has_zero=bool((first.values <= 0).any() or (second.values <= 0).any()))

    def ratio(self, cell: int, arm: str, other: str, metric: str = "") -> Contrast:
        metric = metric or self.comparison.metric
        key = (cell, arm, other, metric)
        if key not in self._ratios:
            found = self._contrast(cell, (arm, other), metric, self._rows(cell, arm, metric),
                                   self._rows(cell, other, metric))
            self._ratios[key] = replace(found, twins=self.comparison.twins(arm, other))
        return replace(self._ratios[key], level=self.level)

    def control(self, cell: int) -> Contrast:
        """The A/A check: the baseline's repeat over the baseline."""
        baseline, metric = self.comparison.baseline, self.comparison.metric
        return self._contrast(cell, (baseline, baseline), metric, self._rows(cell, None, metric),
                              self._rows(cell, baseline, metric))

    def gain(self, cells: tuple[int, int], arm: str, metric: str) -> Contrast:
        """An arm's ratio to the baseline in one cell, over that in another."""
        more, less = (self.ratio(cell, arm, self.comparison.baseline, metric) for cell in cells)
        return replace(
            more, cells=cells, test=replace(more.test, estimate=more.estimate.minus(less.estimate)),
            may_be_higher=more.may_be_higher or less.may_be_lower,
            may_be_lower=more.may_be_lower or less.may_be_higher,
            few_operations=more.few_operations or less.few_operations,
            has_zero=more.has_zero or less.has_zero)

    def bound(self, cell: int, arm: str, metric: str, bound: float) -> Contrast:
        """An arm's own value, the same that `value` gives, against a bound."""
        rows = self._rows(cell, arm, metric)
        estimate, logarithmic = estimator.own_value(rows.values)
        if bound <= 0 and not (rows.values < 0).any():
            # For a quantity that is never negative, one positive trial proves a positive mean.
            mean = math.exp(estimate.mean) if logarithmic else estimate.mean
            estimate, logarithmic = Estimate(mean, LEAST_ERROR, estimate.df, estimate.blocks), False
        threshold, margin = (math.log(bound), self.margin) if logarithmic else (
            bound, max(LEAST_MARGIN, abs(bound) * self.comparison.margin))
        return Contrast((cell,), (arm,), metric, Test(estimate, threshold, margin, self.looks),
                        self.level, logarithmic, may_be_higher=_rests_on(rows.cut_off))

    def starved(self, cell: int, arms: tuple[str, ...]) -> bool:
        """Whether work went unserved, which makes an arm's few operations look dear."""
        return any(self.value(cell, arm, UNSERVED).mean > 0 for arm in arms)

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
            return Obstacle(True, "each arm still had work waiting when its trial ended"
                            if contrast.may_be_higher and contrast.may_be_lower else
                            "work was still waiting when the trial ended, so it must be longer")
        if contrast.estimate.enough or contrast.twins:
            return None
        trials = self.rows_of(contrast.cells, contrast.arms)
        failed = trials[trials["status"] != "ok"]
        skipped = failed[failed["status"] == "skipped"]
        if len(skipped) and blocks == 0:
            return Obstacle(True, skipped["note"].iloc[0] or "skipped")
        if len(failed):
            return Obstacle(False, f"{failed['arm'].iloc[0]}: {failed['status'].iloc[0]}")
        for _, rows in trials.groupby("arm"):
            if not (self.comparison.metrics[contrast.metric].compute(rows) >= 0).any():
                return Obstacle(True, self._unmeasured(contrast.metric, rows["note"].iloc[0]))
        return Obstacle(False, f"needs at least {MIN_BLOCKS} repetitions" if blocks else "not run")

    def effort(self, contrast: Contrast) -> tuple[int, float]:
        """The further blocks that would settle an open contrast, and their windows in ns."""
        blocks = contrast.test.blocks_to_settle(self.level)
        rows = self.rows_of(contrast.cells, contrast.arms)
        windows = pd.to_numeric(rows["wall_ns"], errors="coerce")
        each = windows.groupby([rows["cell"], rows["arm"], rows["control"]]).median()
        return blocks, blocks * float(each.sum())
