"""Whether a result depends on how far apart the CPUs were, by the column `cpu_distance`.

The host of a virtual machine moves its CPUs during a study. A verdict rests on all blocks, and so
on the mix of distances that the host chose. Here each distance is taken by itself, and a ratio uses
only the blocks in which both arms met that distance.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ..load.metrics import Array
from . import estimator
from .effects import Effects
from .estimator import Estimate
from .significance import Outcome, Test

DISTANCES = ("siblings", "near", "apart", "far")


class Dependence(NamedTuple):
    """The logarithm of an arm's ratio to the baseline, or of the baseline's own value."""

    cell: int
    arm: str
    by_distance: dict[str, Estimate]

    @property
    def gap(self) -> Estimate:
        first, second = self.by_distance.values()
        return first.minus(second)


def _distances(effects: Effects) -> Array:
    """An index into DISTANCES by cell, arm and block."""
    column = effects.comparison.measured["cpu_distance"]
    return effects.comparison.arranged(np.array(
        [DISTANCES.index(name) if name in DISTANCES else np.nan for name in column], float))


def _by_distance(effects: Effects, distances: Array, cell: int, arm: str) -> dict[str, Estimate]:
    comparison = effects.comparison
    own, base = (effects.trials(cell, name) for name in (arm, comparison.baseline))
    rows = [comparison.arms.index(name) for name in (arm, comparison.baseline)]
    if (own <= 0).any() or (base <= 0).any():
        return {}
    found = {}
    for index, name in enumerate(DISTANCES):
        alike = (distances[cell, rows] == index).all(axis=0)
        if alike.sum() >= estimator.MIN_BLOCKS:
            found[name] = (estimator.own_value(own[alike])[0] if arm == comparison.baseline
                           else estimator.log_ratio(own[alike], base[alike]))
    return {name: estimate for name, estimate in found.items() if estimate.enough}


def dependences(effects: Effects) -> list[Dependence]:
    """Those that are settled and exceed the margin, the largest first.

    Nobody planned these tests, so the level is divided among all of a comparison's.
    """
    if "cpu_distance" not in effects.comparison.measured or effects.comparison.measured.empty:
        return []
    distances = _distances(effects)
    candidates = [
        Dependence(cell, arm, dict(pair)) for cell in effects.cells
        for arm in effects.comparison.arms
        for pair in itertools.combinations(_by_distance(effects, distances, cell, arm).items(), 2)]
    settled = [each for each in candidates if abs(each.gap.mean) > effects.margin
               and Test(each.gap, 0.0, effects.margin, effects.looks).outcome(
                   effects.level / len(candidates)) in (Outcome.ABOVE, Outcome.BELOW)]
    return sorted(settled, key=lambda each: -abs(each.gap.mean))
