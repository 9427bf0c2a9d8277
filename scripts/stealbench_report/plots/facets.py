"""A figure with a panel for each cell, under one legend."""

import math
import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from .axes import LETTER_PIXELS
from .style import WIDTH, Context, label, legend, legend_height, panel

ACROSS = 3
MAX_FACETS = 48
PANEL_HEIGHT = 2.2
ROW_HEIGHT = PANEL_HEIGHT + 0.85


def title(axes: Axes, text: str) -> None:
    axes.set_title(textwrap.fill(label(text), int(axes.bbox.width / LETTER_PIXELS) + 8,
                                 break_long_words=False))


def facets(effects: Effects, cells: list[int], context: Context, labels: tuple[str, str],
           with_legend: bool = True) -> tuple[Figure, dict[int, Axes]]:
    comparison, cells = effects.comparison, cells[:MAX_FACETS]
    top = 0.1 + (legend_height(comparison.arms) if with_legend else 0.3)
    across = 2 if len(cells) == 4 else min(len(cells), ACROSS)
    pitch = (WIDTH - 0.55) / across
    figure = Figure((WIDTH, top + math.ceil(len(cells) / across) * ROW_HEIGHT - 0.3))
    if with_legend:
        legend(figure, [(arm, context.handle(arm)) for arm in comparison.arms])
    panels = {}
    for index, cell in enumerate(cells):
        row, column = divmod(index, across)
        axes = panel(figure, 1.1 + column * pitch, top + row * ROW_HEIGHT, pitch - 0.75,
                     PANEL_HEIGHT)
        axes.set(xlabel=labels[0], ylabel="" if column else labels[1])
        title(axes, comparison.cell_name(cell))
        panels[cell] = axes
    return figure, panels
