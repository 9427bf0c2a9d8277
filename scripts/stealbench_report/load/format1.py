"""Supplies what a folder of format 1 left unsaid, as the release that wrote it understood it.

This module is frozen. A new metric is declared in the harness, which writes it into study.json.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

_HIGHER = ("ops_per_s", "ipc", "jain", "hog_cores")
_LOWER = ("ns_per_op", "ns_per_iteration", "wall_ns", "cpu_ns", "cpu_ns_per_op", "p50_ns", "p99_ns",
          "p999_ns", "max_ns", "unserved", "max_rss_kb", "bytes_per_thread")
_QUOTIENTS = {
    "ns_per_op": ("wall_ns", "ops", 1), "ns_per_iteration": ("wall_ns", "iterations", 1),
    "ops_per_s": ("ops", "wall_ns", 1e9), "cpu_cores": ("cpu_ns", "wall_ns", 1),
    "ipc": ("instructions", "cycles", 1),
}
_UNITS = {"ops_per_s": "per_s", "max_rss_kb": "KiB", "bytes_per_thread": "bytes"}
_LABELS = {
    "ns_per_op": "time per {op}", "ns_per_iteration": "time per iteration",
    "ops_per_s": "throughput", "cpu_cores": "CPUs busy", "cpu_ns": "CPU time",
    "wall_ns": "time", "ipc": "IPC", "jain": "Jain index", "p50_ns": "p50", "p99_ns": "p99",
    "p999_ns": "p99.9", "max_ns": "longest wait", "max_rss_kb": "peak memory",
    "ctx_voluntary": "voluntary switches", "ctx_involuntary": "involuntary switches",
    "l1d_misses": "L1d misses", "sim_l1d_misses": "simulated L1d misses",
    "sim_ll_misses": "simulated last-level misses", "bytes_per_thread": "memory per thread",
    "unserved": "unserved work", "hog_cores": "hogs' throughput (CPUs)",
}
# The share of the samples that lie above each statistic of the waits.
_TAILS = {"p50_ns": 0.5, "p99_ns": 0.01, "p999_ns": 0.001, "max_ns": 0.0}
# A wait begins a little after its window does, so it never quite fills it.
_WHOLE_WINDOW = 0.9


def _label(name: str) -> str:
    if name in _LABELS:
        return _LABELS[name]
    if name.endswith("_per_op"):
        return f"{_label(name.removesuffix('_per_op'))} per {{op}}"
    if not re.fullmatch("[a-z0-9_]+", name):  # An event, named as the user typed it.
        return name
    return name.removesuffix("_ns").replace("_", " ")


def declaration(name: str) -> dict[str, Any]:
    """The entry that format 2 has for this metric."""
    quotient = _QUOTIENTS.get(name)
    if not quotient and name.endswith("_per_op"):
        quotient = (name.removesuffix("_per_op"), "sim_ops" if name[:4] == "sim_" else "ops", 1)
    return {"label": _label(name), "unit": _UNITS.get(name, "ns" * ("ns" in name.split("_"))),
            "better": "higher" if name in _HIGHER else "lower" if name in _LOWER else None,
            "formula": quotient and dict(zip(("numerator", "denominator", "scale"), quotient))}


def tested_direction(name: str) -> str:
    """An `expect` line could rank arms by any metric, also by one that only describes."""
    return "higher" if name in _HIGHER else "lower"


def lower_bounds(trials: pd.DataFrame) -> list[str]:
    """The column of format 2: in each trial, the waits that the end of the window cut off."""
    def numbers(column: str) -> Any:
        if column not in trials:
            return np.full(len(trials), np.nan)
        return pd.to_numeric(trials[column], errors="coerce").to_numpy(float)

    unserved, samples = numbers("unserved"), np.nan_to_num(numbers("samples"))
    cut = {name: (unserved > tail * samples) | (numbers(name) >= _WHOLE_WINDOW * numbers("wall_ns"))
           for name, tail in _TAILS.items()}
    return [" ".join(name for name in cut if cut[name][row]) for row in range(len(trials))]
