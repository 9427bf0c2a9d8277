"""Every match against the peers on one axis: wins to the right, losses to the left."""

import math

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .. import spelling
from ..analysis.findings import Findings
from ..analysis.standings import Match, Standing
from .axes import scale
from .points import BOUND, Point, contrast_point, draw_point
from .style import WIDTH, Context, inches, label, legend, panel

ROW_HEIGHT = 0.18
MAX_HEIGHT = 60.0
LEAST_PANEL_WIDTH = 3.0
TEXT_SIZE = 8
LONGEST_ROW = 120
LOOKS = {Standing.AHEAD: {"color": "#0072b2", "marker": "o"},
         Standing.BEHIND: {"color": "#d55e00", "marker": "s"},
         Standing.TIED: {"color": "#000000", "marker": "D"},
         Standing.INCONCLUSIVE: {"color": "#888888", "marker": "X"}}


def _point(match: Match) -> Point:
    point = contrast_point(match.contrast)
    return point if match.better == "higher" else point.inverse()


def possible(findings: Findings) -> bool:
    return any(not math.isnan(_point(match).mean) for match in findings.matches)


def _names(match: Match) -> tuple[str, str]:
    comparison, contrast, point = match.effects.comparison, match.contrast, _point(match)
    place = f"{comparison.name} {comparison.cell_name(contrast.cell)}".strip()
    ours, peer = contrast.arms
    figure = f"{match.standing.value} against"
    if not math.isnan(point.mean):
        size = abs(math.log(point.mean))
        factor = f"≥{spelling.digits(math.exp(size), 2)}" if point.beyond else spelling.factor(size)
        figure = f"{factor}× {'worse' if point.mean < 1 else 'better'} than"
    return (label(f"{place}: {comparison.metrics[contrast.metric].label}", LONGEST_ROW),
            label(f"{ours} {figure} {peer}{' (tuned)' * match.tuned}", LONGEST_ROW))


def draw(findings: Findings, _context: Context) -> Figure:
    rows: list[tuple[str, str, Match | None]] = []
    for question in findings.questions:
        rows += [(label(question.experiment.title), "", None)] * bool(question.matches)
        rows += [(*_names(match), match) for match in question.matches]
    left = 0.2 + inches((row[0] for row in rows), TEXT_SIZE + 0.5)
    right = 0.2 + inches((row[1] for row in rows), TEXT_SIZE)
    width = max(LEAST_PANEL_WIDTH, WIDTH - left - right)
    height = min(MAX_HEIGHT, (len(rows) + 0.5) * ROW_HEIGHT)
    figure = Figure((left + width + right, height + 0.95))
    points = [_point(match) for match in findings.matches]
    legend(figure, [*((each.value, Line2D([], [], **look)) for each, look in LOOKS.items()),
                    *[("a bound", BOUND[1])] * any(point.beyond for point in points)])
    axes = panel(figure, left, 0.35, width, height)
    scale(axes, "x", points, None)
    axes.set(ylim=(len(rows) - 0.3, -0.8), yticks=[],
             xlabel="our advantage over the best peer (shaded: a loss)")
    beside = {"transform": axes.get_yaxis_transform(), "va": "center", "fontsize": TEXT_SIZE}
    for y, (name, result, match) in enumerate(rows):
        axes.text(-0.02, y, name, ha="right", fontweight="normal" if match else "bold", **beside)
        if match:
            axes.axhline(y, color="#f0f0f0", linewidth=0.6, zorder=0)
            draw_point(axes, "x", y, _point(match), LOOKS[match.standing])
            axes.text(1.03, y, result, **beside)
    axes.axvspan(axes.get_xlim()[0], 1, color="#f6ece4", zorder=-1, linewidth=0)
    axes.axvline(1, color="#555555", linewidth=0.9)
    axes.spines["left"].set_visible(False)
    return figure
