"""Axes that fit their points, with ticks in the metric's unit."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from .. import spelling
from .points import Point

LETTER_PIXELS = 7.5


def set_ticks(axes: Axes, which: str, ticks: dict[float, str]) -> None:
    """Every tick, or every second, and so on, until labels do not touch. Set the limits first."""
    axis = getattr(axes, f"{which}axis")
    places, labels = list(ticks), list(ticks.values())
    step = 1
    if which == "x" and ticks:
        pixels = axes.get_xaxis_transform().transform([(place, 0) for place in places])[:, 0]
        halves = np.array([LETTER_PIXELS * (len(label) + 1) / 2 for label in labels])
        while ((pixels + halves)[:-step] > (pixels - halves)[step:]).any():
            step += 1
    axis.set_minor_locator(NullLocator())
    first = labels.index("1×") % step if "1×" in labels else 0
    axis.set_ticks(places[first::step], labels[first::step])


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [s * 10.0 ** d for d in decades for s in steps if low <= s * 10.0 ** d <= high]
        if len(ticks) <= 7:
            break
    step = math.ceil(len(ticks) / 7)
    return ticks[ticks.index(1) % step if 1 in ticks else 0::step]


def scale(axes: Axes, which: str, points: list[Point], unit: str | None,
          logarithmic: bool = False) -> None:
    """Fits an axis to the points; a unit of None means ratios. Huge intervals run off it."""
    means = [point.mean for point in points if not math.isnan(point.mean)] or [1.0]
    ends = means + [end for point in points for end in point[1:3] if not math.isnan(end)]
    low, high = max(min(ends), min(means) - abs(min(means)) / 2), min(max(ends), max(means) * 2)
    if unit is None:
        low, high = min(low, 0.95), max(high, 1.05)
    if logarithmic:
        low, high = low / 1.1, high * 1.1
    wide = low > 0 and high / low > (5 if unit is None else 8)
    if wide or logarithmic or unit is None:
        pad = (high / low) ** 0.06
        low, high = low / pad, high * pad
        axes.set(**{f"{which}scale": "log"})
    else:
        high = high if high > 0 else 1.0
        low, high = min(low, 0) - 0.03 * high * (low <= 0), high * 1.06
    ticks = _log_ticks(low, high) if wide else [
        tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        if low <= tick <= high]
    axes.set(**{f"{which}lim": (low, high)})
    set_ticks(axes, which, {
        tick: f"{spelling.digits(tick)}×" if unit is None else spelling.quantity(tick, unit)
        for tick in ticks})


def time_axis(axes: Axes, end_us: float) -> None:
    axes.set_xlim(0, max(end_us, 1))
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(*axes.get_xlim())
    set_ticks(axes, "x", {tick: spelling.quantity(tick * 1000, "ns") if tick else "0"
                          for tick in ticks if tick <= end_us})
