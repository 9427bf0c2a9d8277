"""The number of carriers over time: a line for each repetition, the median one in full colour."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.effects import Effects
from ..load import side_files
from ..load.side_files import Points
from .axes import chart, name_lines, time_axis
from .style import Pictures, by_cell, colour


def _draw(effects: Effects, cell: int, arms: dict[str, list[Points]]) -> Figure:
    axes = chart(effects.comparison.cell_name(cell), "Time (a dot ends the typical run)",
                 "Carriers: the pool's OS threads", arms, left=0.7)
    ends = {}
    for arm, trials in arms.items():
        own = colour(effects.comparison.arms.index(arm))
        for points in trials:
            axes.plot(*zip(*points), drawstyle="steps-post", color=own, alpha=0.25, linewidth=0.7)
        median = sorted(trials, key=lambda points: points[-1][0])[len(trials) // 2]
        axes.plot(*zip(*median), drawstyle="steps-post", color=own, zorder=3, marker="o",
                  markevery=[len(median) - 1])
        ends[arm] = (*median[-1], own)
    everything = [point for trials in arms.values() for points in trials for point in points]
    axes.set_ylim(0, max(1, *(count for _, count in everything)) * 1.06)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    time_axis(axes, max(time for time, _ in everything) * 1.03)
    name_lines(axes, ends)
    return axes.figure


def pictures(effects: Effects) -> Pictures:
    return by_cell(effects, side_files.carriers(effects.comparison), _draw)
