"""Latency by percentile, over all the repetitions of an arm, as far as the samples support."""

import math
from typing import Container

import numpy as np
from matplotlib.figure import Figure

from ..analysis.effects import Effects
from ..load import side_files
from ..load.metrics import Array
from ..load.model import LONGEST_WAIT
from .axes import chart, name_lines, scale, set_ticks
from .style import BOUNDS, Pictures, by_cell, colour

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


def draw(title: str, xlabel: str, ylabel: str, curves: dict[str, tuple[Array, Array]],
         cut_off: Container[str] = ()) -> Figure:
    axes = chart(title, xlabel, ylabel, curves)
    scale(axes, "y", [y for _, latency in curves.values() for y in latency], "ns")
    furthest = 1.1 * max(10, *(one_in[-1] for one_in, _ in curves.values()))
    axes.set(xscale="log", xlim=(1.7, furthest))
    set_ticks(axes, "x", {2: "50%", **{10.0 ** nines: f"{100 - 100 / 10 ** nines:.10g}%"
                                       for nines in range(1, int(math.log10(furthest)) + 1)}})
    ends = {}
    for index, (name, (one_in, latency)) in enumerate(curves.items()):
        axes.plot(one_in, latency, color=colour(index), marker="o", markevery=[len(one_in) - 1],
                  markerfacecolor="white" if name in cut_off else colour(index))
        ends[name] = (one_in[-1], latency[-1], colour(index))
    name_lines(axes, ends)
    return axes.figure


def _draw(effects: Effects, cell: int, arms: dict[str, tuple[Array, Array]]) -> Figure:
    cut_off = [arm for arm in arms if effects.value(cell, arm, LONGEST_WAIT).cut_off]
    return draw(effects.comparison.cell_name(cell), "Percentile" + BOUNDS * bool(cut_off),
                "Latency\n(lower is better)", arms, cut_off)


def pictures(effects: Effects) -> Pictures:
    curves = {place: curve(each)
              for place, each in side_files.histograms(effects.comparison).items()}
    return by_cell(effects, {place: each for place, each in curves.items() if len(each[0])}, _draw)
