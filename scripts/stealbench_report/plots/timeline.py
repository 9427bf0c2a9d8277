"""Who ran on each carrier, under the number of threads that waited: one trial of each arm."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..load import side_files
from ..analysis.effects import Effects
from ..load.side_files import Points, Span
from .axes import time_axis
from .style import WIDTH, Context, label, panel

MAX_TRIALS = 12
MAX_LANES = 24
COLUMNS = 760  # one a pixel
LANE_HEIGHT, WAITING_HEIGHT, MARGINS = 0.16, 0.45, 0.4
WAITING_COLOUR = "#d55e00"
# A later role is drawn over an earlier one, so that the briefest turn of a victim shows.
ROLES = {"hog": "#999999", "bully": "#999999", "task": "#56b4e9", "reader": "#009e73",
         "request": "#0072b2", "victim": "#0072b2"}
OTHER_COLOUR = "#cc79a7"


@dataclass(frozen=True)
class Trace:
    name: str
    spans: list[Span]
    waiting: Points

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


def _traces(effects: Effects) -> list[Trace]:
    comparison = effects.comparison
    found = side_files.first_traces(comparison)
    return [Trace(f"{arm} {comparison.cell_name(cell)}".strip(), *found[cell, arm])
            for cell in effects.cells for arm in comparison.arms if (cell, arm) in found]


def possible(effects: Effects) -> bool:
    return bool(_traces(effects))


def _draw_lanes(axes: Axes, trace: Trace, end: float) -> None:
    lanes = trace.lanes
    image = np.ones((len(lanes), COLUMNS, 3))
    rank = {role: index for index, role in enumerate(ROLES)}
    for span in sorted(trace.spans, key=lambda span: rank.get(span.role, len(rank))):
        if span.carrier in lanes:
            first, last = (min(int(time / end * COLUMNS), COLUMNS - 1)
                           for time in (span.start, span.start + span.length))
            image[lanes.index(span.carrier), first:last + 1] = to_rgb(
                ROLES.get(span.role, OTHER_COLOUR))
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
    axes.set_title(label(trace.name, 80) + f" ({hidden} more carriers not drawn)" * (hidden > 0),
                   loc="left", fontweight="bold", pad=4)


def draw(effects: Effects, _context: Context) -> Figure:
    traces = _traces(effects)[:MAX_TRIALS]
    end = max(trace.end for trace in traces)
    most = max([1.0, *(count for trace in traces for _, count in trace.waiting)])
    heights = [WAITING_HEIGHT + LANE_HEIGHT * len(trace.lanes) + MARGINS for trace in traces]
    figure = Figure((WIDTH, sum(heights) + 0.55))
    roles = sorted({span.role for trace in traces for span in trace.spans})
    figure.legend([Patch(color=colour) for colour in (
        *(ROLES.get(role, OTHER_COLOUR) for role in roles), WAITING_COLOUR)],
        [*(f"a {label(role)} runs" for role in roles), "threads that wait"],
        loc="upper center", ncol=len(roles) + 1, borderaxespad=0.2)
    top = 0.55
    for trace, height in zip(traces, heights):
        above = panel(figure, 1.1, top, COLUMNS / 100, WAITING_HEIGHT)
        below = panel(figure, 1.1, top + WAITING_HEIGHT, COLUMNS / 100,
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


def trace_events(effects: Effects) -> dict[str, Any]:
    """In the trace-event format: a process for each arm, and a thread for each carrier."""
    events: list[dict[str, Any]] = []
    thread = 0
    for trace in _traces(effects):
        # Viewers take these for an OS's numbers, which processes and threads do not share.
        process = thread + 1
        threads = {carrier: process + 1 + index for index, carrier in enumerate(
            sorted({span.carrier for span in trace.spans}))}
        thread = process + len(threads)
        events.append({"ph": "M", "name": "process_name", "pid": process,
                       "args": {"name": trace.name}})
        events += [{"ph": "M", "name": "thread_name", "pid": process, "tid": number,
                    "args": {"name": f"carrier {carrier}"}} for carrier, number in threads.items()]
        events += [{"ph": "X", "name": span.role, "pid": process, "tid": threads[span.carrier],
                    "ts": span.start, "dur": span.length,
                    **({"args": {"turns": span.turns}} if span.turns > 1 else {})}
                   for span in trace.spans]
        events += [{"ph": "C", "name": "waiting", "pid": process, "ts": round(time),
                    "args": {"threads": round(count)}} for time, count in trace.waiting]
    return {"traceEvents": events}
