#!/usr/bin/env python3
"""Measures the method itself, on an idle machine: check.py PROGRAM OUTPUT.md"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TRIES = 10

Test = dict[str, Any]


def tests_of(program: str, experiment: str, *options: str) -> tuple[list[Test], dict[str, Any]]:
    """The tests of one study, and its machine."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program, "study", str(HERE / f"{experiment}.ini"), "--out", folder,
                        *options], check=True, stdout=subprocess.DEVNULL)
        findings, machine = (json.loads(Path(folder, name).read_text(encoding="utf-8"))
                             for name in ("findings.json", "machine.json"))
    return findings["tests"], machine


def outcomes(program: str, experiment: str, budget: str) -> list[str]:
    return [test["outcome"] for seed in range(1, TRIES + 1)
            for test in tests_of(program, experiment, "--budget", budget, "--seed", str(seed))[0]]


def interval(test: Test) -> str:
    return f"{test['ratio']:.3g} [{test['low']:.3g}, {test['high']:.3g}]"


def agreement(sliced: Test, whole: Test) -> str:
    """The quotient of two independent ratios, whose half-widths add in squares."""
    middle = math.log(sliced["ratio"] / whole["ratio"])
    half = math.hypot(*(math.log(test["high"] / test["low"]) / 2 for test in (sliced, whole)))
    return interval({"ratio": math.exp(middle), "low": math.exp(middle - half),
                     "high": math.exp(middle + half)})


def main(program: str, output: str) -> None:
    equal = outcomes(program, "equal-arms", "4s")
    small = outcomes(program, "five-percent", "5s")
    sliced, machine = tests_of(program, "families", "--reps", "20")
    whole = {test["comparison"]: test for test in tests_of(
        program, "families", "--reps", "10", "--profile", "full", "--no-slices")[0]}
    rows = [f"| {test['comparison']} | {' / '.join(test['arms'])} | {interval(test)} | "
            f"{interval(whole[test['comparison']])} | "
            f"{agreement(test, whole[test['comparison']])} |"
            for test in sliced if test["comparison"] in whole]
    Path(output).write_text("\n".join([
        "# Checks of the method", "",
        f"Written by `make method-check`, on {machine['cpu_model']} with {machine['cpus']} CPUs. "
        "The experiments are in\n`scripts/method/`.", "",
        "| Check | Result |", "|---|---|",
        f"| A difference found between equal arms, in {TRIES} studies of 4 s | "
        f"{equal.count('above') + equal.count('below')} of {len(equal)} comparisons |",
        f"| A 5% effect on one thread found, with `--budget 5s` | {small.count('below')} of "
        f"{len(small)} studies |", "",
        "Slices should give the same ratio as long windows, so the last column should include 1.",
        "Brackets hold confidence intervals.", "",
        "| Family | Ratio of times | 20 blocks of 30 ms, in slices | 10 blocks of 300 ms, whole "
        "| Quotient |", "|---|---|---|---|---|", *rows, ""]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
