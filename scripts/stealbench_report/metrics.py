"""Metrics: how each is computed from a trial's columns, named, and written with its unit."""

import math
import re

import numpy as np
import pandas as pd

from .stats import Array

HIGHER = ("ops_per_s", "ipc", "jain", "hog_cores")
HARDWARE = ("cycles", "instructions", "cache_references", "cache_misses", "l1d_misses",
            "branch_misses")
# What a user feels, unlike counts of steals or switches.
OUTCOMES = ("ns_per_op", "ops_per_s", "wall_ns", "p50_ns", "p99_ns", "p999_ns", "max_ns", "jain")
EXPLAINING = ("cpu_ns_per_op", "ipc", "cycles_per_op", "cache_misses_per_op", "l1d_misses_per_op",
              "branch_misses_per_op")

_QUOTIENTS = {
    "ns_per_op": ("wall_ns", "ops"),
    "ns_per_iteration": ("wall_ns", "iterations"),
    "ops_per_s": ("ops", "wall_ns"),
    "cpu_cores": ("cpu_ns", "wall_ns"),
    "ipc": ("instructions", "cycles"),
}
_NAMES = {
    "ns_per_op": "time per {op}", "ns_per_iteration": "time per iteration",
    "ops_per_s": "throughput", "cpu_cores": "CPUs busy", "cpu_ns": "CPU time",
    "wall_ns": "time", "ipc": "IPC", "jain": "Jain index", "p50_ns": "p50", "p99_ns": "p99",
    "p999_ns": "p99.9", "max_ns": "longest wait", "max_rss_kb": "peak memory",
    "ctx_voluntary": "voluntary switches", "ctx_involuntary": "involuntary switches",
    "l1d_misses": "L1d misses", "sim_l1d_misses": "simulated L1d misses",
    "sim_ll_misses": "simulated last-level misses",
    "unserved": "unserved work", "hog_cores": "hogs' throughput (CPUs)",
}
_TIME_UNITS = {"s": 1e9, "ms": 1e6, "µs": 1e3, "us": 1e3, "ns": 1.0}
_COUNT_UNITS = {"G": 1e9, "M": 1e6, "k": 1e3}


def columns(metric: str, trials: pd.DataFrame) -> tuple[str, ...]:
    """The column that holds the metric, or its numerator and denominator."""
    if metric in trials:
        return (metric,)
    if metric in _QUOTIENTS:
        return _QUOTIENTS[metric]
    ops = "sim_ops" if metric.startswith("sim_") else "ops"
    return (metric.removesuffix("_per_op"), ops) if metric.endswith("_per_op") else (metric,)


def compute(trials: pd.DataFrame, metric: str) -> Array:
    names = columns(metric, trials)
    if any(name not in trials for name in names):
        return np.full(len(trials), np.nan)
    parts = [pd.to_numeric(trials[name], errors="coerce").to_numpy(float) for name in names]
    if len(parts) == 2:  # A window without an operation would otherwise have no ratio.
        parts = [np.maximum(part, 1) if name == "ops" else part for name, part in zip(names, parts)]
    with np.errstate(all="ignore"):
        values = parts[0] / parts[1] if len(parts) == 2 else parts[0]
    if names == _QUOTIENTS["ops_per_s"]:
        values = values * 1e9
    return np.where(np.isfinite(values), values, np.nan)


def label(metric: str, op: str) -> str:
    if metric in _NAMES:
        return _NAMES[metric].format(op=op)
    if metric.endswith("_per_op"):
        return f"{label(metric.removesuffix('_per_op'), op)} per {op}"
    if not re.fullmatch("[a-z0-9_]+", metric):  # An event, named as the user typed it.
        return metric
    return metric.removesuffix("_ns").replace("_", " ")


def magnitude(text: str) -> float | None:
    """The size of a key's value such as `16` or `200ns`; None for a word."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)(ns|us|µs|ms|s)?", text)
    return float(match[1]) * _TIME_UNITS.get(match[2], 1.0) if match else None


def digits(value: float, count: int = 3) -> str:
    if math.isinf(value):
        return "∞"
    if value != 0 and not 1e-4 <= abs(value) < 1e7:
        return np.format_float_scientific(float(f"{value:.{count}g}"), trim="-")
    return np.format_float_positional(value, count, unique=False, fractional=False, trim="-")


def quantity(value: float, metric: str) -> str:
    """Three digits and a unit; nothing for what was not measured."""
    if math.isnan(value):
        return ""
    if metric == "ops_per_s":
        return f"{quantity(value, 'ops')}/s"
    if metric == "max_rss_kb":
        return f"{digits(value / 1024)} MiB"
    is_time = "ns" in metric.split("_")
    for unit, size in (_TIME_UNITS if is_time else _COUNT_UNITS).items():
        if abs(value) >= size * 0.9995:
            return f"{digits(value / size)} {unit}"
    return digits(value) + (" ns" if is_time else "")


def size(count: int) -> str:
    return f"{count / 2 ** 20:.4g} MiB" if count >= 2 ** 20 else f"{count / 2 ** 10:.4g} KiB"


def factor(log_ratio: float) -> str:
    if abs(log_ratio) > 20:
        return "∞" if log_ratio > 0 else "0"
    ratio = math.exp(log_ratio)
    return f"{ratio:.2f}" if 0.1 <= ratio < 10 else digits(ratio)
