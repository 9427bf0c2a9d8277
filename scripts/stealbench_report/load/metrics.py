"""A metric, as study.json declares it. This module knows no metric by name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import spelling

Array = NDArray[np.float64]
# No measurement is this large or its inverse this small, and their ratios would overflow.
LARGEST = 1e40


@dataclass(frozen=True)
class Formula:
    numerator: str
    denominator: str
    scale: float


@dataclass(frozen=True)
class Metric:
    """Without a formula, it is the column of its name. Without `better`, it only describes."""

    name: str
    label: str
    unit: str = ""
    better: str | None = None
    formula: Formula | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.formula.numerator, self.formula.denominator) if self.formula else (self.name,)

    def compute(self, trials: pd.DataFrame) -> Array:
        """Its value in each trial; NaN where it was not measured."""
        if any(name not in trials for name in self.columns):
            return np.full(len(trials), np.nan)
        parts = [pd.to_numeric(trials[name], errors="coerce").to_numpy(float)
                 for name in self.columns]
        values = parts[0]
        if self.formula:
            # A window without an operation counts as one with a single one, to have a ratio.
            above, below = (np.maximum(part, 1) if name == "ops" else part
                            for name, part in zip(self.columns, parts))
            with np.errstate(all="ignore"):
                values = above / below * self.formula.scale
        size = np.abs(values)
        return np.where((size == 0) | (1 / LARGEST < size) & (size < LARGEST), values, np.nan)

    def quantity(self, value: float) -> str:
        return spelling.quantity(value, self.unit)
