"""What all plots share: the look of each arm, axes with units, and small files."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator
from PIL import Image

from .. import spelling
from ..analysis.effects import Effects
from ..analysis.stats import ALPHA

WIDTH = 9.0
LETTER_PIXELS = 7.5
PALETTE_SIZE = 128
NOISE_COLOUR = "#dddddd"
SETTINGS = {
    "backend": "agg", "figure.dpi": 100, "font.size": 9, "axes.titlesize": 9,
    "axes.spines.top": False, "axes.spines.right": False,
    "axes.grid": True, "grid.color": "#eeeeee", "axes.axisbelow": True, "legend.frameon": False,
    "lines.linewidth": 1.3, "lines.markersize": 5, "axes.titley": 1.0,
}
# Okabe and Ito's colours, then Tol's muted ones: both sets suit colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
            "#882255", "#999933", "#332288", "#888888", "#44aa99")
_MARKERS = "os^DvPX<>*hp"

Point = tuple[float, float, float]
NO_POINT = (math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Context:
    styles: dict[str, dict[str, str]]


def assign_styles(groups: list[list[str]]) -> dict[str, dict[str, str]]:
    """One style an arm. Arms share a style only if they never meet in a plot."""
    slots: dict[str, int] = {}
    for arm in (arm for group in sorted(groups, key=len, reverse=True) for arm in group):
        if arm not in slots:
            taken = {slots.get(other) for group in groups if arm in group for other in group}
            slots[arm] = next(slot for slot in itertools.count() if slot not in taken)
    count = len(_COLOURS)
    return {arm: {"color": _COLOURS[slot % count],
                  "marker": _MARKERS[(slot + slot // count) % count]}
            for arm, slot in slots.items()}


def ratio_point(effects: Effects, cell: int, arm: str) -> Point:
    baseline = effects.comparison.baseline
    if arm == baseline or effects.has_zero(cell, (arm, baseline)):
        return NO_POINT
    estimate = effects.ratio(cell, arm, baseline)
    low, high = estimate.interval(ALPHA) if estimate.enough else (math.nan, math.nan)
    return math.exp(estimate.mean), math.exp(max(low, -50)), math.exp(min(high, 50))


def value_label(effects: Effects, separator: str) -> str:
    comparison = effects.comparison
    name = comparison.metrics[comparison.metric].label
    return f"{shorten(name, 60)}{separator}({comparison.better} is better)"


def shorten(text: str, limit: int = 36) -> str:
    """Also keeps Matplotlib from reading dollar signs as mathematics."""
    return (text if len(text) <= limit else text[:limit - 1] + "…").replace("$", r"\$")


def _legend_columns(names: list[str]) -> int:
    longest = max(9, *(len(shorten(name)) for name in names))
    return min(len(names), int(WIDTH / (0.65 + 0.075 * longest)))


def legend_height(names: list[str]) -> float:
    return 0.4 + 0.2 * math.ceil(len(names) / _legend_columns(names))


def legend(figure: Figure, names: list[str], context: Context) -> None:
    """A name that is no arm stands for the noise band."""
    handles = [Line2D([], [], **context.styles[name]) if name in context.styles
               else Patch(color=NOISE_COLOUR) for name in names]
    figure.legend(handles, [shorten(name) for name in names], loc="upper center",
                  ncol=_legend_columns(names), borderaxespad=0.2)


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
    means = [mean for mean, _, _ in points if not math.isnan(mean)] or [1.0]
    ends = means + [end for point in points for end in point[1:] if not math.isnan(end)]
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
        tick: spelling.quantity(tick, unit) if unit is not None else f"{spelling.digits(tick)}×"
        for tick in ticks})


def time_axis(axes: Axes, end_us: float) -> None:
    axes.set_xlim(0, max(end_us, 1))
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(*axes.get_xlim())
    set_ticks(axes, "x", {tick: spelling.quantity(tick * 1000, "ns") if tick else "0"
                          for tick in ticks if tick <= end_us})


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Any:
    """Axes placed in inches from the top left: a layout engine would double the drawing time."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across,
                            height / down))


def save(figure: Figure, path: Path, stamp: str) -> None:
    """A PNG of the commonest colours and the arms'. Pillow's own palettes would shift those."""
    figure.text(0.5, 0.5, stamp, ha="center", va="center", fontsize=24, alpha=0.25)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba()).view(np.uint32)[:, :, 0]
    packed, counts = np.unique(pixels, return_counts=True)
    colours = packed.view(np.uint8).reshape(-1, 4)[:, :3]
    palette = np.vstack([colours[np.argsort(-counts, kind="stable")[:PALETTE_SIZE]],
                         np.array([list(bytes.fromhex(name[1:])) for name in _COLOURS], np.uint8)])
    nearest = np.abs(colours[:, None].astype(int) - palette).sum(axis=2).argmin(axis=1)
    image = Image.fromarray(nearest.astype(np.uint8)[np.searchsorted(packed, pixels)])
    image.putpalette(palette.tobytes())
    image.save(path)
