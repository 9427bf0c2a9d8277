"""Throughput against the longest wait: a named point for each arm, and a picture for each cell."""

import functools

from matplotlib.figure import Figure

from ..analysis.effects import Effects, Value
from ..load.model import LONGEST_WAIT, THROUGHPUT
from .axes import chart, heading, name_lines, scale
from .style import BOUNDS, Pictures, colour


def _points(effects: Effects, cell: int) -> dict[str, tuple[Value, Value]]:
    found = {arm: (effects.value(cell, arm, LONGEST_WAIT), effects.value(cell, arm, THROUGHPUT))
             for arm in effects.comparison.arms}
    return {arm: (x, y) for arm, (x, y) in found.items() if x.mean > 0 and y.mean > 0}


def _draw(effects: Effects, cell: int) -> Figure:
    comparison, points = effects.comparison, _points(effects, cell)
    wait, speed = comparison.metrics[LONGEST_WAIT], comparison.metrics[THROUGHPUT]
    cut_off = any(x.cut_off for x, _ in points.values())
    axes = chart(comparison.cell_name(cell), heading(wait) + BOUNDS * cut_off,
                 heading(speed, "\n"), points)
    scale(axes, "x", [x.mean for x, _ in points.values()], wait.unit)
    scale(axes, "y", [y.mean for _, y in points.values()], speed.unit)
    ends = {}
    for arm, (x, y) in points.items():
        own = colour(comparison.arms.index(arm))
        axes.plot(x.mean, y.mean, "o", color=own, markersize=8,
                  markerfacecolor="white" if x.cut_off else own)
        ends[arm] = (x.mean, y.mean, own)
    name_lines(axes, ends)
    return axes.figure


def pictures(effects: Effects) -> Pictures:
    return [functools.partial(_draw, effects, cell) for cell in effects.cells
            if len(_points(effects, cell)) > 1]
