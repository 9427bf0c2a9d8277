"""Lines over a numeric cell key: values and ratios to the baseline, a facet for each other key."""

import itertools
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from .. import spelling
from ..analysis.effects import Effects
from .axes import scale
from .facets import MAX_FACETS, title
from .points import BOUND, Point, draw_point, ratio_point, value_label, value_point
from .style import MARGIN_COLOUR, WIDTH, Context, label, legend, legend_height, panel, stroke

FACETS_ACROSS = 3
PANEL_HEIGHT = 1.9
ROW_HEIGHT = PANEL_HEIGHT + 0.8


def _positions(labels: list[str]) -> list[float]:
    """From 0 to 1, logarithmic if the values span a wide range. Zero sits one step to the left."""
    sizes = np.array([spelling.magnitude(text) or 0.0 for text in labels])
    positive = sizes[sizes > 0]
    if len(positive) > 1 and positive.max() / positive.min() >= 8:
        step = (positive.max() / positive.min()) ** (1 / (len(positive) - 1))
        sizes = np.log(np.where(sizes > 0, sizes, positive.min() / step))
    return list((sizes - sizes.min()) / (np.ptp(sizes) or 1))


def _key_axis(axes: Axes, key: str, labels: list[str]) -> None:
    ticks: dict[float, str] = {}
    edge = -math.inf
    for position, text in zip(_positions(labels), labels):
        half = (4 * len(text) + 4) / axes.bbox.width
        if position - half >= edge:
            ticks[position], edge = text, position + half
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlim=(-0.08, 1.08), xlabel=label(key))


def draw_series(axes: Axes, key: str, labels: list[str], series: dict[str, list[Point]],
                unit: str | None, context: Context) -> None:
    """A line for each arm, over the values of `key` that `labels` spells."""
    scale(axes, "y", sum(series.values(), []), unit)
    _key_axis(axes, key, labels)
    for index, (arm, points) in enumerate(series.items()):
        # Arms are nudged apart so that their intervals do not hide one another.
        nudge = (index - (len(series) - 1) / 2) * min(0.02, 0.14 / len(series))
        xs = [x + nudge for x in _positions(labels)]
        axes.plot(xs, [point.mean for point in points], color=context.styles[arm]["color"],
                  **stroke(index, len(series)))
        for x, point in zip(xs, points):
            draw_point(axes, "y", x, point, context.styles[arm])


def _boxes(facets: int, top: float) -> list[list[tuple[float, float, float]]]:
    """Left, top and width of each facet's two panels: side by side if alone, else stacked."""
    if facets == 1:
        return [[(1.1, top, 3.3), (5.5, top, 3.3)]]
    across = 2 if facets == 4 else min(facets, FACETS_ACROSS)
    pitch = (WIDTH - 0.55) / across
    return [[(1.1 + index % across * pitch, top + (index // across * 2 + row) * ROW_HEIGHT,
              pitch - 0.75) for row in (0, 1)] for index in range(facets)]


def draw(effects: Effects, context: Context) -> Figure:
    comparison = effects.comparison
    key = comparison.numeric_key() or ""
    sweeps = dict(itertools.islice(comparison.sweeps(key).items(), MAX_FACETS))
    entries = [*((arm, context.handle(arm)) for arm in comparison.arms),
               ("the margin", Patch(color=MARGIN_COLOUR))]
    if any(value_point(effects, cell, arm).beyond or ratio_point(effects, cell, arm).beyond
           for cell in effects.cells for arm in comparison.arms):
        entries.append(("a bound", BOUND[1]))
    boxes = _boxes(len(sweeps), legend_height([name for name, _ in entries]) + 0.1)
    figure = Figure((WIDTH, boxes[-1][1][1] + PANEL_HEIGHT + 0.5))
    legend(figure, entries)
    for (name, cells), places in zip(sweeps.items(), boxes):
        values, ratios = (panel(figure, *place, PANEL_HEIGHT) for place in places)
        labels = [comparison.cells[cell][key] for cell in cells]
        draw_series(values, key, labels, {arm: [value_point(effects, cell, arm) for cell in cells]
                                          for arm in comparison.arms},
                    comparison.metrics[comparison.metric].unit, context)
        draw_series(ratios, key, labels, {arm: [ratio_point(effects, cell, arm) for cell in cells]
                                          for arm in comparison.arms}, None, context)
        ratios.axhspan(math.exp(-effects.margin), math.exp(effects.margin), color=MARGIN_COLOUR,
                       linewidth=0, zorder=0)
        ratios.axhline(1, color=context.styles[comparison.baseline]["color"], linewidth=0.9)
        for axes in (values, ratios):
            title(axes, name)
        if places[0][0] == boxes[0][0][0]:
            values.set_ylabel(value_label(effects, "\n"))
            ratios.set_ylabel(f"ratio to {label(comparison.baseline, 24)}")
    return figure
