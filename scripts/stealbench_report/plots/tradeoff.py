"""Throughput against longest wait: a labelled point for each arm, a facet for each cell."""

import itertools

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from ..load.model import LONGEST_WAIT, THROUGHPUT
from .axes import scale
from .facets import facets
from .points import Point, draw_point, value_point
from .style import Context, label

# In pixels.
LETTER_WIDTH, LINE_HEIGHT, GAP = 6.5, 12.0, 6.0
# More arms or longer names than these get a legend, as their labels would cover each other.
MOST_LABELS, LONGEST_LABEL = 6, 18

Box = tuple[float, float, float]


def _points(effects: Effects, cell: int) -> dict[str, tuple[Point, Point]]:
    found = {arm: (value_point(effects, cell, arm, LONGEST_WAIT),
                   value_point(effects, cell, arm, THROUGHPUT))
             for arm in effects.comparison.arms}
    return {arm: (x, y) for arm, (x, y) in found.items() if x[0] > 0 and y[0] > 0}


def possible(effects: Effects) -> bool:
    return any(_points(effects, cell) for cell in effects.cells)


def _free_place(axes: Axes, x: float, y: float, width: float, taken: list[Box]) -> Box:
    """The left, right and middle height of the nearest box in the panel that covers no other."""
    frame = axes.bbox
    boxes = [(left, left + width, y + side * (step + 0.7) * LINE_HEIGHT)
             for step, side, left in itertools.product(range(15), (1, -1),
                                                       (x + GAP, x - GAP - width))]
    return next((box for box in boxes
                 if frame.x0 < box[0] and box[1] < frame.x1 + 2 * GAP
                 and frame.y0 + GAP < box[2] < frame.y1 - GAP
                 and not any(box[0] < right and left < box[1] and abs(box[2] - middle) < LINE_HEIGHT
                             for left, right, middle in taken)), boxes[0])


def _label(axes: Axes, points: dict[str, tuple[Point, Point]], context: Context) -> None:
    pixels = {arm: axes.transData.transform((x[0], y[0])) for arm, (x, y) in points.items()}
    taken = [(x - GAP + 1, x + GAP - 1, y) for x, y in pixels.values()]
    for arm, (x, y) in pixels.items():
        name, colour = label(arm), context.styles[arm]["color"]
        left, right, middle = _free_place(axes, x, y, LETTER_WIDTH * len(name), taken)
        taken.append((left - 2 * GAP, right + 2 * GAP, middle))
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "linestyle": ":"}
        axes.annotate(name, (points[arm][0][0], points[arm][1][0]),
                      ((left if left > x else right) - x, middle - y), textcoords="offset pixels",
                      ha="left" if left > x else "right", va="center", color=colour, fontsize=8,
                      arrowprops=leader if abs(middle - y) > LINE_HEIGHT else None)


def draw(effects: Effects, context: Context) -> Figure:
    comparison = effects.comparison
    cells = {cell: points for cell in effects.cells if (points := _points(effects, cell))}
    labelled = len(comparison.arms) <= MOST_LABELS and all(
        len(arm) <= LONGEST_LABEL for arm in comparison.arms)
    wait, speed = comparison.metrics[LONGEST_WAIT], comparison.metrics[THROUGHPUT]
    figure, panels = facets(effects, list(cells), context, (label(wait.label), label(speed.label)),
                            with_legend=not labelled)
    for cell, axes in panels.items():
        points = cells[cell]
        scale(axes, "x", [x for x, _ in points.values()], wait.unit, logarithmic=True)
        scale(axes, "y", [y for _, y in points.values()], speed.unit, logarithmic=True)
        for arm, (x, y) in points.items():
            draw_point(axes, "y", x.mean, y, context.styles[arm])
            draw_point(axes, "x", y.mean, x, context.styles[arm])
        if labelled:
            _label(axes, points, context)
    return figure
