"""The registry of plot kinds. To add one, write `pictures` in a module and list it in KINDS."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, NamedTuple

from matplotlib.figure import Figure

from ..analysis.effects import Effects
from ..analysis.findings import Findings
from ..spelling import file_stem
from . import carriers, causes, dots, heat_map, lines, percentiles, shares, timeline, tradeoff
from .style import Pictures, save, settings

MOST_OF_A_KIND = 12


class Kind(NamedTuple):
    """`pictures` draws nothing yet, and gives none if there is no data."""

    pictures: Callable[[Effects], Pictures]
    description: str


KINDS = {
    "lines": Kind(lines.pictures, "A curve for each alternative"),
    "dots": Kind(dots.pictures, "Each alternative's value"),
    "tradeoff": Kind(tradeoff.pictures, "Throughput against the longest wait"),
    "shares": Kind(shares.pictures, "Each thread's share of the operations"),
    "percentiles": Kind(percentiles.pictures, "Latency by percentile"),
    "carriers": Kind(carriers.pictures, "The size of the pool over time"),
    "heat-map": Kind(heat_map.pictures, "The time for a cache line between each pair of CPUs"),
    "causes": Kind(causes.pictures, "Why the longest waits were long"),
    "timeline": Kind(timeline.pictures, "Who ran on each carrier, and how many waited"),
}


class Plot(NamedTuple):
    """`path` is from the report's folder."""

    kind: str
    path: str
    draw: Callable[[], Figure]

    @property
    def description(self) -> str:
        return KINDS[self.kind].description


@dataclass(frozen=True)
class Plan:
    """Every picture of the plain pages, which can link to them before any is drawn."""

    plots: dict[Effects, list[Plot]]
    # Why a plot that was asked for is not there, or not whole.
    omissions: dict[Effects, list[str]]

    def trace(self, effects: Effects) -> str | None:
        """The path of the trace events that go with a timeline."""
        return next((f"{plot.path.removesuffix('.png')}.json" for plot in self.plots[effects]
                     if plot.kind == "timeline"), None)

    def draw(self, folder: Path, stamp: str) -> None:
        (folder / "plots").mkdir(exist_ok=True)
        with settings():
            for effects, plots in self.plots.items():
                for plot in plots:
                    save(plot.draw(), folder / plot.path, stamp)
                if path := self.trace(effects):
                    (folder / path).write_text(json.dumps(
                        timeline.trace_events(effects), separators=(",", ":")), encoding="utf-8")


def _kinds(effects: Effects, alone: bool) -> list[str]:
    """A report of one comparison has room for each further view that fits one picture."""
    usual = "lines" if lines.sweeps(effects) else "dots"
    asked = [usual if kind == "lines" else kind for kind in effects.comparison.plot]
    return list(dict.fromkeys(asked)) or [usual, *(
        kind for kind in KINDS if alone and kind not in ("dots", "lines")
        and len(KINDS[kind].pictures(effects)) == 1)]


def plan(findings: Findings) -> Plan:
    found = Plan({}, {})
    stems: set[str] = set()
    for question in findings.questions:
        for effects in (answer.effects for answer in question.answers):
            plots, omissions = found.plots[effects], found.omissions[effects] = [], []
            for kind in _kinds(effects, alone=len(findings.answers) == 1):
                pictures = KINDS[kind].pictures(effects) if kind in KINDS else []
                for draw in pictures[:MOST_OF_A_KIND]:
                    stems.add(stem := file_stem(
                        f"{question.experiment.name}-{effects.comparison.name}", f"-{kind}", stems))
                    plots.append(Plot(kind, f"plots/{stem}.png", draw))
                if len(pictures) > MOST_OF_A_KIND:
                    omissions.append(f"Of {len(pictures)} plots of the kind '{kind}', the first "
                                     f"{MOST_OF_A_KIND} are drawn.")
                elif not pictures and kind in effects.comparison.plot:
                    omissions.append(f"The run has no data for a plot of the kind '{kind}'.")
    return found
