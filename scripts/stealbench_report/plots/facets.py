"""A figure with a panel for each cell, under one legend."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .style import WIDTH, Context, legend, legend_height, panel, shorten

ACROSS = 3
PANEL_HEIGHT = 2.2
ROW_HEIGHT = PANEL_HEIGHT + 0.75


def facets(effects: Effects, cells: list[int], context: Context, labels: tuple[str, str],
           with_legend: bool = True) -> tuple[Figure, dict[int, Axes]]:
    comparison = effects.comparison
    top = legend_height(comparison.arms) if with_legend else 0.3
    across = 2 if len(cells) == 4 else min(len(cells), ACROSS)
    pitch = (WIDTH - 0.55) / across
    figure = Figure((WIDTH, top + math.ceil(len(cells) / across) * ROW_HEIGHT - 0.2))
    if with_legend:
        legend(figure, comparison.arms, context)
    panels = {}
    for index, cell in enumerate(cells):
        row, column = divmod(index, across)
        axes = panel(figure, 1.1 + column * pitch, top + row * ROW_HEIGHT, pitch - 0.75,
                     PANEL_HEIGHT)
        axes.set(title=shorten(comparison.cell_name(cell)), xlabel=labels[0],
                 ylabel="" if column else labels[1])
        panels[cell] = axes
    return figure, panels
