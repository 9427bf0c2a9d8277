"""What an estimate shows about a threshold, and the error rate that all tests of a study share.

A test's outcome is read off its interval alone. It is *tied* if the interval lies within the
margin around the threshold, else *above* or *below* if the interval excludes the threshold, and
else *open*. The intervals' level comes from the Benjamini-Hochberg procedure. It is divided among
the looks of a sequential design (Bonferroni), so it holds at whichever look a cell stopped.
"""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Iterable

from scipy import special

from .estimator import Estimate, trimmed_count

MOST_BLOCKS = 10000


class Outcome(Enum):
    ABOVE = "above"
    BELOW = "below"
    TIED = "tied"
    OPEN = "open"


def interval(estimate: Estimate, level: float, looks: int = 1) -> tuple[float, float]:
    if not estimate.enough:
        return math.nan, math.nan
    half = -float(special.stdtrit(estimate.df, level / looks / 2)) * estimate.error
    return estimate.mean - half, estimate.mean + half


@dataclass(frozen=True)
class Test:
    """`threshold` and `margin` are on the scale of the estimate, which is mostly logarithmic."""

    estimate: Estimate
    threshold: float
    margin: float
    looks: int = 1

    @property
    def _room(self) -> float:
        """The greatest half-width of an interval that settles the test, in either way."""
        distance = abs(self.estimate.mean - self.threshold)
        return max(distance, self.margin - distance)

    def p_value(self) -> float:
        """The least level at which the test is settled."""
        if not self.estimate.enough:
            return 1.0
        tail = float(special.stdtr(self.estimate.df, -self._room / self.estimate.error))
        return min(1.0, 2 * tail * self.looks)

    def interval(self, level: float) -> tuple[float, float]:
        return interval(self.estimate, level, self.looks)

    def outcome(self, level: float) -> Outcome:
        low, high = (end - self.threshold for end in self.interval(level))
        if -self.margin <= low and high <= self.margin:
            return Outcome.TIED
        return Outcome.ABOVE if low > 0 else Outcome.BELOW if high < 0 else Outcome.OPEN

    def blocks_to_settle(self, level: float) -> int:
        """How many more blocks it would take, if the estimate and the spread stayed as they are."""
        have = blocks = self.estimate.blocks
        while blocks < MOST_BLOCKS:
            blocks += max(1, blocks // 10)
            quantile = special.stdtrit(blocks - 2 * trimmed_count(blocks) - 1,
                                       level / self.looks / 2)
            if -quantile * self.estimate.error * math.sqrt(have / blocks) < self._room:
                break
        return min(blocks, MOST_BLOCKS) - have


def shared_level(p_values: Iterable[float], rate: float) -> float:
    """The level at which at most `rate` of the settled tests are expected to be wrong.

    With k of m tests settled it is rate k / m, where intervals also keep the false coverage rate
    (Benjamini and Yekutieli, 2005). With none settled it is that of the first step, rate / m.
    """
    ranked = sorted(p_values)
    settled = max((rank for rank, p_value in enumerate(ranked, 1)
                   if p_value <= rate * rank / len(ranked)), default=1)
    return rate * settled / max(1, len(ranked))
