"""Dots and intervals, a row for each arm of each cell: values beside ratios to the baseline."""

import math

from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .axes import scale
from .points import BOUND, draw_point, ratio_point, value_label, value_point
from .style import MARGIN_COLOUR, WIDTH, Context, inches, label, legend, panel

ROW_HEIGHT = 0.21
MAX_HEIGHT = 60.0
LEAST_PANEL_WIDTH = 2.8


def draw(effects: Effects, context: Context) -> Figure:
    comparison = effects.comparison
    pitch = len(comparison.arms) + 0.7
    rows = {(cell, arm): cell * pitch + index
            for cell in effects.cells for index, arm in enumerate(comparison.arms)}
    labels = [f"{label(comparison.cell_name(cell))}   {label(arm)}".strip()
              if arm == comparison.arms[0] else label(arm) for cell, arm in rows]
    values = [value_point(effects, cell, arm) for cell, arm in rows]
    ratios = [ratio_point(effects, cell, arm) for cell, arm in rows]
    has_bounds = any(point.beyond for point in values + ratios)
    height = min(MAX_HEIGHT, (len(comparison.cells) * pitch + 0.7) * ROW_HEIGHT)
    left, top, panels = 0.25 + inches(labels), 0.1 + 0.25 * has_bounds, 1 + bool(effects.rivals)
    width = max(LEAST_PANEL_WIDTH, (WIDTH - left) / panels - 0.45)
    figure = Figure((left + panels * (width + 0.45), top + height + 0.7))
    if has_bounds:
        legend(figure, [BOUND])
    pair = [panel(figure, left + column * (width + 0.5), top, width, height) for column in (0, 1)]
    units = (comparison.metrics[comparison.metric].unit, None)
    for axes, points, unit, names in zip(pair, (values, ratios), units, (labels, [""] * len(rows))):
        scale(axes, "x", points, unit)
        axes.set_yticks(list(rows.values()), names)
        axes.set_ylim(max(rows.values()) + 0.8, -0.8)
        for ((_, arm), y), point in zip(rows.items(), points):
            draw_point(axes, "x", y, point, context.styles[arm])
    pair[1].axvspan(math.exp(-effects.margin), math.exp(effects.margin), color=MARGIN_COLOUR,
                    linewidth=0, zorder=0)
    pair[1].axvline(1, color=context.styles[comparison.baseline]["color"], linewidth=0.9)
    pair[0].set_xlabel(value_label(effects, "\n"))
    pair[1].set_xlabel(f"ratio to {label(comparison.baseline, 36)}\n(grey: the margin)")
    pair[1].set_visible(bool(effects.rivals))
    return figure
