"""What all plots share: colours, text that fits, and small files."""

import contextlib
import functools
import math
import warnings
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, TypeVar

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from PIL import Image

from ..analysis.effects import Effects
from ..spelling import printable, shortened

# In inches and points. A figure of this width is still legible when a phone halves it.
WIDTH = 6.8
FONT_SIZE = 11
LONGEST_LABEL = 48
COMMON_COLOURS = 64
SETTINGS = {
    "backend": "agg", "figure.dpi": 100, "font.size": FONT_SIZE, "axes.titlesize": FONT_SIZE,
    "axes.spines.top": False, "axes.spines.right": False, "axes.grid": True, "axes.grid.axis": "y",
    "grid.color": "#e8e8e8", "axes.axisbelow": True, "legend.frameon": False,
    "lines.linewidth": 1.8, "lines.markersize": 5, "axes.titley": 1.0,
}
# Okabe and Ito's colours, then Tol's muted ones: both sets suit colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
           "#882255", "#999933", "#332288", "#888888", "#44aa99")
# Follows the words of the x axis.
BOUNDS = ". A hollow dot is a wait that had not ended."

Pictures = list[Callable[[], Figure]]
Data = TypeVar("Data")


@contextlib.contextmanager
def settings() -> Iterator[None]:
    """The same pictures whatever the user's matplotlibrc says."""
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **SETTINGS}):
        with warnings.catch_warnings():
            # A letter that the font lacks is drawn as a box, and the tables spell it.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def by_cell(effects: Effects, found: dict[tuple[int, str], Data],
            draw: Callable[[Effects, int, dict[str, Data]], Figure]) -> Pictures:
    """A picture for each cell that has data, which `found` holds by cell and arm."""
    return [functools.partial(draw, effects, cell, arms) for cell in effects.cells
            if (arms := {arm: found[cell, arm] for arm in effects.comparison.arms
                         if (cell, arm) in found})]


def label(text: str, limit: int = LONGEST_LABEL) -> str:
    """Matplotlib would read dollar signs as mathematics."""
    return shortened(printable(text), limit).replace("$", r"\$")


def inches(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """The width of the widest. Letters are drawn on whole pixels, and so a little wider."""
    font = FontProperties(size=size)
    return 1.06 * max((float(text_to_path.get_text_width_height_descent(text, font, False)[0])
                       for text in texts if text), default=0.0) / 72


def _legend_columns(names: list[str]) -> int:
    return max(1, min(len(names), int(WIDTH / (0.8 + inches(map(label, names))))))


def legend_height(names: list[str]) -> float:
    return 0.2 + 0.26 * math.ceil(len(names) / _legend_columns(names))


def legend(figure: Figure, entries: list[tuple[str, Any]]) -> None:
    """The names are set afterwards, since Matplotlib drops any that starts with `_`."""
    names = [name for name, _ in entries]
    drawn = figure.legend([handle for _, handle in entries], ["x"] * len(entries),
                          loc="upper center", ncol=_legend_columns(names), borderaxespad=0.2)
    for text, name in zip(drawn.get_texts(), names):
        text.set_text(label(name))


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Any:
    """Axes placed in inches from the top left: a layout engine would double the drawing time."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across,
                            height / down))


def save(figure: Figure, path: Path, stamp: str = "") -> None:
    """A PNG of the commonest colours and COLOURS. Pillow's own palettes would shift those."""
    figure.text(0.5, 0.5, stamp, ha="center", va="center", alpha=0.25,
                fontsize=2.6 * figure.get_size_inches()[0])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba()).view(np.uint32)[:, :, 0]
    packed, counts = np.unique(pixels, return_counts=True)
    colours = packed.view(np.uint8).reshape(-1, 4)[:, :3]
    palette = np.vstack([colours[np.argsort(-counts, kind="stable")[:COMMON_COLOURS]],
                         np.array([list(bytes.fromhex(name[1:])) for name in COLOURS], np.uint8)])
    nearest = np.abs(colours[:, None].astype(int) - palette).sum(axis=2).argmin(axis=1)
    image = Image.fromarray(nearest.astype(np.uint8)[np.searchsorted(packed, pixels)])
    image.putpalette(palette.tobytes())
    image.save(path)
