"""Throughput against longest wait: a labelled point for each arm, a facet for each cell."""

import itertools

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .facets import facets
from .style import Context, Point, scale, shorten

# In pixels.
LETTER_WIDTH, LINE_HEIGHT, GAP = 6.5, 12.0, 6.0

Box = tuple[float, float, float]


def _points(effects: Effects, cell: int) -> dict[str, tuple[Point, Point]]:
    found = {arm: (effects.value(cell, arm, "max_ns"), effects.value(cell, arm, "ops_per_s"))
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
        name, colour = shorten(arm, 18), context.styles[arm]["color"]
        left, right, middle = _free_place(axes, x, y, LETTER_WIDTH * len(name), taken)
        taken.append((left - 2 * GAP, right + 2 * GAP, middle))
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "linestyle": ":"}
        axes.annotate(name, (points[arm][0][0], points[arm][1][0]),
                      ((left if left > x else right) - x, middle - y), textcoords="offset pixels",
                      ha="left" if left > x else "right", va="center", color=colour, fontsize=8,
                      arrowprops=leader if abs(middle - y) > LINE_HEIGHT else None)


def draw(effects: Effects, context: Context) -> Figure:
    cells = {cell: points for cell in effects.cells if (points := _points(effects, cell))}
    figure, panels = facets(effects, list(cells), context, (
        "longest wait (left is better)", "throughput\n(higher is better)"),
        with_legend=False)
    for cell, points in cells.items():
        axes = panels[cell]
        for arm, (x, y) in points.items():
            line = {"color": context.styles[arm]["color"], "linewidth": 0.8, "alpha": 0.6}
            axes.plot(x[1:], [y[0]] * 2, [x[0]] * 2, y[1:], **line)
            axes.plot([x[0]], [y[0]], zorder=3, **context.styles[arm])
        scale(axes, "x", [x for x, _ in points.values()], "ns", logarithmic=True)
        scale(axes, "y", [y for _, y in points.values()], "per_s", logarithmic=True)
        _label(axes, points, context)
    return figure
