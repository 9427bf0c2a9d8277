"""Costs in the machine's own units, cache-line moves and cycles, and where parking starts to pay.

Trials are chosen by their workload and keys, so any experiment that has them gets the figures.
"""

import itertools
import math
from typing import Iterator, NamedTuple

import numpy as np
import pandas as pd

from ..load.metrics import Array
from ..load.model import Comparison, Run
from ..spelling import magnitude


class Cost(NamedTuple):
    """Medians over the trials. Each trial is divided by its own probe and its own clock."""

    name: str
    source: Comparison
    ns: float
    moves: float
    cycles: float


class BreakEven(NamedTuple):
    """The wait beyond which parking takes less CPU time than pausing."""

    source: Comparison
    ns: float


def numbers(trials: pd.DataFrame, column: str) -> Array:
    if column not in trials:
        return np.full(len(trials), np.nan)
    values = pd.to_numeric(trials[column], errors="coerce").to_numpy(float)
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def median(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else math.nan


def _durations(trials: pd.DataFrame, key: str) -> Array:
    return np.array([magnitude(text) for text in trials[key]], float)


def _with_keys(run: Run, **keys: str) -> Iterator[tuple[Comparison, pd.DataFrame]]:
    for comparison in run.comparisons().values():
        trials = comparison.measured
        if all(key in trials for key in keys):
            chosen = trials[np.all([trials[key] == value for key, value in keys.items()], axis=0)]
            if len(chosen):
                yield comparison, chosen


def _cost(name: str, source: Comparison, trials: pd.DataFrame, ns: Array) -> Cost:
    ghz = numbers(trials, "est_cycles") / numbers(trials, "cpu_ns")
    return Cost(name, source, median(ns), median(ns / numbers(trials, "line_ns")), median(ns * ghz))


def _fair_locks(run: Run, wait: str) -> Iterator[tuple[Comparison, pd.DataFrame]]:
    """Those with a CPU for each of several threads, and nothing else running."""
    for source, trials in _with_keys(run, workload="lock", impl="fair", wait=wait,
                                     placement="cores", background="0"):
        if {"threads", "cs", "think"} <= set(trials.columns):
            threads = numbers(trials, "threads")
            yield source, trials[(threads > 1) & (threads <= (run.machine.get("cores") or 0))]


def _hand_over(run: Run) -> Iterator[Cost]:
    """Where a thread always waits, an operation is a critical section and one hand-over."""
    for source, trials in _fair_locks(run, "pause"):
        section = _durations(trials, "cs")
        busy = (section >= _durations(trials, "think")) & (section <= 2000)
        ns = numbers(trials, "wall_ns") / numbers(trials, "ops") - section
        yield _cost("Handing a fair lock to a waiter that pauses", source, trials[busy], ns[busy])


def _latency(run: Run, name: str, **keys: str) -> Iterator[Cost]:
    for source, trials in _with_keys(run, **keys):
        yield _cost(name, source, trials, numbers(trials, "p50_ns"))


def _wake_ups(run: Run, wait: str, name: str) -> Iterator[Cost]:
    return _latency(run, name, workload="wakeup", wait=wait, placement="cores", socket="same")


def _first(costs: Iterator[Cost]) -> Cost | None:
    return next((cost for cost in costs if cost.ns > 0), None)


def wake_up(run: Run) -> Cost | None:
    return _first(_wake_ups(run, "park", "Waking a parked thread"))


def costs(run: Run) -> list[Cost]:
    found = [_first(_wake_ups(run, "pause", "Calling a thread that pauses")),
             _first(_latency(run, "Stealing a submitted task, for a worker that pauses,",
                             workload="trickle", wait="pause")),
             _first(_hand_over(run)), wake_up(run)]
    return [cost for cost in found if cost and cost.moves > 0]


def _cpu_time_by_section(trials: pd.DataFrame) -> dict[float, float]:
    sections, each = _durations(trials, "cs"), numbers(trials, "cpu_ns") / numbers(trials, "ops")
    return {section: median(each[sections == section]) for section in sections if section > 0}


def break_even(run: Run) -> BreakEven | None:
    """From the finest sweep of the critical section, between the two lengths around the change."""
    parking = dict(_fair_locks(run, "park"))
    sweeps = [(source, _cpu_time_by_section(trials), _cpu_time_by_section(parking[source]))
              for source, trials in _fair_locks(run, "pause")
              if source in parking and trials["threads"].nunique() == 1]
    for source, pause, park in sorted(sweeps, key=lambda sweep: -len(sweep[1])):
        logs = [(section, math.log(pause[section] / park[section]))
                for section in sorted(pause.keys() & park.keys())]
        for (short, before), (long, after) in itertools.pairwise(logs):
            if before < 0 <= after:
                return BreakEven(source, short * (long / short) ** (before / (before - after)))
    return None
