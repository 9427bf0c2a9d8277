"""A measurement as a point with its interval, and the marks for what an axis cannot show."""

import math
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from ..analysis.contrast import Contrast
from ..analysis.effects import Effects
from .style import label

BOUND = ("a bound: the true value lies further on", Line2D(
    [], [], color="#555555", marker=">", markerfacecolor="white", linestyle=":"))
_HEADS = {("x", 1): ">", ("x", -1): "<", ("y", 1): "^", ("y", -1): "v"}


class Point(NamedTuple):
    """`beyond` is +1 if the true value is at least `mean`, and -1 if it is at most that."""

    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    beyond: int = 0

    def inverse(self) -> "Point":
        mean, high, low = (1 / each if each else math.inf for each in self[:3])
        return Point(mean, low, high, -self.beyond)


def value_point(effects: Effects, cell: int, arm: str, metric: str = "") -> Point:
    value = effects.value(cell, arm, metric)
    return Point(value.mean, beyond=1) if value.cut_off else Point(*value[:3])


def contrast_point(contrast: Contrast) -> Point:
    """A ratio that rests on a bound stands at the same "at least" as in the text."""
    if contrast.has_zero or contrast.is_bound and not contrast.least_factor():
        return Point()
    if contrast.is_bound:
        point = Point(contrast.least_factor() or math.nan, beyond=1)
        return point if contrast.estimate.mean > 0 else point.inverse()
    mean, low, high = contrast.figures()
    return Point(mean, low, high)


def ratio_point(effects: Effects, cell: int, arm: str) -> Point:
    baseline = effects.comparison.baseline
    return Point() if arm == baseline else contrast_point(effects.ratio(cell, arm, baseline))


def value_label(effects: Effects, separator: str) -> str:
    metric = effects.comparison.metrics[effects.comparison.metric]
    return label(metric.label) + f"{separator}({metric.better} is better)" * bool(metric.better)


def draw_point(axes: Axes, which: str, at: float, point: Point, style: dict[str, Any]) -> None:
    """Along the axis `which`, whose limits must be set. An arrowhead says that it goes on."""
    def plot(values: list[float], **look: Any) -> None:
        across = [at] * len(values)
        axes.plot(*((values, across) if which == "x" else (across, values)),
                  scalex=False, scaley=False, **{"color": style["color"], **look})

    if math.isnan(point.mean):
        return
    start, end = getattr(axes, f"get_{which}lim")()
    if not math.isnan(point.low):
        plot([max(point.low, start), min(point.high, end)], linewidth=0.9)
    for side, edge, leaves in ((-1, start, point.low < start), (1, end, point.high > end)):
        if leaves:
            plot([edge], marker=_HEADS[which, side], markersize=4, clip_on=False)
    if point.beyond:
        shifted = offset_copy(axes.transData, axes.figure, units="points",
                              **{which: 6 * point.beyond})
        plot([point.mean], marker=_HEADS[which, point.beyond], markersize=4.5, clip_on=False,
             markerfacecolor="white", transform=shifted)
    plot([point.mean], zorder=3, markerfacecolor="white" if point.beyond else style["color"],
         **style)
