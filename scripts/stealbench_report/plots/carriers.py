"""The number of carriers over time: a line for each repetition, the median one in full colour."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..load import side_files
from ..analysis.effects import Effects
from .axes import time_axis
from .facets import facets
from .style import Context, stroke


def possible(effects: Effects) -> bool:
    return bool(side_files.carriers(effects.comparison))


def draw(effects: Effects, context: Context) -> Figure:
    found = side_files.carriers(effects.comparison)
    figure, panels = facets(effects, sorted({cell for cell, _ in found}), context,
                            ("time (a marker ends each arm's median run)", "carriers"))
    for cell, axes in panels.items():
        arms = {arm: sorted(found[cell, arm], key=lambda points: points[-1][0])
                for arm in effects.comparison.arms if (cell, arm) in found}
        for index, (arm, trials) in enumerate(arms.items()):
            style = context.styles[arm]
            for points in trials:
                axes.plot(*zip(*points), drawstyle="steps-post", color=style["color"], alpha=0.25,
                          linewidth=0.7)
            median = trials[len(trials) // 2]
            axes.plot(*zip(*median), drawstyle="steps-post", color=style["color"], zorder=3,
                      **stroke(index, len(arms)))
            axes.plot(*median[-1], zorder=3, **style)
        everything = [point for trials in arms.values() for points in trials for point in points]
        axes.set_ylim(0, max(1, *(count for _, count in everything)) * 1.06)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        time_axis(axes, max(time for time, _ in everything) * 1.03)
    return figure
