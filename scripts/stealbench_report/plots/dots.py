"""Dots and intervals, a row for each arm of each cell: values beside ratios to the baseline."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .style import (NOISE_COLOUR, WIDTH, Context, Point, panel, ratio_point, scale, shorten,
                    value_label)

ROW_HEIGHT = 0.21
MAX_HEIGHT = 60.0


def _dots(axes: Axes, rows: dict[tuple[int, str], float], points: list[Point],
          context: Context) -> None:
    for ((_, arm), y), (mean, low, high) in zip(rows.items(), points):
        axes.plot([low, high], [y, y], color=context.styles[arm]["color"])
        axes.plot([mean], [y], **context.styles[arm])


def draw(effects: Effects, context: Context) -> Figure:
    comparison = effects.comparison
    pitch = len(comparison.arms) + 0.7
    rows = {(cell, arm): cell * pitch + index
            for cell in effects.cells for index, arm in enumerate(comparison.arms)}
    labels = [f"{shorten(comparison.cell_name(cell), 30)}   {shorten(arm, 26)}".strip()
              if arm == comparison.arms[0] else shorten(arm, 26) for cell, arm in rows]
    height = min(MAX_HEIGHT, (len(comparison.cells) * pitch + 0.7) * ROW_HEIGHT)
    left = 0.35 + 0.075 * max(map(len, labels))
    width = (WIDTH - left - 0.8) / (2 if effects.rivals else 1)
    figure = Figure((WIDTH, height + 0.65))
    pair = [panel(figure, left + column * (width + 0.5), 0.1, width, height) for column in (0, 1)]
    values = [effects.value(cell, arm) for cell, arm in rows]
    ratios = [ratio_point(effects, cell, arm) for cell, arm in rows]
    for cell in effects.cells:
        floor = math.exp(effects.sample().floor(cell))
        pair[1].fill_betweenx([cell * pitch - 0.5, (cell + 1) * pitch - 1.2], 1 / floor, floor,
                              color=NOISE_COLOUR, linewidth=0)
    pair[1].axvline(1, color=context.styles[comparison.baseline]["color"], linewidth=0.9)
    for axes, points, unit in zip(pair, (values, ratios),
                                  (comparison.metrics[comparison.metric].unit, None)):
        _dots(axes, rows, points, context)
        scale(axes, "x", points, unit)
        axes.set_yticks(list(rows.values()), labels if unit is not None else [""] * len(labels))
        axes.set_ylim(max(rows.values()) + 0.8, -0.8)
    pair[0].set_xlabel(value_label(effects, " "))
    pair[1].set_xlabel(f"ratio to {shorten(comparison.baseline, 22)} (grey: A/A noise)")
    pair[1].set_visible(bool(effects.rivals))
    return figure
