"""A curve for each arm over a numeric key, and a picture for each setting of the other keys."""

import functools
import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import spelling
from ..analysis.effects import Effects, Value
from .axes import WIDE, chart, heading, name_lines, scale, set_ticks
from .style import BOUNDS, Pictures, colour


class Sweep(NamedTuple):
    """`steps` are the key's values as they were written, and each curve has a value for each."""

    title: str
    key: str
    steps: list[str]
    curves: dict[str, list[Value]]


def _over_arms(effects: Effects) -> list[Sweep]:
    """Where the arms are themselves the values of one key, each cell is a curve."""
    comparison = effects.comparison
    if len(comparison.arms) < 3 or None in map(spelling.magnitude, comparison.arms):
        return []
    arms = sorted(comparison.arms, key=lambda arm: spelling.magnitude(arm) or 0.0)
    keys = [comparison.keys_of(arm) for arm in arms]
    key = next((key for key in keys[0] if [each.get(key) for each in keys] == arms), "")
    return [Sweep("", key, arms, {comparison.cell_name(cell): [effects.value(cell, arm)
                                                               for arm in arms]
                                  for cell in effects.cells})]


def sweeps(effects: Effects) -> list[Sweep]:
    comparison = effects.comparison
    if not (key := comparison.numeric_key()):
        return _over_arms(effects)
    return [Sweep(title, key, [comparison.cells[cell][key] for cell in cells],
                  {arm: [effects.value(cell, arm) for cell in cells] for arm in comparison.arms})
            for title, cells in comparison.sweeps(key).items()]


def _positions(steps: list[str]) -> list[float]:
    """From 0 to 1, logarithmic if the values span a wide range. Zero sits one step to the left."""
    sizes = np.array([spelling.magnitude(text) or 0.0 for text in steps])
    positive = sizes[sizes > 0]
    if len(positive) > 1 and positive.max() / positive.min() >= WIDE:
        step = (positive.max() / positive.min()) ** (1 / (len(positive) - 1))
        sizes = np.log(np.where(sizes > 0, sizes, positive.min() / step))
    return list((sizes - sizes.min()) / (np.ptp(sizes) or 1))


def _tick(key: str, text: str) -> str:
    size = spelling.magnitude(text) or 0.0
    if text.endswith("s") or key == "bytes":
        return spelling.quantity(size, "bytes" if key == "bytes" else "ns")
    return f"{size:,.10g}"


def _is_covered(values: list[Value], later: list[list[Value]]) -> bool:
    """Whether a line that is drawn after this one runs along most of it."""
    return any(sum(math.isclose(one.mean, other.mean, rel_tol=0.1)
                   for one, other in zip(values, line)) > 0.7 * len(values) for line in later)


def draw_curves(axes: Axes, xs: list[float], curves: dict[str, list[Value]], unit: str) -> None:
    """Named lines with their intervals as bands. Set the x axis first."""
    scale(axes, "y", [value.mean for values in curves.values() for value in values], unit)
    ends = {}
    for index, (name, values) in enumerate(curves.items()):
        if known := [(x, value) for x, value in zip(xs, values) if not math.isnan(value.mean)]:
            places, means, lows, highs = zip(*((x, *value[:3]) for x, value in known))
            axes.fill_between(places, np.clip(lows, *axes.get_ylim()),
                              np.clip(highs, *axes.get_ylim()), color=colour(index),
                              alpha=min(0.12, 0.3 / len(curves)), linewidth=0)
            covered = _is_covered(values, list(curves.values())[index + 1:])
            axes.plot(places, means, marker="o", color=colour(index),
                      linewidth=4.5 if covered else None)
            if bounds := [(x, value.mean) for x, value in known if value.cut_off]:
                axes.plot(*zip(*bounds), "o", color=colour(index), markerfacecolor="white")
            ends[name] = (places[-1], means[-1], colour(index))
    name_lines(axes, {name: end for name, end in ends.items() if name})


def _draw(effects: Effects, sweep: Sweep) -> Figure:
    comparison = effects.comparison
    metric, meaning = comparison.metrics[comparison.metric], comparison.help.get(sweep.key)
    cut_off = any(value.cut_off for values in sweep.curves.values() for value in values)
    xlabel = spelling.capital(meaning or sweep.key)
    axes = chart(sweep.title, xlabel + BOUNDS * cut_off, heading(metric, "\n"), sweep.curves)
    xs = _positions(sweep.steps)
    axes.set_xlim(-0.04, 1.02)
    set_ticks(axes, "x", {x: _tick(sweep.key, step) for x, step in zip(xs, sweep.steps)})
    draw_curves(axes, xs, sweep.curves, metric.unit)
    return axes.figure


def pictures(effects: Effects) -> Pictures:
    return [functools.partial(_draw, effects, sweep) for sweep in sweeps(effects)
            if any(value.blocks for values in sweep.curves.values() for value in values)]
