"""The registry of plot kinds. To add one, write its function in a module and list it in KINDS."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ..analysis import standings
from ..analysis.effects import Effects
from ..analysis.findings import Findings
from . import carriers, dots, forest, lines, percentiles, shares, timeline, tradeoff
from .style import SETTINGS, Context, assign_styles, save

PEERS_FILE = "peers.png"


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Effects, Context], Figure]
    possible: Callable[[Effects], bool]
    caption: str
    trace_events: Callable[[Effects], dict[str, Any]] | None = None


def _compared(effects: Effects) -> bool:
    """A baseline whose rivals were all skipped makes no picture; an only arm does."""
    measured = ~np.isnan(effects.sample().values).all(axis=(0, 2))
    arms = effects.rivals or effects.comparison.arms
    return any(measured[effects.comparison.arms.index(arm)] for arm in arms)


_WITH_RATIOS = "each arm's value and its ratio to the baseline, with 95% intervals."
KINDS = {
    "dots": Kind(dots.draw, _compared, _WITH_RATIOS),
    "lines": Kind(lines.draw, _compared, _WITH_RATIOS),
    "tradeoff": Kind(tradeoff.draw, tradeoff.possible,
                     "throughput against the longest wait, with 95% intervals. Top left is best."),
    "shares": Kind(shares.draw, shares.possible,
                   "each thread's share. Bands span the repetitions; a fair lock is flat."),
    "percentiles": Kind(percentiles.draw, percentiles.possible,
                        "latency over all repetitions, as far as the samples support."),
    "carriers": Kind(carriers.draw, carriers.possible,
                     "the size of the pool over time, a line for each repetition."),
    "timeline": Kind(timeline.draw, timeline.possible,
                     "who ran on each carrier in one traced run, under those who waited.",
                     timeline.trace_events),
}


@dataclass(frozen=True)
class Plot:
    effects: Effects
    kind: str
    file: str

    @property
    def caption(self) -> str:
        return KINDS[self.kind].caption

    @property
    def trace_file(self) -> str | None:
        return self.file.removesuffix(".png") + ".json" if KINDS[self.kind].trace_events else None


def _asked(effects: Effects) -> list[str]:
    return [_default(effects) if kind == "lines" else kind for kind in effects.comparison.plot]


def omissions(effects: Effects, drawn: list[Plot]) -> list[str]:
    """Why a plot that the experiment asks for is not there."""
    absent = [kind for kind in _asked(effects) if kind not in {plot.kind for plot in drawn}]
    groups = {"no such kind of plot exists": [kind for kind in absent if kind not in KINDS],
              "the run has no data for it": [kind for kind in absent if kind in KINDS]}
    return [f"Not drawn, as {why}: {', '.join(kinds)}." for why, kinds in groups.items() if kinds]


def _default(effects: Effects) -> str:
    return "lines" if effects.comparison.numeric_key() and effects.rivals else "dots"


def _kinds(effects: Effects, alone: bool) -> list[str]:
    """A report of one comparison has room for every view of its latencies."""
    chosen = [kind for kind in _asked(effects) if kind in KINDS] or [_default(effects)]
    if alone and not effects.comparison.plot:
        chosen += ["tradeoff", "shares", "percentiles", "carriers", "timeline"]
    return [kind for kind in dict.fromkeys(chosen) if KINDS[kind].possible(effects)]


def plan(findings: Findings) -> list[Plot]:
    """Each has a file name of its own. Beside named advice, other comparisons must ask for one."""
    plots: dict[str, Plot] = {}
    alone = sum(len(question.answers) for question in findings.questions) == 1
    for question in findings.questions:
        for effects in (answer.effects for answer in question.answers):
            comparison = effects.comparison
            if question.experiment.annotated and not (comparison.featured or comparison.plot):
                continue
            for kind in _kinds(effects, alone):
                words = f"{question.experiment.name}-{comparison.name}".lower()
                name = f"{re.sub('[^a-z0-9]+', '-', words)[:80]}-{kind}".lstrip("-")
                if name in plots:
                    name += f"-{len(plots)}"
                plots[name] = Plot(effects, kind, f"{name}.png")
    return list(plots.values())


def draw_all(findings: Findings, plots: list[Plot], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    matches = [match for match in standings.matches(findings) if match.has_ratio]
    context = Context(assign_styles([*(plot.effects.comparison.arms for plot in plots),
                                     *([match.arms[1]] for match in matches)]))
    stamp = "emulated: not a measurement" if findings.run.machine.get("emulated") else ""
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **SETTINGS}):
        if matches:
            save(forest.draw(matches, context), folder / PEERS_FILE, stamp)
        for plot in plots:
            save(KINDS[plot.kind].draw(plot.effects, context), folder / plot.file, stamp)
            if (export := KINDS[plot.kind].trace_events) and plot.trace_file:
                (folder / plot.trace_file).write_text(
                    json.dumps(export(plot.effects), separators=(",", ":")), encoding="utf-8")
