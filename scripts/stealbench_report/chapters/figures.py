"""The kinds of figure that chapters share. Each function gives one that waits for its title."""

import math
from typing import Callable, Iterable, Mapping, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.effects import Value
from ..load import side_files
from ..load.side_files import Points, Span
from ..plots.axes import chart, scale, set_ticks, time_axis
from ..plots.lines import draw_curves
from ..plots.style import BOUNDS, colour, inches
from ..spelling import counted
from .study import ABSENT, UNKNOWN, Setting, Unmeasured

Draw = Callable[[str], Figure]
Curve = Mapping[float, Value]
GREY = "#777777"


class Axis(NamedTuple):
    """`spell` writes a tick."""

    label: str
    spell: Callable[[float], str]
    unit: str = ""


def threads_axis(cpus: int) -> Axis:
    return Axis(f"Threads, on {counted(cpus, 'CPU')}", lambda threads: f"{threads:.0f}")


def curve(sweep: list[Setting], arm: str, metric: str = "") -> Curve:
    return {each.x: each.maybe(arm, metric) for each in sweep}


def ratios(sweep: list[Setting], arm: str, other: str) -> Curve:
    found = {each.x: each.ratio(arm, other).figures() for each in sweep}
    return {x: UNKNOWN._replace(mean=mean, low=low, high=high)
            for x, (mean, low, high) in found.items()}


def _respell(axes: Axes, which: str, axis: Axis) -> None:
    ticks = axes.get_xticks() if which == "x" else axes.get_yticks()
    set_ticks(axes, which, {tick: axis.spell(tick) if tick else "0" for tick in ticks})


def _mark(axes: Axes, marks: Mapping[str, float]) -> None:
    low, high = axes.get_xlim()
    for name, place in marks.items():
        if low < place < high:
            axes.axvline(place, color=GREY, linewidth=0.9, linestyle=":")
            axes.annotate(name, (place, 1), xycoords=("data", "axes fraction"), xytext=(-4, -1),
                          textcoords="offset points", ha="right", va="top", color=GREY)


def curves(x: Axis, y: Axis, lines: Mapping[str, Curve], marks: Mapping[str, float] | None = None,
           ticks: Iterable[float] = ()) -> Draw:
    """Named lines over a logarithmic x axis. `marks` are named places on it."""
    xs = sorted({place for line in lines.values() for place in line})
    cut_off = any(value.cut_off for line in lines.values() for value in line.values())

    def draw(title: str) -> Figure:
        axes = chart(title, x.label + BOUNDS * cut_off, y.label, lines, left=1.05)
        axes.set(xscale="log", xlim=(xs[0] / 1.2, xs[-1] * 1.1))
        set_ticks(axes, "x", {tick: x.spell(tick) for tick in list(ticks) or xs
                              if xs[0] <= tick <= xs[-1]})
        draw_curves(axes, xs, {name: [line.get(place, UNKNOWN) for place in xs]
                               for name, line in lines.items()}, y.unit)
        _respell(axes, "y", y)
        _mark(axes, marks or {})
        return axes.figure

    return draw


def dots(x: Axis, rows: Mapping[str, tuple[float, float]], kinds: tuple[str, str]) -> Draw:
    """Two values to a row, joined by a line. `kinds` names them."""
    def draw(title: str) -> Figure:
        axes = chart(title, x.label, "", left=0.3 + inches(
            line for name in rows for line in name.split("\n")), height=0.5 * len(rows) + 0.4)
        scale(axes, "x", [value for pair in rows.values() for value in pair], x.unit)
        _respell(axes, "x", x)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set_ylim(len(rows) - 0.5, -1.1)
        axes.grid(False, axis="y")
        axes.grid(True, axis="x")
        for row, pair in enumerate(rows.values()):
            axes.plot(pair, (row, row), color="#bbbbbb", zorder=1)
        for index, kind in enumerate(kinds):
            axes.plot([pair[index] for pair in rows.values()], range(len(rows)), "oD"[index],
                      markersize=9 - 2 * index, color=colour(index), label=kind)
        axes.legend(loc="upper center", ncol=2, borderaxespad=0, handletextpad=0)
        return axes.figure

    return draw


def _waits(waiting: Points, end: float) -> list[tuple[float, float]]:
    """From a count over time, each wait's start and end. The first to come is the first to go."""
    starts: list[float] = []
    ends: list[float] = []
    for time, count in waiting:
        change = round(count) - (len(starts) - len(ends))
        (starts if change > 0 else ends).extend([time] * abs(change))
    return list(zip(starts, ends + [end] * (len(starts) - len(ends))))


def _draw_trace(axes: Axes, top: float, spans: list[Span], waits: list[tuple[float, float]],
                worker: str, brief_role: str) -> dict[float, str]:
    """Returns the names of its rows."""
    end, names = axes.get_xlim()[1], {}
    for row, lane in enumerate(sorted({span.carrier for span in spans})[:4]):
        names[top + row] = f"{worker} {row + 1}"
        for brief, shade in ((False, "#bbbbbb"), (True, colour(0))):
            axes.broken_barh([(span.start, max(span.length, end / 250)) for span in spans
                              if span.carrier == lane and (span.role == brief_role) == brief],
                             (top + row - 0.35, 0.7), color=shade, linewidth=0)
    first, busy_until = top + len(names), [-math.inf] * 12
    for start, stop in waits:
        row = min(range(len(busy_until)), key=lambda each: (busy_until[each] > start, each))
        busy_until[row] = stop
        axes.plot((start, stop), [first - 0.3 + row * 0.2] * 2, color=colour(1), linewidth=2.2,
                  marker="|", markevery=[0])
    return {**names, first + 0.4: "waiting"} if waits else names


def timelines(setting: Setting, arms: Mapping[str, str], roles: tuple[str, str], worker: str,
              key: str) -> Draw:
    """Who ran, and who waited, in one traced trial of each arm. `arms` gives their headings, and
    `roles` the spans that hold a worker and those that are kept waiting."""
    found = side_files.first_traces(setting.effects.comparison)
    if any((setting.cell, arm) not in found for arm in arms):
        raise Unmeasured(ABSENT)
    traces = {heading: ([span for span in found[setting.cell, arm][0] if span.role in roles],
                        found[setting.cell, arm][1]) for arm, heading in arms.items()}
    end = setting.key("duration") / 1000

    def draw(title: str) -> Figure:
        axes = chart(title, key, "", left=1.0, height=1.55 * len(traces))
        time_axis(axes, end)
        axes.grid(False)
        axes.spines["left"].set_visible(False)
        top, names = 0.0, {}
        for heading, (spans, waiting) in traces.items():
            axes.text(0, top, heading, va="center", style="italic")
            names.update(_draw_trace(axes, top + 1, spans, _waits(waiting, end), worker, roles[1]))
            top = max(names, default=top) + 2.2
        axes.set_yticks(list(names), list(names.values()))
        axes.tick_params(left=False)
        axes.set_ylim(top - 1.2, -0.6)
        return axes.figure

    return draw
