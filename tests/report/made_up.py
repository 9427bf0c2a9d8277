"""Writes the run folder of a whole study on an imaginary machine, from formulas."""

import csv
import json
from dataclasses import dataclass

import numpy as np

from stealbench_report.load import format1

MIB = 2 ** 20
METRICS = ("ns_per_op ops_per_s cpu_ns_per_op cpu_cores ipc p50_ns p99_ns max_ns unserved cycles "
           "cache_misses cycles_per_op cache_misses_per_op l2_misses_per_op llc_misses_per_op "
           "est_cycles_per_op peak_queue max_rss_kb steals_per_op hog_cores holders "
           "p99_from_issue_ns").split()
LOCKS = "pthread tas ttas backoff ticket mcs futex mutex".split()
OPS = 10 ** 6


@dataclass
class Machine:
    cpus: int = 2
    smt: bool = False
    counters: str = ""
    lifo_gain: float = 2.0
    wake_up_ns: float = 8000
    hog_harm: bool = True
    starves: bool = True
    spin_collapses: bool = True
    noise: float = 0.01
    reps: int = 5


def _sweep(key, values, unit=""):
    return [{key: f"{value}{unit}"} for value in values]


def _size(cell, key):
    return float(cell[key].removesuffix("ns"))


def _lifo_fifo(m):
    def order(gain):
        return lambda cell, arm: {"ns": gain(cell) if arm == "fifo" else 1.0}

    def beyond(cell):
        return m.lifo_gain if _size(cell, "bytes") > 32 * MIB else 1.0

    def sort(cell, arm):
        fine = arm == "fifo" and cell == {"threads": "2", "threshold": "256"}
        return {"ns": 13 if fine else 10, "steals": OPS / 1000 * (300 if fine else 10), "n": 1000}

    sizes, arms = _sweep("bytes", [MIB, 8 * MIB, 64 * MIB, 128 * MIB]), ["lifo", "fifo"]
    return {
        "one-worker": (sizes, arms, "ns_per_op", order(beyond)),
        "control": (sizes, arms, "ns_per_op", order(lambda cell: 1.0)),
        "all-workers": ([{**each, "threads": str(m.cpus)} for each in sizes], arms, "ns_per_op",
                        order(beyond)),
        "joins": ([{}], arms, "ns_per_op", order(lambda cell: 1.0)),
        "fib": ([{}], arms, "ns_per_op", lambda cell, arm: {
            "peak_queue": 50000 if arm == "fifo" else 13, "max_rss_kb": 8192}),
        "sort": ([{"threads": threads, "threshold": threshold} for threads, threshold in (
            ("1", "256"), ("2", "256"), ("2", "4096"))], arms, "ns_per_op", sort)}


def _spin_park(m):
    def hold(cell, arm):
        return {"cpu": _size(cell, "cs") + (m.wake_up_ns if arm == "park" else _size(cell, "cs"))}

    def crowd(cell, arm):
        stuck = m.spin_collapses and arm == "pause" and _size(cell, "threads") > m.cpus
        return {"ns": 1e6 if stuck else 1000, "cs": "200ns"}

    arms = ["park", "pause", "adaptive"]
    return {
        "crossover": (_sweep("cs", [100, 1000, 4000, 6000, 12000, 40000, 300000], "ns"), arms,
                      "cpu_ns_per_op", hold),
        "oversubscribed": (_sweep("threads", [m.cpus, m.cpus + 1, 4 * m.cpus]), arms, "ops_per_s",
                           crowd),
        "idle-workers": (_sweep("interval", [20000, 1000000], "ns"), arms, "p50_ns",
                         lambda cell, arm: {"p50_ns": 400 if arm == "pause" else m.wake_up_ns})}


def _smt(m):
    def gain(cell, arm):
        if not m.smt and arm != "two-cores":
            return {"status": "skipped", "note": "no SMT"}
        return {"ns": 10 / {"one-thread": 1, "two-cores": 2, "spin": 1, "pause": 1.2}.get(
            arm, {"compute": 1.05, "memory": 1.9}.get(cell.get("kind"), 1.4))}

    arms = ["one-thread", "siblings", "two-cores"]
    return {"kinds": (_sweep("kind", ["compute", "chain", "memory"]), arms, "ns_per_op", gain),
            "sort": ([{}], arms, "ns_per_op", gain),
            "waiting": ([{}], ["spin", "pause"], "ns_per_op", gain)}


def _tail_latency(m):
    def tail(cell, arm):
        hog = _size(cell, "hog") if cell else 2e8
        p99 = 1e5 if arm == "no-hogs" or not m.hog_harm else (
            hog if arm in ("hogs", "jdk", "no-spares") else min(hog, 2e6))
        return {"p99_ns": p99, "p99_from_issue_ns": p99 / 2, "hog_cores": 1.8, "rate": 5000,
                "hog": f"{hog:.0f}ns", "service": "20us"}

    return {"cures": ([{}], "hogs no-hogs bulkhead 8-carriers guarded no-spares nudged "
                      "os-threads".split(), "p99_ns", tail),
            "yielding": ([{}], ["guarded", "jdk"], "p99_ns", tail),
            "hog-length": (_sweep("hog", [100000, 3000000, 100000000], "ns"), ["jdk", "guarded"],
                           "p99_ns", tail)}


