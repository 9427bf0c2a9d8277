"""Builds seeded run folders whose true effects are known."""

import csv
import json

import numpy as np

COLUMNS = ("format rep status note iterations ops wall_ns cpu_ns cycles instructions steals jain "
           "comparison cell arm control max_ns side_files").split()
MACHINE = {"format": 1, "cpu_model": "Synthetic CPU", "cores": 2, "cpus": 2, "smt": False,
           "caches": {"l1": 32768, "l2": 1048576}, "warnings": [],
           "counters": {"available": False, "reason": "no PMU"}}


def expect(kind, arm, other=None, value=None, **more):
    return {"text": f"{arm} {kind} {other or value}", "kind": kind, "arm": arm, "other": other,
            "value": value, "where": {}, **more}


def comparison(times, name="c", cells=None, edit=None, **settings):
    """`times` gives each arm's true time in each cell; `edit` may change a row."""
    count = len(next(iter(times.values())))
    return {"name": name, "workload": "sort", "op": "element", "reps": 7, "fixed": {},
            "cells": cells or [{"threads": str(2 ** i)} for i in range(count)],
            "arms": list(times), "baseline": next(iter(times)), "metric": "ns_per_op",
            "better": "lower", "expect": [], "times": times, "edit": edit, **settings}


def _rows(plan, random):
    for rep in range(1, plan["reps"] + 1):
        for cell in range(len(plan["cells"])):
            drift = random.normal(0, 0.1)
            for arm, control in [(arm, 0) for arm in plan["arms"]] + [(plan["baseline"], 1)]:
                wall = round(1e6 * plan["times"][arm][cell]
                             * np.exp(drift + random.normal(0, 0.02)))
                row = {"format": 1, "rep": rep, "status": "ok", "iterations": 1, "ops": 10 ** 6,
                       "wall_ns": wall, "cpu_ns": 2 * wall, "steals": 0, "jain": 0.995,
                       "comparison": plan["name"], "cell": cell, "arm": arm, "control": control}
                if plan["edit"]:
                    plan["edit"](row)
                yield row


def write_run(folder, *comparisons, title="A question", seed=1):
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(seed)
    with open(folder / "e.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for plan in comparisons:
            writer.writerows(_rows(plan, random))
    plans = [{k: v for k, v in c.items() if k not in ("times", "edit")} for c in comparisons]
    (folder / "study.json").write_text(json.dumps({
        "format": 1, "profile": "quick", "seed": 1, "experiments": [{
            "name": "e", "title": title, "advice": title, "command": "stealbench study e",
            "comparisons": plans}]}))
    (folder / "machine.json").write_text(json.dumps(MACHINE))
    return folder


def amend(path, **members):
    path.write_text(json.dumps({**json.loads(path.read_text()), **members}))
