"""Each thread's operations as a multiple of the fair share, from the busiest thread down."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..load import side_files
from ..analysis.effects import Effects
from .facets import facets
from .style import Context, stroke

MARKERS_A_LINE = 16


def possible(effects: Effects) -> bool:
    return bool(side_files.shares(effects.comparison))


def draw(effects: Effects, context: Context) -> Figure:
    found = side_files.shares(effects.comparison)
    figure, panels = facets(effects, sorted({cell for cell, _ in found}), context, (
        "threads, busiest first", "share of the operations\n(dashed: the fair share)"))
    for cell, axes in panels.items():
        for index, arm in enumerate(effects.comparison.arms):
            if trials := found.get((cell, arm)):
                shares = np.array([ops / ops.mean() for ops in trials
                                   if len(ops) == len(trials[0])])
                ranks = np.arange(shares.shape[1]) + 1
                style = context.styles[arm]
                axes.fill_between(ranks, shares.min(axis=0), shares.max(axis=0), alpha=0.12,
                                  color=style["color"], linewidth=0)
                axes.plot(ranks, shares.mean(axis=0), markersize=4,
                          markevery=max(1, len(ranks) // MARKERS_A_LINE), **style,
                          **stroke(index, len(effects.comparison.arms)))
        axes.axhline(1, color="#555555", linestyle="--", linewidth=0.9, zorder=1)
        top = max(2.0, axes.get_ylim()[1])
        axes.set_ylim(-0.03 * top, top)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter("{x:g}×")
    return figure
