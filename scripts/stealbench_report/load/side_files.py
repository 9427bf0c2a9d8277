"""Reads the histograms, series and traces that trials name in `side_files` (docs/run-folder.md)."""

import dataclasses
import functools
import re
from pathlib import Path
from typing import Callable, NamedTuple, TypeVar

import numpy as np

from ..errors import BadInput
from .model import Comparison
from .json_file import read_text
from .metrics import Array
from .trial_file import named_file

STEPS = 128
MAX_BUCKETS = 64 * STEPS
_BUCKET = r"(?:([a-z])|\((\d{1,4})\))(\d{0,20})"

Decoded = TypeVar("Decoded")
Points = list[tuple[float, float]]


class Span(NamedTuple):
    """Times are in microseconds."""

    role: str
    carrier: int
    start: int
    length: int
    turns: int


def decode_histogram(text: str) -> tuple[Array, Array]:
    """The upper ends of the buckets in nanoseconds, and their counts."""
    longest, buckets = text.split(",")
    if not buckets or re.sub(_BUCKET, "", buckets):
        raise ValueError("not a list of buckets")
    found = re.findall(_BUCKET, buckets)
    index = np.cumsum([int(far or ord(near) - ord("a") + 1) for near, far, _ in found]) - 1
    if index[-1] >= MAX_BUCKETS or index[0] < 0 or not 0 <= int(longest) < 2 ** 64:
        raise ValueError("no wait is that long")
    shift = np.maximum(0, index // STEPS - 1)
    upper = np.asarray((index - STEPS * shift + 1) * 2.0 ** shift - 1, float)
    upper[-1] = int(longest)
    return upper, np.array([float(count or 1) for _, _, count in found])


def decode_series(text: str) -> dict[str, Points]:
    series: dict[str, Points] = {}
    name = ""
    for point in filter(None, text.split(";")):
        given, x, y = point.split(",")
        name = given or name
        if not (abs(float(x)) < 2 ** 64 and abs(float(y)) < 2 ** 64):
            raise ValueError("a point is out of range")
        series.setdefault(name, []).append((float(x), float(y)))
    return series


def decode_trace(text: str) -> list[Span]:
    spans: list[Span] = []
    role = ""
    for span in text.split(";"):
        if not (match := re.fullmatch(r"([^,]*)" + r",(\d{1,15})" * 4, span)):
            raise ValueError("not a list of spans")
        role = match[1] or role
        spans.append(Span(role, *map(int, match.groups()[1:])))
    return spans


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
            path = named_file(comparison.folder / kind, file)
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


def carriers(comparison: Comparison) -> dict[tuple[int, str], list[Points]]:
    found = {place: [series["carriers"] for series in trials if "carriers" in series]
             for place, trials in _read(comparison, "series", decode_series).items()}
    return {place: trials for place, trials in found.items() if trials}


def line_moves(comparison: Comparison) -> dict[tuple[int, int], list[float]]:
    """For each pair of CPUs, the nanoseconds that a cache line took in each trial."""
    found: dict[tuple[int, int], list[float]] = {}
    for trials in _read(comparison, "series", decode_series).values():
        for name, points in (each for series in trials for each in series.items()):
            if cpu := re.fullmatch(r"cpu([0-9]{1,4})", name):
                for other, time in points:
                    found.setdefault((int(cpu[1]), int(other)), []).append(time)
    return found


def first_traces(comparison: Comparison) -> dict[tuple[int, str], tuple[list[Span], Points]]:
    """The spans and the waiting threads of each arm's first measured trial."""
    trials = comparison.trials[comparison.trials["status"] == "ok"]
    first = dataclasses.replace(
        comparison, trials=trials.sort_values(["rep", "control"]).drop_duplicates(["cell", "arm"]))
    series = _read(first, "series", decode_series)
    return {place: (spans, series.get(place, [{}])[0].get("waiting", []))
            for place, [spans] in _read(first, "traces", decode_trace).items()}
