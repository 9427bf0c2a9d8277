"""A row for each arm of each cell, with its value as a dot and its interval as a line."""

import functools

import numpy as np
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .axes import chart, heading, scale
from .style import Pictures, colour, inches, label

ROW_HEIGHT = 0.28
MOST_ROWS = 40


def _draw(effects: Effects, cells: list[int]) -> Figure:
    comparison = effects.comparison
    metric = comparison.metrics[comparison.metric]
    # A setting's name takes a row of its own, above its arms.
    rows = [(cell, arm) for cell in cells for arm in (None, *comparison.arms)
            if (comparison.cell_name(cell) if arm is None else effects.value(cell, arm).blocks)]
    values = {row: effects.value(cell, arm) for row, (cell, arm) in enumerate(rows)
              if arm is not None}
    names = [label(rows[row][1] or "") for row in values]
    texts = {row: "at least " * value.cut_off + metric.quantity(value.mean)
             for row, value in values.items()}
    axes = chart("", heading(metric), "", texts.values(), 0.25 + inches(names),
                 ROW_HEIGHT * len(rows))
    scale(axes, "x", [value.mean for value in values.values()], metric.unit)
    axes.set_yticks(list(values), names)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    beside = {"transform": axes.get_yaxis_transform(), "va": "center"}
    for row, (cell, arm) in enumerate(rows):
        if arm is None:
            axes.text(0.02, row, label(comparison.cell_name(cell)), fontweight="bold", **beside)
            continue
        value, own = values[row], colour(comparison.arms.index(arm))
        axes.plot(np.clip((value.low, value.high), *axes.get_xlim()), (row, row), color=own,
                  alpha=0.5)
        axes.plot(value.mean, row, "o", color=own, markersize=7,
                  markerfacecolor="white" if value.cut_off else own)
        axes.text(1.03, row, texts[row], **beside)
    return axes.figure


def pictures(effects: Effects) -> Pictures:
    """A single value makes no picture."""
    counts = {cell: sum(bool(effects.value(cell, arm).blocks) for arm in effects.comparison.arms)
              for cell in effects.cells}
    cells = [cell for cell, count in counts.items() if count and sum(counts.values()) > 1]
    each = max(1, MOST_ROWS // len(effects.comparison.arms))
    return [functools.partial(_draw, effects, cells[first:first + each])
            for first in range(0, len(cells), each)]
