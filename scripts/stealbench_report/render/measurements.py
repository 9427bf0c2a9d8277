"""The table of all that one comparison measured."""

from typing import NamedTuple

import numpy as np

from .. import spelling
from ..analysis.effects import Effects
from ..load.model import EXPLAINING, HARDWARE, LONGEST_WAIT, THROUGHPUT, Comparison
from . import sentences


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _has(comparison: Comparison, metric: str) -> bool:
    return not np.isnan(comparison.values(metric)).all()


def asked(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys([comparison.metric, *(
        line.metric for line in comparison.expect + comparison.require), *comparison.show]))


def shown(comparison: Comparison) -> list[str]:
    """Where there are waits to weigh, throughput stands beside them."""
    extra = [THROUGHPUT] * _has(comparison, LONGEST_WAIT) + list(EXPLAINING)
    return [name for name in dict.fromkeys(asked(comparison) + extra) if _has(comparison, name)]


def withheld(comparison: Comparison) -> list[str]:
    """The counters' metrics that would mislead, and so stay off the page."""
    return [name for name in shown(comparison) if comparison.unfair_counters
            and comparison.metrics[name].columns[0] in (*HARDWARE, *comparison.events)]


def _row(effects: Effects, cell: int, arm: str, others: list[str]) -> list[str]:
    comparison = effects.comparison
    contrast, own = effects.ratio(cell, arm, comparison.baseline), effects.value(cell, arm)
    is_rival = arm != comparison.baseline
    upset = any(effects.ratio(cell, each, comparison.baseline).slow_arm for each in effects.rivals)
    return [*(comparison.cells[cell].get(key, "") * (arm == comparison.arms[0])
              for key in comparison.varying_keys()),
            arm, sentences.value(effects, cell, arm),
            sentences.ratio(contrast) * is_rival, sentences.interval(contrast) * is_rival,
            comparison.metrics[comparison.metric].quantity(own.average) * upset,
            *(sentences.value(effects, cell, arm, name) for name in others), str(own.blocks)]


def table(effects: Effects) -> Table:
    """A row for each arm in each cell. Columns that would be empty are left out."""
    comparison = effects.comparison
    if not (measured := shown(comparison)):
        return Table([], [])
    others = [name for name in measured if name not in (comparison.metric, *withheld(comparison))]
    header = [*comparison.varying_keys(), "alternative",
              comparison.metrics[comparison.metric].label, f"ratio to {comparison.baseline}",
              f"{spelling.confidence(comparison.level)} interval", "mean with slow runs",
              *(comparison.metrics[name].label for name in others), "repetitions"]
    rows = [_row(effects, cell, arm, others) for cell in effects.cells for arm in comparison.arms]
    filled = [column for column in range(len(header)) if any(row[column] for row in rows)]
    return Table([header[column] for column in filled],
                 [[row[column] for column in filled] for row in rows])
