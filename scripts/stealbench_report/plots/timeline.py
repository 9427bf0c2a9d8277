"""Who ran on each carrier, under the number of threads that waited: one trial of each arm."""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ..load import side_files
from ..analysis.effects import Effects
from ..load.metrics import Metric
from ..load.model import TAIL
from ..load.side_files import Points, Span
from .axes import time_axis
from .style import WIDTH, Pictures, label, legend, legend_height, panel

MOST_TRACES = 12
MAX_LANES = 24
LEFT, COLUMNS = 1.35, 520  # In inches, and one a pixel.
LANE_HEIGHT, WAITING_HEIGHT, MARGINS = 0.2, 0.45, 0.45
WAITING_COLOUR = "#d55e00"
PREEMPTED = "preempted"
# A later role is drawn over an earlier one, so that the briefest stint of a victim shows.
ROLES = {"hog": "#999999", "bully": "#999999", "task": "#56b4e9", "reader": "#009e73",
         "request": "#0072b2", "victim": "#0072b2", PREEMPTED: "#e69f00", "stuck": "#000000"}
OTHER_COLOUR = "#cc79a7"
# These spans tell what happened to a carrier, and not who ran on it.
HAPPENINGS = {PREEMPTED: "preempted by the kernel", "stuck": "replaced by the watchdog"}


@dataclass(frozen=True)
class Trace:
    """`slow` has the stretches of the slowest requests: a cause as the role, a rank as the lane."""

    name: str
    spans: list[Span]
    waiting: Points
    slow: list[Span] = field(default_factory=list)

    @property
    def end(self) -> float:
        return max([1.0, *(span.start + span.length for span in self.spans),
                    *(time for time, _ in self.waiting)])

    @property
    def lanes(self) -> list[int]:
        """The carriers that are drawn: the busiest, if there are too many."""
        busy: Counter[int] = Counter()
        for span in self.spans:
            busy[span.carrier] += span.length
        return sorted(carrier for carrier, _ in busy.most_common(MAX_LANES))


def _trace(name: str, metrics: dict[str, Metric], spans: list[Span], waiting: Points) -> Trace:
    slow = [span for span in spans if TAIL.fullmatch(span.role) and span.role in metrics]
    causes = {span.role for span in slow}
    return Trace(name, [span for span in spans if span.role not in causes], waiting,
                 [span._replace(role=metrics[span.role].label) for span in slow])


def _traces(effects: Effects) -> list[Trace]:
    comparison = effects.comparison
    found = side_files.first_traces(comparison)
    return [_trace(f"{arm} {comparison.cell_name(cell)}".strip(), comparison.metrics,
                   *found[cell, arm])
            for cell in effects.cells for arm in comparison.arms if (cell, arm) in found]


def _mostly_preempted(trace: Trace, carrier: int, end: float) -> NDArray[np.bool_]:
    """By column. Brief preemptions are so many that a pixel for each would hide who ran."""
    edges = np.linspace(0, end, COLUMNS + 1)
    until_edge = sum((np.clip(edges - span.start, 0, span.length) for span in trace.spans
                      if (span.role, span.carrier) == (PREEMPTED, carrier)), np.zeros(len(edges)))
    return np.diff(until_edge) > end / COLUMNS / 2


def _draw_lanes(axes: Axes, trace: Trace, end: float) -> None:
    lanes = trace.lanes
    image = np.ones((len(lanes), COLUMNS, 3))
    for role in dict.fromkeys([*ROLES, *(span.role for span in trace.spans)]):
        colour = to_rgb(ROLES.get(role, OTHER_COLOUR))
        if role == PREEMPTED:
            for row, carrier in enumerate(lanes):
                image[row, _mostly_preempted(trace, carrier, end)] = colour
            continue
        for span in trace.spans:
            if span.role == role and span.carrier in lanes:
                first, last = (min(int(time / end * COLUMNS), COLUMNS - 1)
                               for time in (span.start, span.start + span.length))
                image[lanes.index(span.carrier), first:last + 1] = colour
    axes.imshow(image, aspect="auto", interpolation="nearest", extent=(0, end, len(lanes), 0))
    axes.hlines(range(len(lanes) + 1), 0, end, color="white", linewidth=1.5)
    axes.set_yticks(np.arange(len(lanes)) + 0.5, [f"carrier {lane}" for lane in lanes])
    axes.grid(False)


