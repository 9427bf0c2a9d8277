"""Reads the histograms and series that trials name in `side_files` (docs/run-folder.md)."""

import functools
import re
from pathlib import Path
from typing import Callable, TypeVar

import numpy as np

from .folder import BadInput, Comparison, read_text
from .stats import Array

STEPS = 128
_BUCKET = r"(?:([a-z])|\((\d{1,4})\))(\d{0,20})"

Decoded = TypeVar("Decoded")


def decode_histogram(text: str) -> tuple[Array, Array]:
    """The upper ends of the buckets in nanoseconds, and their counts."""
    longest, buckets = text.split(",")
    if not buckets or re.sub(_BUCKET, "", buckets):
        raise ValueError("not a list of buckets")
    found = re.findall(_BUCKET, buckets)
    index = np.cumsum([int(far or ord(near) - ord("a") + 1) for near, far, _ in found]) - 1
    shift = np.maximum(0, index // STEPS - 1)
    upper = np.asarray((index - STEPS * shift + 1) * 2.0 ** shift - 1, float)
    upper[-1] = int(longest)
    return upper, np.array([float(count or 1) for _, _, count in found])


def decode_series(text: str) -> dict[str, list[tuple[float, float]]]:
    series: dict[str, list[tuple[float, float]]] = {}
    name = ""
    for point in filter(None, text.split(";")):
        given, x, y = point.split(",")
        name = given or name
        series.setdefault(name, []).append((float(x), float(y)))
    return series


@functools.lru_cache(maxsize=4)
def _lines(path: Path, _modified: int) -> dict[str, str]:
    return dict(line.partition(" ")[::2] for line in read_text(path).splitlines())


def _read(comparison: Comparison, kind: str,
          decode: Callable[[str], Decoded]) -> dict[tuple[int, str], list[Decoded]]:
    """By cell and arm, from each measured trial whose line is there."""
    found: dict[tuple[int, str], list[Decoded]] = {}
    ok = comparison.trials[comparison.trials["status"] == "ok"]
    for cell, arm, names in zip(ok["cell"], ok["arm"], ok.get("side_files", [])):
        for file, key in re.findall(rf"(?<!\S){kind}/([^/\s]+\.txt)#(\S+)", names):
            path = comparison.folder / kind / file
            if path.is_file() and (text := _lines(path, path.stat().st_mtime_ns).get(key)):
                try:
                    found.setdefault((cell, arm), []).append(decode(text.strip()))
                except ValueError as error:
                    raise BadInput(f"{path}: the line of {key} is damaged: {error}") from error
    return found


def histograms(comparison: Comparison) -> dict[tuple[int, str], list[tuple[Array, Array]]]:
    return _read(comparison, "histograms", decode_histogram)


def shares(comparison: Comparison) -> dict[tuple[int, str], list[Array]]:
    """Each thread's operations, most first, in the trials that had any."""
    found: dict[tuple[int, str], list[Array]] = {}
    for place, trials in _read(comparison, "series", decode_series).items():
        for series in trials:
            ops = sorted((y for _, y in series.get("share", [])), reverse=True)
            if sum(ops) > 0:
                found.setdefault(place, []).append(np.array(ops))
    return found
