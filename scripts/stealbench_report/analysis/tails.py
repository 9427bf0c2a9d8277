"""Why the longest waits were long, from the `tail_*` columns (docs/workloads.md)."""

from typing import NamedTuple

import numpy as np

from ..load.model import TAIL
from .effects import Effects

WHOLE = "tail_ns"


class Split(NamedTuple):
    """`shares` has each cause's share of the longest waits, by its column. They add up to 1."""

    cell: int
    arm: str
    shares: dict[str, float]


def _shares(effects: Effects, cell: int, arm: str, parts: list[str]) -> dict[str, float]:
    """Each trial has the same weight, so that one stall of the machine does not decide."""
    times = np.array([effects.trials(cell, arm, part) for part in parts])
    # Without the kernel's records of preemption, that time would be blamed on other causes.
    informed = ~np.isnan(times[["preempted" in part for part in parts]]).all(axis=0)
    sums = np.nansum(times, axis=0) * informed
    if not (sums > 0).any():
        return {}
    means = (np.nan_to_num(times[:, sums > 0]) / sums[sums > 0]).mean(axis=1)
    return {part: float(mean) for part, mean in zip(parts, means) if mean > 0}


def splits(effects: Effects) -> list[Split]:
    comparison = effects.comparison
    parts = [name for name in comparison.metrics if TAIL.fullmatch(name) and name != WHOLE]
    if not parts or WHOLE not in comparison.metrics:
        return []
    return [Split(cell, arm, shares) for cell in effects.cells for arm in comparison.arms
            if (shares := _shares(effects, cell, arm, parts))]