def _draw_waiting(axes: Axes, trace: Trace, most: float) -> None:
    if trace.waiting:
        times, counts = zip(*trace.waiting)
        axes.fill_between(times, counts, step="post", color=WAITING_COLOUR, linewidth=0)
    axes.set(ylim=(0, most), yticks=[most], yticklabels=[f"{most:g} waiting"])
    hidden = len({span.carrier for span in trace.spans}) - len(trace.lanes)
    axes.set_title(label(trace.name) + f" ({hidden} more carriers not drawn)" * (hidden > 0),
                   loc="left", fontweight="bold", pad=4)


def _draw(traces: list[Trace]) -> Figure:
    end = max(trace.end for trace in traces)
    most = max([1.0, *(count for trace in traces for _, count in trace.waiting)])
    heights = [WAITING_HEIGHT + LANE_HEIGHT * len(trace.lanes) + MARGINS for trace in traces]
    key = [(HAPPENINGS.get(role, f"a {role} runs"), Patch(color=ROLES.get(role, OTHER_COLOUR)))
           for role in sorted({span.role for trace in traces for span in trace.spans})]
    key.append(("threads that wait", Patch(color=WAITING_COLOUR)))
    top = legend_height([name for name, _ in key]) + 0.25
    figure = Figure((WIDTH, sum(heights) + top))
    legend(figure, key)
    for trace, height in zip(traces, heights):
        above = panel(figure, LEFT, top, COLUMNS / 100, WAITING_HEIGHT)
        below = panel(figure, LEFT, top + WAITING_HEIGHT, COLUMNS / 100,
                      LANE_HEIGHT * len(trace.lanes))
        _draw_waiting(above, trace, most)
        _draw_lanes(below, trace, end)
        for axes in (above, below):
            time_axis(axes, end)
        above.spines["bottom"].set_visible(False)
        above.tick_params(bottom=False, labelbottom=False)
        below.tick_params(labelbottom=trace is traces[-1])
        top += height
    return figure


def pictures(effects: Effects) -> Pictures:
    traces = _traces(effects)
    return [functools.partial(_draw, traces[first:first + MOST_TRACES])
            for first in range(0, len(traces), MOST_TRACES)]


def _tracks(trace: Trace) -> dict[str, list[Span]]:
    """Spans on one track may not overlap in part, so each kind has tracks of its own."""
    tracks: dict[str, list[Span]] = {}
    for span in sorted(trace.spans, key=lambda span: (span.carrier, span.role in HAPPENINGS)):
        name = f"carrier {span.carrier}" + f", {HAPPENINGS.get(span.role)}" * (
            span.role in HAPPENINGS)
        tracks.setdefault(name, []).append(span)
    for span in trace.slow:
        tracks.setdefault(f"slow request {span.carrier + 1}", []).append(span)
    return tracks


def trace_events(effects: Effects) -> dict[str, Any]:
    """In the trace-event format: a process for each arm, and a thread for each track."""
    events: list[dict[str, Any]] = []
    # Viewers take these for an OS's numbers, which processes and threads do not share.
    numbers = itertools.count(1)
    for trace in _traces(effects):
        process = next(numbers)
        events.append({"ph": "M", "name": "process_name", "pid": process,
                       "args": {"name": trace.name}})
        for (name, spans), thread in zip(_tracks(trace).items(), numbers):
            place = {"pid": process, "tid": thread}
            events.append({"ph": "M", "name": "thread_name", **place, "args": {"name": name}})
            events += [{"ph": "X", "name": span.role, **place, "ts": span.start, "dur": span.length,
                        **({"args": {"turns": span.turns}} if span.turns > 1 else {})}
                       for span in spans]
        events += [{"ph": "C", "name": "waiting", "pid": process, "ts": round(time),
                    "args": {"threads": round(count)}} for time, count in trace.waiting]
    return {"traceEvents": events}
