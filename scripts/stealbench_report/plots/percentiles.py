"""Latency by percentile, over all the repetitions of an arm, as far as the samples support."""

import math

import numpy as np
from matplotlib.figure import Figure

from ..load import side_files
from ..analysis.effects import Effects
from ..load.metrics import Array
from ..load.model import LONGEST_WAIT
from .axes import scale, set_ticks
from .facets import facets
from .points import Point
from .style import Context, stroke

MIN_SAMPLES_BEYOND = 10
POINTS_A_DECADE = 12


def curve(histograms: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """For each n from 2 up, the latency that one sample in n exceeds."""
    upper, counts = (np.concatenate(part) for part in zip(*histograms))
    order = np.argsort(upper)
    seen = np.cumsum(counts[order])
    furthest = seen[-1] / MIN_SAMPLES_BEYOND
    if furthest < 2:
        return np.empty(0), np.empty(0)
    one_in = np.geomspace(2, furthest, 2 + int(POINTS_A_DECADE * math.log10(furthest / 2)))
    ranks = np.ceil(np.round(seen[-1] - seen[-1] / one_in, 6))
    return one_in, np.maximum(upper[order][np.searchsorted(seen, ranks)], 1)


def _curves(effects: Effects) -> dict[tuple[int, str], tuple[Array, Array]]:
    histograms = side_files.histograms(effects.comparison)
    found = {place: curve(each) for place, each in histograms.items()}
    return {place: points for place, points in found.items() if len(points[0])}


def possible(effects: Effects) -> bool:
    return bool(_curves(effects))


def draw(effects: Effects, context: Context) -> Figure:
    curves = _curves(effects)
    figure, panels = facets(effects, sorted({cell for cell, _ in curves}), context,
                            ("percentile", "latency\n(lower is better)"))
    for cell, axes in panels.items():
        arms = {arm: curves[cell, arm] for arm in effects.comparison.arms if (cell, arm) in curves}
        cut_off = {arm: effects.value(cell, arm, LONGEST_WAIT).cut_off for arm in arms}
        for index, (arm, (one_in, latency)) in enumerate(arms.items()):
            axes.plot(one_in, latency, markevery=[len(one_in) - 1], **context.styles[arm],
                      markerfacecolor="white" if cut_off[arm] else None,
                      **stroke(index, len(arms)))
        scale(axes, "y", [Point(y) for _, latency in arms.values() for y in latency], "ns",
              logarithmic=True)
        furthest = max(10, *(one_in[-1] for one_in, _ in arms.values()))
        axes.set(xscale="log", xlim=(1.7, furthest * 1.4))
        nines = range(1, int(math.log10(furthest * 1.4)) + 1)
        set_ticks(axes, "x", {2: "50", **{10.0 ** n: f"{100 - 100 / 10 ** n:.10g}" for n in nines}})
    return figure
