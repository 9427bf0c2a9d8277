"""A test together with what it is about, and what the trials allow it to claim."""

import math
from dataclasses import dataclass, replace
from typing import Hashable

from .estimator import Estimate
from .significance import Outcome, Test

# A lower bound grows with the window's length, so beyond this its size says nothing more.
LARGEST_BOUND = 1000.0


def exponential(logarithm: float) -> float:
    """A wide interval on few blocks can exceed every float."""
    return math.inf if logarithm > 700 else math.exp(logarithm)


@dataclass(frozen=True)
class Contrast:
    """The ratio of the first arm to the second, or one arm's own value, against a threshold.

    With two cells, it is the ratio in the first cell over that in the second.
    """

    cells: tuple[int, ...]
    arms: tuple[str, ...]
    metric: str
    test: Test
    level: float
    logarithmic: bool = True
    # The window cut off the values above the fraction bar, or those below it.
    may_be_higher: bool = False
    may_be_lower: bool = False
    few_operations: bool = False
    # The values were shifted to have logarithms, so the ratio has a direction but no size.
    has_zero: bool = False
    twins: bool = False

    @property
    def cell(self) -> int:
        return self.cells[0]

    @property
    def estimate(self) -> Estimate:
        return self.test.estimate

    @property
    def identity(self) -> Hashable:
        """The same for a test and for that test with its arms exchanged."""
        turn = 1 if list(self.arms) == sorted(self.arms) else -1
        return self.metric, self.cells, frozenset(self.arms), turn * self.test.threshold

    @property
    def testable(self) -> bool:
        return self.estimate.enough and not self.twins and not (
            self.may_be_higher and self.may_be_lower)

    @property
    def is_bound(self) -> bool:
        return self.may_be_higher or self.may_be_lower or self.few_operations

    def _allows(self, outcome: Outcome) -> bool:
        return not (self.may_be_higher and outcome is not Outcome.ABOVE
                    or self.may_be_lower and outcome is not Outcome.BELOW)

    @property
    def outcome(self) -> Outcome:
        if self.twins:
            return Outcome.TIED
        found = self.test.outcome(self.level)
        return found if self._allows(found) else Outcome.OPEN

    @property
    def cut_off(self) -> bool:
        """Whether only a longer window could settle it, and no number of blocks."""
        return self.estimate.enough and self.outcome is Outcome.OPEN and (
            not self.testable or self.test.outcome(self.level) is not Outcome.OPEN)

    def sign(self, better: str | None) -> int:
        """+1 if it is settled on the better side, -1 if on the worse, and else 0."""
        side = {Outcome.ABOVE: 1, Outcome.BELOW: -1}.get(self.outcome, 0)
        return side * direction(better)

    def advantage(self, better: str | None) -> float:
        """How far the estimate lies on the better side of the threshold."""
        distance = self.estimate.mean - self.test.threshold
        return 0.0 if math.isnan(distance) else distance * direction(better)

    def interval(self) -> tuple[float, float]:
        return self.test.interval(self.level)

    def figures(self) -> tuple[float, ...]:
        """The estimate and the ends of its interval, as ratios or in the metric's unit."""
        found = (self.estimate.mean, *self.interval())
        return tuple(map(exponential, found)) if self.logarithmic else found

    def least_factor(self) -> float | None:
        """By how much the arms differ at least: the interval's nearer end, rounded down."""
        low, high = self.interval()
        side, nearer = (Outcome.ABOVE, low) if self.estimate.mean > 0 else (Outcome.BELOW, -high)
        if not (nearer > 0 and self._allows(side)):
            return None
        factor = min(LARGEST_BOUND, exponential(nearer))
        step = 10.0 ** math.floor(math.log10(factor)) if factor >= 10 else 0.1
        return math.floor(factor / step) * step

    def against(self, threshold: float) -> "Contrast":
        return replace(self, test=replace(self.test, threshold=threshold))


def direction(better: str | None) -> int:
    return {"higher": 1, "lower": -1}.get(better or "", 0)
