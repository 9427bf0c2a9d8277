"""The small plot beside a headline: each arm's value, in one cell or along its sweep."""

import math

from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .axes import scale, set_ticks
from .lines import draw_series
from .points import Point, draw_point, value_label, value_point
from .style import Context, inches, label, legend, panel

WIDTH = 3.6
ROW_HEIGHT = 0.2
MOST_ROWS = 8
MOST_LINES = 5
MOST_TICKS = 4
TEXT_SIZE = 8


def _point(effects: Effects, cell: int, arm: str) -> Point:
    """Without its interval, which holds drift that the ratio in the text has cancelled."""
    return value_point(effects, cell, arm)._replace(low=math.nan, high=math.nan)


def _rows(effects: Effects, cell: int, context: Context) -> Figure:
    """Of many arms, the best and the worst."""
    comparison = effects.comparison
    points = {arm: point for arm in comparison.arms
              if not math.isnan((point := _point(effects, cell, arm)).mean)}
    arms = sorted(points, key=lambda arm: points[arm].mean, reverse=comparison.better == "higher")
    arms = arms[:MOST_ROWS - 1] + arms[MOST_ROWS - 1:][-1:]
    left, height = 0.2 + inches(label(arm) for arm in arms), ROW_HEIGHT * (len(arms) + 0.6)
    width = max(2.0, WIDTH - left - 0.35)
    figure = Figure((left + width + 0.35, height + 0.72))
    axes = panel(figure, left, 0.42, width, height)
    scale(axes, "x", [points[arm] for arm in arms], comparison.metrics[comparison.metric].unit)
    axes.set_yticks(range(len(arms)), [label(arm) for arm in arms])
    axes.set_ylim(len(arms) - 0.3, -0.7)
    for y, arm in enumerate(arms):
        axes.hlines(y, axes.get_xlim()[0], points[arm].mean, color=context.styles[arm]["color"])
        draw_point(axes, "x", y, points[arm], context.styles[arm])
    return figure


def _sweep(effects: Effects, key: str, cells: list[int], context: Context) -> Figure:
    comparison = effects.comparison
    left, right = 0.7, 0.5 + inches(map(label, comparison.arms), TEXT_SIZE)
    width = max(1.7, WIDTH - left - right)
    figure = Figure((left + width + right, 1.85))
    axes = panel(figure, left, 0.42, width, 1.0)
    draw_series(axes, key, [comparison.cells[cell][key] for cell in cells],
                {arm: [_point(effects, cell, arm) for cell in cells]
                 for arm in comparison.arms}, comparison.metrics[comparison.metric].unit, context)
    ticks = list(zip(axes.get_yticks(), (text.get_text() for text in axes.get_yticklabels())))
    set_ticks(axes, "y", dict(ticks[::math.ceil(len(ticks) / MOST_TICKS) or 1]))
    axes.xaxis.labelpad = 1
    legend(figure, [(arm, context.handle(arm)) for arm in comparison.arms], loc="center right",
           ncol=1, fontsize=TEXT_SIZE, handlelength=1.2)
    return figure


def draw(effects: Effects, cell: int, context: Context) -> Figure:
    comparison = effects.comparison
    key = comparison.numeric_key() or ""
    cells = next(each for each in comparison.sweeps(key).values() if cell in each) if key else []
    swept = len(cells) > 2 and len(comparison.arms) <= MOST_LINES
    figure = _sweep(effects, key, cells, context) if swept else _rows(effects, cell, context)
    place = f"{comparison.name} {comparison.cell_name(cell, without=key * swept)}"
    figure.text(0.5, 1 - 0.05 / figure.get_size_inches()[1],
                f"{value_label(effects, ' ')}\n{label(place, 54)}", ha="center", va="top",
                fontsize=TEXT_SIZE)
    return figure
