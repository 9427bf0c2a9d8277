"""Lines over a numeric cell key: values and ratios to the baseline, a facet for each other key."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from .. import spelling
from ..analysis.effects import Effects
from .style import (NOISE_COLOUR, WIDTH, Context, Point, legend, legend_height, panel, ratio_point,
                    scale, shorten, value_label)

FACETS_ACROSS = 3
PANEL_HEIGHT = 1.9
ROW_HEIGHT = PANEL_HEIGHT + 0.7


def _positions(labels: list[str]) -> list[float]:
    """From 0 to 1, logarithmic if the values span a wide range. Zero sits one step to the left."""
    sizes = np.array([spelling.magnitude(label) or 0.0 for label in labels])
    positive = sizes[sizes > 0]
    if len(positive) > 1 and positive.max() / positive.min() >= 8:
        step = (positive.max() / positive.min()) ** (1 / (len(positive) - 1))
        sizes = np.log(np.where(sizes > 0, sizes, positive.min() / step))
    return list((sizes - sizes.min()) / (np.ptp(sizes) or 1))


def _key_axis(axes: Axes, key: str, labels: list[str], inches: float) -> None:
    ticks: dict[float, str] = {}
    edge = -math.inf
    for position, label in zip(_positions(labels), labels):
        half = (0.04 * len(label) + 0.04) / inches
        if position - half >= edge:
            ticks[position], edge = label, position + half
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlim=(-0.08, 1.08), xlabel=shorten(key))


def _series(axes: Axes, xs: list[float], points: dict[str, list[Point]], context: Context) -> None:
    for index, (arm, series) in enumerate(points.items()):
        # Arms are nudged apart so that their intervals do not hide one another.
        nudged = np.array(xs) + (index - (len(points) - 1) / 2) * min(0.012, 0.06 / len(points))
        mean, low, high = np.array(series).T
        axes.plot(nudged, mean, **context.styles[arm])
        known = np.isfinite(low) & np.isfinite(high)  # Matplotlib warns of the others.
        axes.vlines(nudged[known], low[known], high[known], color=context.styles[arm]["color"],
                    linewidth=0.9)


def _facet(pair: list[Axes], effects: Effects, cells: list[int], key: str,
           context: Context) -> tuple[list[Point], list[Point]]:
    comparison = effects.comparison
    xs = _positions([comparison.cells[cell][key] for cell in cells])
    values = {arm: [effects.value(cell, arm) for cell in cells] for arm in comparison.arms}
    ratios = {arm: [ratio_point(effects, cell, arm) for cell in cells]
              for arm in effects.rivals}
    floors = np.array([effects.sample().floor(cell) for cell in cells])
    floors = np.pad(floors, 1, mode="edge")
    pair[1].fill_between([-1, *xs, 2], np.exp(-floors), np.exp(floors), color=NOISE_COLOUR,
                         linewidth=0)
    pair[1].axhline(1, color=context.styles[comparison.baseline]["color"], linewidth=0.9)
    _series(pair[0], xs, values, context)
    _series(pair[1], xs, ratios, context)
    return sum(values.values(), []), sum(ratios.values(), [])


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
    sweeps = comparison.sweeps(key)
    names = [*comparison.arms, "A/A noise"]
    boxes = _boxes(len(sweeps), legend_height(names))
    figure = Figure((WIDTH, boxes[-1][1][1] + PANEL_HEIGHT + 0.5))
    legend(figure, names, context)
    for (name, cells), places in zip(sweeps.items(), boxes):
        pair = [panel(figure, *place, PANEL_HEIGHT) for place in places]
        values, ratios = _facet(pair, effects, cells, key, context)
        scale(pair[0], "y", values, comparison.metrics[comparison.metric].unit)
        scale(pair[1], "y", ratios, None)
        for axes, (_, _, width) in zip(pair, places):
            _key_axis(axes, key, [comparison.cells[cell][key] for cell in cells], width)
            axes.set_title(shorten(name))
        if places[0][0] == boxes[0][0][0]:
            pair[0].set_ylabel(value_label(effects, "\n"))
            pair[1].set_ylabel(f"ratio to {shorten(comparison.baseline, 22)}")
    return figure
