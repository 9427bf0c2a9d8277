"""Why the longest waits were long, from the `tail_*` columns of traced trials (docs/tails.md)."""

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

    def ranked(self) -> list[tuple[str, float]]:
        return sorted(self.shares.items(), key=lambda part: -part[1])


def _shares(effects: Effects, cell: int, arm: str, parts: list[str]) -> dict[str, float]:
    """Each trial has the same weight, so that one stall of the machine does not decide."""
    times = np.array([effects.trials(cell, arm, part) for part in parts])
    sums = np.nansum(times, axis=0)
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


def untraced_twin(effects: Effects, split: Split) -> str | None:
    """The arm that differs from this one only in not being traced."""
    comparison = effects.comparison
    wanted = {**comparison.keys_of(split.arm, split.cell), "trace": "off"}
    return next((arm for arm in comparison.arms
                 if comparison.keys_of(arm, split.cell) == wanted), None)
