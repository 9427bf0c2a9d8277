"""How long a cache line takes between each pair of CPUs, as the median over the repetitions."""

import functools

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from ..load import side_files
from .style import Pictures, panel

MOST_TICKS = 16
MOST_WITH_FIGURES = 12
# A saved plot keeps only its commonest colours, so a smooth scale would not survive.
COLOURS = ListedColormap(colormaps["viridis"](np.linspace(0, 1, 16)))


def _draw(moves: dict[tuple[int, int], list[float]]) -> Figure:
    cpus = sorted({cpu for pair in moves for cpu in pair})
    place = {cpu: index for index, cpu in enumerate(cpus)}
    times = np.full((len(cpus), len(cpus)), np.nan)
    for (first, second), found in moves.items():
        times[place[first], place[second]] = times[place[second], place[first]] = np.median(found)
    side = min(4.8, 1.5 + 0.4 * len(cpus))
    figure = Figure(figsize=(side + 2.1, side + 0.9))
    axes = panel(figure, 0.7, 0.2, side, side)
    image = axes.imshow(times, cmap=COLOURS, vmin=0, interpolation="nearest")
    ticks = range(0, len(cpus), -(-len(cpus) // MOST_TICKS))
    names = [str(cpus[tick]) for tick in ticks]
    axes.set_xticks(ticks, names, rotation=90 * (len(cpus) > MOST_WITH_FIGURES))
    axes.set_yticks(ticks, names)
    axes.set(xlabel="CPU", ylabel="CPU")
    axes.grid(False)
    for (row, column), time in np.ndenumerate(times):
        if len(cpus) <= MOST_WITH_FIGURES and not np.isnan(time):
            axes.text(column, row, f"{time:.0f}", ha="center", va="center",
                      color="black" if image.norm(time) > 0.6 else "white")
    figure.colorbar(image, cax=panel(figure, side + 0.9, 0.2, 0.2, side),
                    label="ns for a cache line")
    return figure


def pictures(effects: Effects) -> Pictures:
    moves = side_files.line_moves(effects.comparison)
    return [functools.partial(_draw, moves)] if moves else []
