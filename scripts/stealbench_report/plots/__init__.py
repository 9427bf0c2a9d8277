"""The registry of plot kinds. To add one, write its function in a module and list it in KINDS."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np
from matplotlib.figure import Figure

from ..analysis import headlines
from ..analysis.effects import Effects
from ..analysis.findings import Findings
from ..analysis.headlines import Headline
from ..spelling import file_stem
from . import (carriers, causes, dots, forest, glance, heat_map, lines, percentiles, shares,
               timeline, tradeoff)
from .style import Context, assign_styles, save, settings

PEERS_FILE = "peers.png"


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Effects, Context], Figure]
    possible: Callable[[Effects], bool]
    caption: str
    trace_events: Callable[[Effects], dict[str, Any]] | None = None


def _compared(effects: Effects) -> bool:
    """A baseline whose rivals were all skipped makes no picture; an only arm does."""
    measured = ~np.isnan(effects.comparison.values(effects.comparison.metric)).all(axis=(0, 2))
    arms = effects.rivals or effects.comparison.arms
    return any(measured[effects.comparison.arms.index(arm)] for arm in arms)


_WITH_RATIOS = "each arm's value and its ratio to the baseline."
KINDS = {
    "dots": Kind(dots.draw, _compared, _WITH_RATIOS),
    "lines": Kind(lines.draw, _compared, _WITH_RATIOS),
    "tradeoff": Kind(tradeoff.draw, tradeoff.possible,
                     "throughput against the longest wait. Top left is best, and a hollow marker "
                     "is a lower bound."),
    "shares": Kind(shares.draw, shares.possible,
                   "each thread's share. Bands span the repetitions; a fair lock is flat."),
    "percentiles": Kind(percentiles.draw, percentiles.possible,
                        "latency over all repetitions, as far as the samples support. A hollow "
                        "marker means that the longest waits were cut off."),
    "carriers": Kind(carriers.draw, carriers.possible,
                     "the size of the pool over time, a line for each repetition."),
    "heat-map": Kind(heat_map.draw, heat_map.possible,
                     "the time for a cache line to move between each pair of CPUs."),
    "causes": Kind(causes.draw, causes.possible,
                   "why the longest waits were long. Their mean length stands beside each bar."),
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
        chosen += [kind for kind in KINDS if kind not in ("dots", "lines")]
    return [kind for kind in dict.fromkeys(chosen) if KINDS[kind].possible(effects)]


def _plots(findings: Findings) -> list[Plot]:
    """Each has a file name of its own. Beside named advice, other comparisons must ask for one."""
    plots: dict[str, Plot] = {}
    alone = len(findings.answers) == 1
    for question in findings.questions:
        for effects in (answer.effects for answer in question.answers):
            comparison = effects.comparison
            if question.experiment.annotated and not (comparison.featured or comparison.plot):
                continue
            for kind in _kinds(effects, alone):
                name = file_stem(f"{question.experiment.name}-{comparison.name}", f"-{kind}", plots)
                plots[name] = Plot(effects, kind, f"{name}.png")
    return list(plots.values())


@dataclass(frozen=True)
class Plan:
    """Every picture of a report. The pages can link to them before any is drawn."""

    plots: list[Plot]
    glances: dict[str, Headline]
    peers: str | None

    def of(self, effects: Effects) -> list[Plot]:
        return [plot for plot in self.plots if plot.effects is effects]

    def glance(self, headline: Headline) -> str | None:
        return next((file for file, each in self.glances.items()
                     if each.question is headline.question), None)


def plan(findings: Findings) -> Plan:
    glances: dict[str, Headline] = {}
    for headline in headlines.choose(findings):
        if headline.pictured:
            glances[file_stem(headline.question.experiment.name, "-glance", glances)] = headline
    return Plan(_plots(findings), {f"{stem}.png": each for stem, each in glances.items()},
                PEERS_FILE if forest.possible(findings) else None)


def draw_all(findings: Findings, planned: Plan, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    context = Context(assign_styles([each.effects.comparison.arms for each in findings.answers]))
    stamp = "emulated: not a measurement" if findings.run.machine.get("emulated") else ""
    with settings():
        if planned.peers:
            save(forest.draw(findings, context), folder / planned.peers, stamp, context)
        for file, headline in planned.glances.items():
            assert headline.pictured
            save(glance.draw(*headline.pictured, context), folder / file, stamp, context)
        for plot in planned.plots:
            save(KINDS[plot.kind].draw(plot.effects, context), folder / plot.file, stamp, context)
            if (export := KINDS[plot.kind].trace_events) and plot.trace_file:
                (folder / plot.trace_file).write_text(
                    json.dumps(export(plot.effects), separators=(",", ":")), encoding="utf-8")
