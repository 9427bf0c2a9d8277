"""A chart with one panel: axes that fit its values in real units, and names beside its lines."""

import math
import textwrap
from typing import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from .. import spelling
from ..load.metrics import Metric
from .style import FONT_SIZE, WIDTH, inches, label, panel

LETTER_PIXELS = 0.8 * FONT_SIZE
# In inches.
LINE_HEIGHT = 0.018 * FONT_SIZE
HEIGHT, LEAST_WIDTH = 2.8, 3.5
# Values that span more than this factor get a logarithmic axis.
WIDE = 8


def _wrapped(text: str, length: float) -> list[str]:
    return textwrap.wrap(label(text, 160), int(length * 100 / LETTER_PIXELS))


def chart(title: str, xlabel: str, ylabel: str, names: Iterable[str] = (), left: float = 0.0,
          height: float = HEIGHT) -> Axes:
    """The figure has room for `names` to the right of the panel, and `left` inches for ticks."""
    names = [label(name) for name in names]
    height = max(height, LINE_HEIGHT * len(names))
    side = [line for part in ylabel.split("\n") for line in _wrapped(part, height + 0.3)]
    left, right = (left or 0.95) + LINE_HEIGHT * len(side), 0.35 + inches(names)
    width = max(LEAST_WIDTH, WIDTH - left - right)
    above, below = _wrapped(title, width + right - 0.5), _wrapped(xlabel, width)
    top = 0.2 + LINE_HEIGHT * len(above)
    figure = Figure((left + width + right, top + height + 0.45 + LINE_HEIGHT * len(below)))
    axes = panel(figure, left, top, width, height)
    axes.set_title("\n".join(above), loc="left", fontweight="bold")
    axes.set(xlabel="\n".join(below), ylabel="\n".join(side))
    return axes


def heading(metric: Metric, separator: str = " ") -> str:
    """An axis's words."""
    return spelling.capital(metric.label) + (
        f"{separator}({metric.better} is better)" if metric.better else "")


def set_ticks(axes: Axes, which: str, ticks: dict[float, str]) -> None:
    """Leaves out those whose labels would touch. Set the limits first."""
    kept, edge = {}, -math.inf
    for place, text in ticks.items():
        pixel = axes.get_xaxis_transform().transform((place, 0))[0] if which == "x" else math.inf
        half = LETTER_PIXELS * (len(text) + 1) / 2
        if pixel - half >= edge:
            kept[place], edge = text, pixel + half
    axis = getattr(axes, f"{which}axis")
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(list(kept), list(kept.values()))


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [s * 10.0 ** d for d in decades for s in steps if low <= s * 10.0 ** d <= high]
        if len(ticks) <= 6:
            break
    return ticks[::math.ceil(len(ticks) / 6)]


def scale(axes: Axes, which: str, values: Iterable[float], unit: str) -> None:
    """Fits an axis to the values: from 0, or logarithmic if they span a wide range."""
    known = [value for value in values if math.isfinite(value)] or [1.0]
    low, high = min(known), max(known)
    if low > 0 and high / low > WIDE:
        pad = 1.15 * (high / low) ** 0.04
        low, high = low / pad, high * pad
        axes.set(**{f"{which}scale": "log"})
        ticks = _log_ticks(low, high)
    else:
        high = 1.15 * high if high > 0 else 1.0
        low = low - 0.03 * (high - low) if low <= 0 else 0.0
        size = spelling.multiple(high, unit)[1]  # Bytes are round in KiB and MiB.
        ticks = [tick * size for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(
            low / size, high / size) if low <= tick * size <= high]
    axes.set(**{f"{which}lim": (low, high)})
    set_ticks(axes, which, {tick: spelling.quantity(tick, unit) if tick else "0" for tick in ticks})


def time_axis(axes: Axes, end_us: float) -> None:
    axes.set_xlim(0, max(end_us, 1))
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(*axes.get_xlim())
    set_ticks(axes, "x", {tick: spelling.quantity(tick * 1000, "ns") if tick else "0"
                          for tick in ticks if tick <= end_us})


def name_lines(axes: Axes, ends: dict[str, tuple[float, float, str]]) -> None:
    """Writes each name in the right margin, near its line's last x and y and in its colour."""
    points = {name: axes.transLimits.transform(axes.transScale.transform((x, y)))
              for name, (x, y, _) in ends.items()}
    names = sorted(points, key=lambda name: float(points[name][1]))
    steps = np.arange(len(names)) * LINE_HEIGHT * axes.figure.dpi / axes.bbox.height
    wanted = np.array([points[name][1] for name in names]) - steps
    # Halfway between pushing crowded names up and pushing them down.
    heights = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    for name, height in zip(names, np.clip(heights, 0, 0.97 - steps.max(initial=0)) + steps):
        (x, y), colour = points[name], ends[name][2]
        axes.plot([x, 1.025], [y, height], transform=axes.transAxes, clip_on=False, color=colour,
                  linewidth=0.6, linestyle=":", scalex=False, scaley=False)
        axes.text(1.035, height, label(name), transform=axes.transAxes, va="center", color=colour)
