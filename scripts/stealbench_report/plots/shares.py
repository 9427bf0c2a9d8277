"""Each thread's operations as a multiple of the fair share, from the busiest thread down."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.effects import Effects
from ..load import side_files
from ..load.metrics import Array
from .axes import chart, name_lines
from .style import Pictures, by_cell, colour


def _draw(effects: Effects, cell: int, arms: dict[str, list[Array]]) -> Figure:
    axes = chart(effects.comparison.cell_name(cell), "Threads, the busiest first",
                 "Share of the operations\n(1× is fair)", arms)
    ends = {}
    for arm, trials in arms.items():
        shares = np.array([ops / ops.mean() for ops in trials if len(ops) == len(trials[0])])
        ranks, own = np.arange(shares.shape[1]) + 1, colour(effects.comparison.arms.index(arm))
        axes.fill_between(ranks, shares.min(axis=0), shares.max(axis=0), alpha=0.12, color=own,
                          linewidth=0)
        axes.plot(ranks, shares.mean(axis=0), color=own, marker="o", markevery=len(ranks) // 16 + 1)
        ends[arm] = (ranks[-1], shares[:, -1].mean(), own)
    top = max(2.0, axes.get_ylim()[1])
    axes.set(xlim=axes.get_xlim(), ylim=(-0.03 * top, top))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter("{x:g}×")
    name_lines(axes, ends)
    return axes.figure


def pictures(effects: Effects) -> Pictures:
    return by_cell(effects, side_files.shares(effects.comparison), _draw)
