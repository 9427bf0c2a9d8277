"""What all plots share: the look of each arm, text that fits, and small files."""

import colorsys
import contextlib
import itertools
import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from PIL import Image

from ..spelling import printable

WIDTH = 9.0
FONT_SIZE = 9
LONGEST_LABEL = 72
COMMON_COLOURS = 128
MARGIN_COLOUR = "#dddddd"
SETTINGS = {
    "backend": "agg", "figure.dpi": 100, "font.size": FONT_SIZE, "axes.titlesize": FONT_SIZE,
    "axes.spines.top": False, "axes.spines.right": False,
    "axes.grid": True, "grid.color": "#eeeeee", "axes.axisbelow": True, "legend.frameon": False,
    "lines.linewidth": 1.3, "lines.markersize": 5, "axes.titley": 1.0,
}
# Okabe and Ito's colours, then Tol's muted ones: both sets suit colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
            "#882255", "#999933", "#332288", "#888888", "#44aa99")
# No triangles, which are the arrowheads of intervals and bounds.
_MARKERS = "osDPX*hpd8x+"
_GOLDEN_ANGLE = (3 - math.sqrt(5)) / 2


@dataclass(frozen=True)
class Context:
    styles: dict[str, dict[str, str]]

    def handle(self, arm: str) -> Line2D:
        return Line2D([], [], **self.styles[arm])


@contextlib.contextmanager
def settings() -> Iterator[None]:
    """The same pictures whatever the user's matplotlibrc says."""
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **SETTINGS}):
        with warnings.catch_warnings():
            # A letter that the font lacks is drawn as a box, and the tables spell it.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            yield


def _colour(slot: int) -> str:
    """Beyond the chosen colours, hues that keep apart, at three levels of brightness."""
    if slot < len(_COLOURS):
        return _COLOURS[slot]
    return str(to_hex(colorsys.hsv_to_rgb(slot * _GOLDEN_ANGLE % 1, 0.9,
                                          (0.95, 0.45, 0.75)[slot % 3])))


def assign_styles(groups: list[list[str]]) -> dict[str, dict[str, str]]:
    """One style an arm. Arms share a colour only if they never meet in a plot."""
    slots: dict[str, int] = {}
    for arm in (arm for group in sorted(groups, key=len, reverse=True) for arm in group):
        if arm not in slots:
            taken = {slots.get(other) for group in groups if arm in group for other in group}
            slots[arm] = next(slot for slot in itertools.count() if slot not in taken)
    return {arm: {"color": _colour(slot), "marker": _MARKERS[slot % len(_MARKERS)]}
            for arm, slot in slots.items()}


def stroke(index: int, count: int) -> dict[str, Any]:
    """Each line has gaps of its own, through which a line at the same place still shows."""
    if index == 0:
        return {"linewidth": 1.8 if count > 1 else 1.3}
    return {"linestyle": (3 * index, (3 * (1 + (count - index) % 4), 3))}


def label(text: str, limit: int = LONGEST_LABEL) -> str:
    """Whole, unless it is absurdly long. Matplotlib would read dollar signs as mathematics."""
    text = printable(text)
    if len(text) > limit:
        text = f"{text[:limit // 2]}…{text[-(limit // 2):]}"
    return text.replace("$", r"\$")


def inches(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """The width of the widest. Letters are drawn on whole pixels, and so a little wider."""
    font = FontProperties(size=size)
    return 1.06 * max((float(text_to_path.get_text_width_height_descent(text, font, False)[0])
                       for text in texts if text), default=0.0) / 72


def _legend_columns(names: list[str]) -> int:
    return max(1, min(len(names), int(WIDTH / (0.65 + inches(map(label, names))))))


def legend_height(names: list[str]) -> float:
    return 0.4 + 0.2 * math.ceil(len(names) / _legend_columns(names))


def legend(figure: Figure, entries: list[tuple[str, Any]], **place: Any) -> None:
    """The names are set afterwards, since Matplotlib drops any that starts with `_`."""
    names = [name for name, _ in entries]
    drawn = figure.legend([handle for _, handle in entries], ["x"] * len(entries), **{
        "loc": "upper center", "ncol": _legend_columns(names), "borderaxespad": 0.2, **place})
    for text, name in zip(drawn.get_texts(), names):
        text.set_text(label(name))


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Any:
    """Axes placed in inches from the top left: a layout engine would double the drawing time."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across,
                            height / down))


def save(figure: Figure, path: Path, stamp: str, context: Context) -> None:
    """A PNG of the commonest colours and the arms'. Pillow's own palettes would shift those."""
    figure.text(0.5, 0.5, stamp, ha="center", va="center", alpha=0.25,
                fontsize=2.6 * figure.get_size_inches()[0])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba()).view(np.uint32)[:, :, 0]
    packed, counts = np.unique(pixels, return_counts=True)
    colours = packed.view(np.uint8).reshape(-1, 4)[:, :3]
    own = dict.fromkeys([*_COLOURS, *(style["color"] for style in context.styles.values())])
    palette = np.vstack([colours[np.argsort(-counts, kind="stable")[:COMMON_COLOURS]],
                         np.array([list(bytes.fromhex(name[1:])) for name in own], np.uint8)])[:256]
    nearest = np.abs(colours[:, None].astype(int) - palette).sum(axis=2).argmin(axis=1)
    image = Image.fromarray(nearest.astype(np.uint8)[np.searchsorted(packed, pixels)])
    image.putpalette(palette.tobytes())
    image.save(path)
