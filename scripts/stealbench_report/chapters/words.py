"""Numbers as a chapter says them: two digits, which is what a second run would bear out."""

import math

from .. import spelling
from ..analysis.contrast import Contrast
from ..analysis.effects import Value


def time(nanoseconds: float) -> str:
    return spelling.quantity(nanoseconds, "ns", 2)


def wait(value: Value) -> str:
    """A wait that had not ended when its trial did was at least that long."""
    return "at least " * value.cut_off + time(value.mean)


def size(count: float) -> str:
    return spelling.quantity(count, "bytes")


def number(value: float, digits: int = 2) -> str:
    value = float(f"{value:.{digits}g}")
    for name, multiple in (("billion", 1e9), ("million", 1e6)):
        if value >= multiple:
            return f"{spelling.digits(value / multiple)} {name}"
    if 0 < value < 1e-3:
        return f"{number(value * 1e6, digits)} in a million"
    return f"{value:,.0f}" if value >= 1000 else spelling.digits(value)


def factor(ratio: float) -> str:
    """Near 1, a third digit shows the difference."""
    return f"{ratio:.2f}" if ratio < 1.15 else f"{ratio:.1f}" if ratio < 9.95 else number(ratio)


def gap(contrast: Contrast) -> str:
    """The larger side over the smaller."""
    return factor(math.exp(abs(contrast.estimate.mean)))


def times(contrast: Contrast) -> str:
    return f"{gap(contrast)} times"


def as_long(contrast: Contrast) -> str:
    """The first side's time against the second's."""
    ratio = contrast.figures()[0]
    return "about as long" if abs(ratio - 1) < 0.03 else f"{factor(ratio)} times as long"


def percent(share: float) -> str:
    return f"{100 * share:.0f}%"


def confidence(contrast: Contrast) -> str:
    return f"{spelling.confidence(contrast.level)} interval"


def interval(contrast: Contrast, turned: bool = False) -> str:
    """Of the ratio, or if `turned`, of its `gap`."""
    _, low, high = contrast.figures()
    if contrast.estimate.mean < 0 and turned:
        low, high = 1 / high, 1 / low
    ends = [f"{end:.2f}" if high < 1.5 * low else factor(end) for end in (low, high)]
    return f"{confidence(contrast)} {ends[0]} to {ends[1]}"