def _starvation(m):
    def victim(cell, arm):
        if m.starves and arm in ("lifo-local", "fifo-outside"):
            return {"max_ns": 0.97 * _size(cell, "duration"), "unserved": 20, "victims": 20,
                    "lower_bounds": "max_ns"}
        return {"max_ns": 600, "unserved": 0, "victims": 20}

    return {"growth": (_sweep("duration", [25000000, 400000000], "ns"),
                       "fifo-local lifo-local fifo-outside guarded-outside".split(), "max_ns",
                       victim)}


def _locks(m):
    def lock(cell, arm):
        stuck = m.spin_collapses and arm in LOCKS[1:6] and _size(cell, "threads") > m.cpus
        return {"ns": 20000 if stuck else 1000, "holders": 2.5, "p99_ns": 5e7 if stuck else 3e5,
                "cs": "20us", "think": "500ns", "rate": 25000}

    return {"ladder": (_sweep("threads", sorted({1, m.cpus, 4 * m.cpus, 8 * m.cpus})), LOCKS,
                       "ops_per_s", lock),
            "arrivals": (_sweep("threads", [8 * m.cpus]), LOCKS, "p99_ns", lock)}


def _experiments(m):
    loads = {"l1": 1.25, "l2": 4, "l3": 15, "memory": 100}
    return {
        "memory": {
            "levels": ([{}], list(loads), "ns_per_op", lambda cell, arm: {"ns": loads[arm]}),
            "sizes": (_sweep("bytes", [16384, MIB, 128 * MIB]), ["load"], "ns_per_op",
                      lambda cell, arm: {"ns": (_size(cell, "bytes") / 1e4) ** 0.5})},
        "wait-cost": {
            "steps": ([{}], ["pause", "yield"], "ns_per_op", lambda cell, arm: {"ns": 25}),
            "wake-up": ([{}], ["park"], "p50_ns", lambda cell, arm: {"p50_ns": m.wake_up_ns})},
        "lifo-fifo": _lifo_fifo(m), "spin-park": _spin_park(m), "smt": _smt(m),
        "tail-latency": _tail_latency(m), "starvation": _starvation(m), "lock-fairness": _locks(m)}


def _row(m, given, random):
    """`ns` and `cpu` are times for one operation."""
    noise = float(np.exp(random.normal(0, m.noise)))
    wall = given.get("ns", 1000) * OPS * noise
    row = {"status": "ok", "ops": OPS, "iterations": 1, "wall_ns": wall, "est_cycles": 3.2 * wall,
           "cpu_ns": given["cpu"] * OPS * noise if "cpu" in given else wall}
    if m.counters:
        row.update(cycles=4 * wall, cache_misses=wall / 50, llc_misses=wall / 100)
    return {**row, **{name: value * noise if name.endswith("_ns") else value
                      for name, value in given.items() if name not in ("ns", "cpu")}}


def write(folder, m, keep=lambda experiment, comparison, rep: True):
    folder.mkdir()
    random, plans = np.random.default_rng(1), []
    keys = "bytes threads threshold n cs think interval kind hog rate service duration victims"
    for name, comparisons in _experiments(m).items():
        rows = [{"format": 3, "rep": rep, "seed": 1, "comparison": comparison, "cell": index,
                 "arm": arm, "control": control, **cell, **_row(m, formula(cell, arm), random)}
                for comparison, (cells, arms, _, formula) in comparisons.items()
                for rep in range(1, m.reps + 1) if keep(name, comparison, rep)
                for index, cell in enumerate(cells)
                for arm, control in [*((arm, 0) for arm in arms), (arms[0], 1)]]
        columns = dict.fromkeys([
            "format", "rep", "seed", *keys.split(), "status", "note", "ops", "wall_ns", "cpu_ns",
            "comparison", "cell", "arm", "control", "lower_bounds", "side_files",
            *(column for row in rows for column in row)])
        with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(columns))
            writer.writeheader()
            writer.writerows(rows)
        plans.append({"name": name, "title": name, "advice": "", "comparisons": [
            {"name": comparison, "workload": "w", "op": "op", "reps": m.reps, "fixed": {},
             "cells": cells, "arms": arms, "baseline": arms[0], "metric": metric, "show": METRICS,
             "better": "higher" if metric == "ops_per_s" else "lower", "expect": []}
            for comparison, (cells, arms, metric, _) in comparisons.items()],
            "command": f"stealbench study {name}"})
    (folder / "study.json").write_text(json.dumps({
        "format": 3, "profile": "quick", "seed": 1, "experiments": plans,
        "metrics": {name: format1.declaration(name) for name in METRICS}}))
    (folder / "machine.json").write_text(json.dumps({
        "format": 3, "cpu_model": "Imaginary CPU", "cpus": m.cpus, "smt": m.smt,
        "cores": m.cpus // (1 + m.smt), "cpus_used": f"0-{m.cpus - 1}", "warnings": [],
        "caches": {"l1": 32768, "l2": MIB, "l3": 32 * MIB},
        "counters": {"available": bool(m.counters), "scope": m.counters, "reason": "no PMU"}}))
    return folder
