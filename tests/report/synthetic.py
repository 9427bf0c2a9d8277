"""Builds seeded run folders whose true effects are known."""

import csv
import json

import numpy as np

from stealbench_report.__main__ import main
from stealbench_report.analysis.findings import analyse
from stealbench_report.load import format1
from stealbench_report.load.folder import load

COLUMNS = ("format rep seed impl status note iterations ops wall_ns cpu_ns cycles instructions "
           "steals jain p99_ns unserved samples comparison cell arm control max_ns lower_bounds "
           "side_files").split()
METRICS = {name: format1.declaration(name) for name in (
    "ns_per_op ops_per_s cpu_ns_per_op cpu_cores ipc jain p99_ns max_ns unserved steals "
    "cache_misses_per_op sim_ll_misses_per_op max_rss_kb").split()}
METRICS["cache_misses_per_op"]["better"] = "lower"
LOOKS = [4, 7, 12, 20, 34, 58, 100, 170]
MACHINE = {"format": 1, "cpu_model": "Synthetic CPU", "cores": 2, "cpus": 2, "smt": False,
           "caches": {"l1": 32768, "l2": 1048576}, "warnings": [],
           "counters": {"available": False, "reason": "no PMU"}}


def expect(kind, arm, other=None, value=None, **more):
    return {"text": f"{arm} {kind} {other or value}", "kind": kind, "arm": arm, "other": other,
            "value": value, "where": {}, **more}


def require(metric, relation, bound):
    return {"metric": metric, "relation": relation, "bound": bound,
            "text": f"{metric} {relation} {bound}"}


def comparison(times, name="c", cells=None, edit=None, **settings):
    """`times` gives each arm's true time in each cell; `edit` may change or empty a row."""
    count = len(next(iter(times.values())))
    return {"name": name, "workload": "sort", "op": "element", "reps": 7, "fixed": {},
            "cells": cells or [{"threads": str(2 ** i)} for i in range(count)],
            "arms": list(times), "baseline": next(iter(times)), "metric": "ns_per_op",
            "better": "lower", "expect": [], "times": times, "edit": edit, "noise": 0.02,
            "blocks": settings.get("reps") or 7, **settings}


def _rows(plan, random, version):
    for rep in range(1, plan["blocks"] + 1):
        for cell in range(len(plan["cells"])):
            drift = random.normal(0, 0.1)
            for arm, control in [(arm, 0) for arm in plan["times"]] + [(plan["baseline"], 1)]:
                wall = round(1e6 * plan["times"][arm][cell]
                             * np.exp(drift + random.normal(0, plan["noise"])))
                row = {"format": version, "rep": rep, "seed": 1, "impl": arm, "status": "ok",
                       "iterations": 1, "ops": 10 ** 6,
                       "wall_ns": wall, "cpu_ns": 2 * wall, "steals": 0, "jain": 0.995,
                       "comparison": plan["name"], "cell": cell, "arm": arm, "control": control}
                if plan["edit"]:
                    plan["edit"](row)
                if row:
                    yield row


def write_run(folder, *comparisons, title="A question", seed=1, version=3, **study):
    columns = [name for name in COLUMNS if version > 1 or name != "lower_bounds"]
    study = {"metrics": METRICS, **study} if version > 1 else study
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(seed)
    with open(folder / "e.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for plan in comparisons:
            writer.writerows(_rows(plan, random, version))
    plans = [{k: v for k, v in c.items() if k not in ("times", "edit", "noise", "blocks")}
             for c in comparisons]
    (folder / "study.json").write_text(json.dumps({
        "format": version, "profile": "quick", "seed": 1, **study, "experiments": [{
            "name": "e", "title": title, "advice": title, "command": "stealbench study e",
            "comparisons": plans}]}))
    (folder / "machine.json").write_text(json.dumps(MACHINE))
    return folder


def amend(path, **members):
    path.write_text(json.dumps({**json.loads(path.read_text()), **members}))


def findings_of(folder, *comparisons, **study):
    return analyse(load(write_run(folder, *comparisons, **study)))


def rendered(folder, *comparisons, **study):
    """REPORT.md as it reads, and findings.json."""
    assert main(["report", str(write_run(folder, *comparisons, **study))]) == 0
    return ((folder / "REPORT.md").read_text(encoding="utf-8").replace("\\", ""),
            json.loads((folder / "findings.json").read_text()))
