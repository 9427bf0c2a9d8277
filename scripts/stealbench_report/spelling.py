"""How numbers, units and lists are written, in text and in plots alike."""

import itertools
import math
import re
from decimal import Decimal
from typing import Container

_TIME_UNITS = {"s": 1e9, "ms": 1e6, "µs": 1e3, "us": 1e3, "ns": 1.0}
_COUNTS = {" G": 1e9, " M": 1e6, " k": 1e3, "": 1.0}
_BYTES = {" GiB": 2.0 ** 30, " MiB": 2.0 ** 20, " KiB": 2.0 ** 10, " B": 1.0}
# For each unit of study.json, the multiples in which it is written, largest first.
MULTIPLES = {
    "": _COUNTS,
    "ns": {f" {name}": size for name, size in _TIME_UNITS.items() if name != "us"},
    "per_s": {f"{name}/s": size for name, size in _COUNTS.items()},
    "bytes": _BYTES,
    "KiB": {name: size / 1024 for name, size in _BYTES.items()},
}


def magnitude(text: str) -> float | None:
    """The size of a key's value such as `16` or `200ns`, in nanoseconds; None for a word."""
    match = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2})?)(ns|us|µs|ms|s)?", text)
    return float(match[1]) * _TIME_UNITS.get(match[2], 1.0) if match else None


def digits(value: float, count: int = 3) -> str:
    """At most `count` significant digits, and no zeros after the last."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    rounded = f"{value + 0.0:.{count}g}"
    return f"{Decimal(rounded):f}" if 1e-4 <= abs(value) < 1e7 else rounded


def multiple(value: float, unit: str) -> tuple[str, float]:
    """The name and size of the multiple of a unit in which a value is written."""
    multiples = list(MULTIPLES[unit].items())
    return next((each for each in multiples if abs(value) >= each[1]), multiples[-1])


def quantity(value: float, unit: str, count: int = 3) -> str:
    """A number with its unit; nothing for what was not measured."""
    if math.isnan(value):
        return ""
    if unit not in ("bytes", "KiB"):  # Rounding may carry it into the next multiple.
        value = float(f"{value:.{count}g}")
    name, size = multiple(value, unit)
    return "∞" if math.isinf(value) else digits(value / size, count) + name


def factor(log_ratio: float, extra_digits: int = 0) -> str:
    if abs(log_ratio) > 20:
        return "∞" if log_ratio > 0 else "0"
    ratio = math.exp(log_ratio)
    return f"{ratio:.{2 + extra_digits}f}" if 0.9995 <= ratio < 10 else digits(
        ratio, 3 + extra_digits)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return f"{digits(100 * share, 4)}%"


def confidence(level: float) -> str:
    return percent(round(1 - level, 3))


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def some(names: list[str], limit: int = 3) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")


def capital(text: str) -> str:
    """A name such as p99 keeps its case."""
    return text if re.match(r"\w\d|\w+[_=]", text) else text[:1].upper() + text[1:]


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit // 2]}…{text[-(limit // 2):]}"


def file_stem(words: str, ending: str, taken: Container[str]) -> str:
    """A name that is safe in any file system and any link, and is not yet taken."""
    stem = f"{re.sub('[^a-z0-9]+', '-', words.lower())[:80]}{ending}".strip("-") or "unnamed"
    candidates = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1))
    return next(each for each in candidates if each not in taken)


def printable(text: str) -> str:
    """One line, without the control characters that a page or a terminal would act on."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
