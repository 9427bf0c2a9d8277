"""An estimate held against a threshold, and what the trials allow it to claim."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Hashable

from .estimator import Estimate

# Plain means that keep the verdict still tell another story if they move a ratio by more than this
# factor, and by more than half of its distance from 1.
ANOTHER_SIZE = math.log(1.25)


class Outcome(Enum):
    """*Tied* if the interval lies within the margin around the threshold, else *above* or *below*
    if it excludes the threshold, and else *open*."""

    ABOVE = "above"
    BELOW = "below"
    TIED = "tied"
    OPEN = "open"


def exponential(logarithm: float) -> float:
    """A wide interval on few blocks can exceed every float."""
    return math.inf if logarithm > 700 else math.exp(logarithm)


def direction(better: str | None) -> int:
    return {"higher": 1, "lower": -1}.get(better or "", 0)


@dataclass(frozen=True)
class Contrast:
    """The ratio of the first arm to the second, or one arm's own value, against a threshold.

    With two cells, it is the ratio in the first cell over that in the second. `margin`,
    `threshold` and `untrimmed` are on the scale of the estimate, which is mostly logarithmic.
    """

    cells: tuple[int, ...]
    arms: tuple[str, ...]
    metric: str
    estimate: Estimate
    level: float
    margin: float
    threshold: float = 0.0
    logarithmic: bool = True
    # The same figure from the plain means of all trials, and how much worse each arm is in it.
    untrimmed: float = math.nan
    slowdowns: tuple[float, ...] = ()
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
    def identity(self) -> Hashable:
        """The same for a test and for that test with its arms exchanged."""
        order = 1 if list(self.arms) == sorted(self.arms) else -1
        return self.metric, self.cells, frozenset(self.arms), order * self.threshold

    @property
    def testable(self) -> bool:
        return self.estimate.enough and not self.twins and not self.both_starved

    @property
    def both_starved(self) -> bool:
        return self.may_be_higher and self.may_be_lower

    @property
    def is_bound(self) -> bool:
        return self.may_be_higher or self.may_be_lower or self.few_operations

    @cached_property
    def _outcome_of_interval(self) -> Outcome:
        low, high = (end - self.threshold for end in self.interval())
        if -self.margin <= low and high <= self.margin:
            return Outcome.TIED
        return Outcome.ABOVE if low > 0 else Outcome.BELOW if high < 0 else Outcome.OPEN

    @property
    def outcome(self) -> Outcome:
        if self.twins:
            return Outcome.TIED
        found = self._outcome_of_interval
        in_doubt = (self.may_be_higher and found is not Outcome.ABOVE
                    or self.may_be_lower and found is not Outcome.BELOW)
        return Outcome.OPEN if in_doubt else found

    @property
    def cut_off(self) -> bool:
        """Whether only a longer window could settle it, and no number of blocks."""
        return self.estimate.enough and self.outcome is Outcome.OPEN and (
            not self.testable or self._outcome_of_interval is not Outcome.OPEN)

    @property
    def _shift(self) -> float:
        """How far slow runs move the figure; 0 unless they take it out of the interval."""
        if not self.testable or self.has_zero or max(self.slowdowns, default=0) <= self.margin:
            return 0.0
        low, high = self.interval()
        return 0.0 if low <= self.untrimmed <= high else abs(self.untrimmed - self.estimate.mean)

    @property
    def overturned(self) -> bool:
        """Whether rare slow runs put the plain means on another side of the threshold."""
        is_target = len(self.arms) == 1 or self.threshold != 0
        margin = 0.0 if is_target else self.margin
        typical, plain = ((each > self.threshold + margin) - (each < self.threshold - margin)
                          for each in (self.estimate.mean, self.untrimmed))
        return self._shift > margin and typical != plain

    @property
    def slow_arm(self) -> str | None:
        """The arm whose rare slow runs change the answer, in its side or much in its size."""
        resized = len(self.arms) == 2 and self._shift > max(ANOTHER_SIZE,
                                                            abs(self.estimate.mean) / 2)
        return (self.arms[self.slowdowns.index(max(self.slowdowns))]
                if self.overturned or resized else None)

    @property
    def average(self) -> float:
        """What `figures()[0]` would be from the plain means of all trials."""
        return exponential(self.untrimmed) if self.logarithmic else self.untrimmed

    def sign(self, better: str | None) -> int:
        """+1 if it is settled on the better side, -1 if on the worse, and else 0."""
        side = {Outcome.ABOVE: 1, Outcome.BELOW: -1}.get(self.outcome, 0)
        return side * direction(better)

    def advantage(self, better: str | None) -> float:
        """How far the estimate lies on the better side of the threshold."""
        distance = self.estimate.mean - self.threshold
        return 0.0 if math.isnan(distance) else distance * direction(better)

    def interval(self) -> tuple[float, float]:
        return self.estimate.interval(self.level)

    def figures(self) -> tuple[float, ...]:
        """The estimate and the ends of its interval, as ratios or in the metric's unit."""
        found = (self.estimate.mean, *self.interval())
        return tuple(map(exponential, found)) if self.logarithmic else found

    def against(self, threshold: float) -> "Contrast":
        return replace(self, threshold=threshold)

    def over(self, other: "Contrast") -> "Contrast":
        """This ratio over an independent one."""
        return replace(
            self, cells=self.cells + other.cells, estimate=self.estimate.minus(other.estimate),
            untrimmed=self.untrimmed - other.untrimmed,
            slowdowns=tuple(map(max, self.slowdowns, other.slowdowns)),
            may_be_higher=self.may_be_higher or other.may_be_lower,
            may_be_lower=self.may_be_lower or other.may_be_higher,
            few_operations=self.few_operations or other.few_operations,
            has_zero=self.has_zero or other.has_zero)
