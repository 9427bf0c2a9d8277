"""The longest waits of each arm as one bar, divided among their causes."""

import functools

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..analysis import tails
from ..analysis.effects import Effects
from .style import WIDTH, Pictures, inches, label, legend, legend_height, panel

MOST_BARS = 24
ROW_HEIGHT = 0.32
COLOURS = {
    "tail_late_ns": "#999933", "tail_behind_long_ns": "#888888", "tail_behind_short_ns": "#56b4e9",
    "tail_waking_ns": "#e69f00", "tail_dispatch_ns": "#332288", "tail_preempted_ns": "#d55e00",
    "tail_running_ns": "#009e73", "tail_asleep_ns": "#44aa99",
    "tail_holder_preempted_ns": "#882255", "tail_next_holder_ns": "#e69f00",
    "tail_others_ns": "#0072b2"}
OTHER_COLOUR = "#cc79a7"


def _draw(effects: Effects, splits: list[tails.Split]) -> Figure:
    """The bars show shares, since one arm's tail can be a hundred times as long as another's."""
    comparison = effects.comparison
    names = [label(f"{each.arm} {comparison.cell_name(each.cell)}".strip()) for each in splits]
    wholes = [effects.value(each.cell, each.arm, tails.WHOLE) for each in splits]
    totals = ["at least " * whole.cut_off + comparison.metrics[tails.WHOLE].quantity(whole.mean)
              for whole in wholes]
    parts = [part for part in comparison.metrics if any(part in each.shares for each in splits)]
    key = [(comparison.metrics[part].label, Patch(color=COLOURS.get(part, OTHER_COLOUR)))
           for part in parts]
    left, right = 0.3 + inches(names), 0.3 + inches(totals)
    top, height = legend_height([name for name, _ in key]), ROW_HEIGHT * len(splits)
    width = max(3.0, WIDTH - left - right)
    figure = Figure((left + width + right, top + height + 0.65))
    axes = panel(figure, left, top, width, height)
    for row, (split, total) in enumerate(zip(splits, totals)):
        start = 0.0
        for part in filter(split.shares.__contains__, parts):
            axes.barh(row, split.shares[part], 0.7, start, color=COLOURS.get(part, OTHER_COLOUR))
            start += split.shares[part]
        axes.text(1.01, row, total, va="center")
    axes.set(xlim=(0, 1), ylim=(len(splits) - 0.5, -0.5), xlabel="Share of the longest waits")
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])
    axes.set_yticks(range(len(splits)), names)
    axes.grid(False)
    legend(figure, key)
    return figure


def pictures(effects: Effects) -> Pictures:
    splits = tails.splits(effects)
    return [functools.partial(_draw, effects, splits[first:first + MOST_BARS])
            for first in range(0, len(splits), MOST_BARS)]
