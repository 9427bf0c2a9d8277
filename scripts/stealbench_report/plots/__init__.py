"""The registry of plot kinds. To add one, write its function in a module and list it in KINDS."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ..effects import Effects
from ..findings import Findings
from ..folder import Comparison
from . import dots, lines
from .style import SETTINGS, Context, assign_styles, save

KINDS: dict[str, Callable[[Effects, Context], Figure]] = {
    "dots": dots.draw,
    "lines": lines.draw,
}


@dataclass(frozen=True)
class Plot:
    effects: Effects
    kind: str
    file: str


def unknown_kinds(comparison: Comparison) -> list[str]:
    return [kind for kind in comparison.plot if kind not in KINDS]


def _kinds(comparison: Comparison) -> list[str]:
    default = "lines" if comparison.numeric_key() else "dots"
    chosen = [default if kind == "lines" else kind for kind in comparison.plot if kind in KINDS]
    return list(dict.fromkeys(chosen)) or [default]


def plan(findings: Findings) -> list[Plot]:
    """The plots of every comparison that measured something, each with a file name of its own."""
    plots: dict[str, Plot] = {}
    for question in findings.questions:
        for effects in (answer.effects for answer in question.answers):
            if np.isnan(effects.sample().values).all():
                continue
            for kind in _kinds(effects.comparison):
                words = f"{question.experiment.name}-{effects.comparison.name}".lower()
                name = f"{re.sub('[^a-z0-9]+', '-', words)[:80]}-{kind}".lstrip("-")
                if name in plots:
                    name += f"-{len(plots)}"
                plots[name] = Plot(effects, kind, f"{name}.png")
    return list(plots.values())


def draw_all(findings: Findings, plots: list[Plot], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    styles = assign_styles([plot.effects.comparison.arms for plot in plots])
    context = Context(findings.run.folder, styles, findings.level)
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **SETTINGS}):
        for plot in plots:
            save(KINDS[plot.kind](plot.effects, context), folder / plot.file)
