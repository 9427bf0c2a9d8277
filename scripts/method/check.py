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
SLICED_BLOCKS, WHOLE_BLOCKS = 20, 6

# Each study's folder, and its experiment with the options.
STUDIES = {
    **{f"equal-{seed}": f"equal-arms.ini --budget 6s --seed {seed}" for seed in range(TRIES)},
    **{f"small-{seed}": f"five-percent.ini --budget 5s --seed {seed}" for seed in range(TRIES)},
    "sliced": f"families.ini --reps {SLICED_BLOCKS}",
    "whole": f"families.ini --reps {WHOLE_BLOCKS} --profile full --no-slices"}

Test = dict[str, Any]


def measure(program: Path, folder: Path) -> None:
    subprocess.run([program, "study", *STUDIES[folder.name].split(), "--out", folder],
                   check=True, cwd=HERE, stdout=subprocess.DEVNULL)


def tests_in(folders: Path, pattern: str) -> list[Test]:
    return [test for path in folders.glob(f"{pattern}/findings.json")
            for test in json.loads(path.read_text(encoding="utf-8"))["tests"]]


def interval(test: Test) -> str:
    return f"{test['ratio']:.3g} [{test['low']:.3g}, {test['high']:.3g}]"


def agreement(sliced: Test, whole: Test) -> str:
    """The quotient of two independent ratios, whose half-widths add in squares."""
    middle = math.log(sliced["ratio"] / whole["ratio"])
    half = math.hypot(*(math.log(test["high"] / test["low"]) / 2 for test in (sliced, whole)))
    return interval({"ratio": math.exp(middle), "low": math.exp(middle - half),
                     "high": math.exp(middle + half)})


def page(folders: Path) -> str:
    equal, small = tests_in(folders, "equal-*"), tests_in(folders, "small-*")
    different = sum(test["outcome"] in ("above", "below") for test in equal)
    covered = sum(test["low"] <= 1 <= test["high"] for test in equal)
    found = sum(test["outcome"] == "below" for test in small)
    whole = {test["comparison"]: test for test in tests_in(folders, "whole")}
    rows = [f"| {test['comparison']} | {' / '.join(test['arms'])} | {interval(test)} | "
            f"{interval(whole[test['comparison']])} | "
            f"{agreement(test, whole[test['comparison']])} |"
            for test in tests_in(folders, "sliced") if test["comparison"] in whole]
    machine = json.loads((folders / "sliced/machine.json").read_text(encoding="utf-8"))
    return "\n".join([
        "# Checks of the method", "",
        f"Written by `make method-check`, on {machine['cpu_model']} with {machine['cpus']} CPUs. "
        "The experiments are in\n`scripts/method/`.", "",
        "| Check | Result |", "|---|---|",
        f"| Equal arms called different, in {TRIES} studies of 6 s | "
        f"{different} of {len(equal)} comparisons |",
        f"| Their 95% intervals that include the true ratio, 1 | {covered} of {len(equal)} |",
        f"| A 5% effect on one thread found, with `--budget 5s` | {found} of {len(small)} |", "",
        "Slices should give the same ratio as long windows, so the last column should include 1.",
        "Brackets hold 95% intervals.", "",
        f"| Family | Ratio of times | {SLICED_BLOCKS} blocks of 30 ms, in slices "
        f"| {WHOLE_BLOCKS} blocks of 300 ms, whole | Quotient |", "|---|---|---|---|---|",
        *rows, ""])


def main(program: str, output: str) -> None:
    with tempfile.TemporaryDirectory() as folders:
        for name in STUDIES:
            measure(Path(program).resolve(), Path(folders, name))
        Path(output).write_text(page(Path(folders)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
