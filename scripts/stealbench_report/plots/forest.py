"""Every match against the peers on one axis: wins to the right, losses to the left."""

import math

from matplotlib.figure import Figure

from .. import spelling
from ..analysis import standings
from ..analysis.standings import Match
from ..analysis.stats import ALPHA
from .style import WIDTH, Context, Point, panel, scale, shorten

ROW_HEIGHT = 0.18
MAX_HEIGHT = 60.0
LEFT, RIGHT = 3.25, 2.9


def _point(match: Match) -> Point:
    low, high = match.advantage.interval(ALPHA)
    return math.exp(match.advantage.mean), math.exp(max(low, -50)), math.exp(min(high, 50))


def draw(matches: list[Match], context: Context) -> Figure:
    """A point has the look of the peer, because that is what changes from row to row."""
    rows: list[Match | str] = []
    for group in standings.by_question(matches):
        rows += [group[0].question.experiment.title, *group]
    height = min(MAX_HEIGHT, (len(rows) + 0.5) * ROW_HEIGHT)
    figure = Figure((WIDTH, height + 0.6))
    axes = panel(figure, LEFT, 0.05, WIDTH - LEFT - RIGHT, height)
    beside = {"transform": axes.get_yaxis_transform(), "va": "center", "fontsize": 8}
    for y, row in enumerate(rows):
        if isinstance(row, str):
            axes.text(-0.02, y, shorten(row, 44), ha="right", fontweight="bold", **beside)
            continue
        mean, low, high = _point(row)
        style = context.styles[row.arms[1]]
        axes.axhline(y, color="#f0f0f0", linewidth=0.6, zorder=0)
        axes.plot([low, high], [y, y], color=style["color"])
        axes.plot([mean], [y], markerfacecolor=style["color"] if row.sign else "white", **style)
        axes.text(-0.02, y, shorten(f"{row.place}: {row.metric_name}", 54), ha="right", **beside)
        pair = shorten(" / ".join(row.arms), 40)
        axes.text(1.02, y, f"{spelling.factor(row.advantage.mean)}×  {pair}",
                  fontweight="bold" if row.sign < 0 else "normal", **beside)
    scale(axes, "x", [_point(match) for match in matches], None)
    axes.axvspan(axes.get_xlim()[0], 1, color="#f6ece4", zorder=-1, linewidth=0)
    axes.axvline(1, color="#555555", linewidth=0.9)
    axes.set(ylim=(len(rows) - 0.3, -0.8), yticks=[],
             xlabel="our advantage over the best peer (shaded: a loss; hollow: unclear)")
    axes.spines["left"].set_visible(False)
    return figure
