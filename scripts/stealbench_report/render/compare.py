"""`stealbench compare A B`: prints the changes between two runs, and gives the exit status."""

import math
from pathlib import Path

from . import prose, summary
from ..load import setups, shards
from ..analysis.changes import Change, Changes, between, spread
from ..analysis.effects import Effects
from ..errors import BadInput
from ..load.model import Run
from ..analysis.stats import ALPHA
from ..spelling import some

DEFAULT_THRESHOLD_PERCENT = 10.0
_CAVEAT = {
    False: "The runs are not paired. Intervals hold only the noise inside each run; whatever else "
           "differed between them (load, clock, memory layout) looks like a change. Compare two "
           "runs of one build to see how large that is, and set --threshold above it. "
           "--relative cancels what moves all arms alike.",
    True: "Ratios to the baseline cancel what moves all arms alike, so they also miss a change "
          "that all arms share, and an arm looks worse if its baseline got better. They still "
          "vary between runs: compare two runs of one build, and set --threshold above that.",
}


def _setups(runs: list[Run]) -> list[str]:
    lines = []
    for side, run in zip("AB", runs):
        lines += [f"{side}: {run.folder}: {summary.machine(run)}",
                  *(f"  Warning: {warning}" for warning in summary.warnings(run))]
    differences = setups.differences(runs)
    versions = [{version for comparison in run.comparisons().values()
                 for version in prose.versions(Effects(comparison))} for run in runs]
    if versions[0] != versions[1]:
        differences["peers"] = [setups.spelt(sorted(each - versions[0].intersection(versions[1])))
                                for each in versions]
    return [*lines, "",
            "The set-ups differ:" if differences else "The set-ups differ in nothing recorded.",
            *(f"  {key}: {first} -> {second}" for key, (first, second) in differences.items())]


def _section(heading: str, lines: list[str]) -> list[str]:
    return ["", f"{heading} ({len(lines)}):", *(f"  {line}" for line in lines)] if lines else []


def _line(change: Change) -> str:
    ratio = f", {prose.ratio(change.ratio)}" if change.ratio else ""
    return f"{change.name}: {change.before} -> {change.after}{ratio}"


def _findings(changes: Changes, percent: float, everything: bool) -> list[str]:
    threshold = math.log1p(percent / 100)
    level = changes.level(threshold)
    worse, better, rest = (changes.beyond(threshold, level, sign) for sign in (1, -1, 0))
    unsettled = [each for each in rest if abs(each.loss.mean) > threshold]
    within = [each for each in rest if abs(each.loss.mean) <= threshold]
    lines = _section("Failing in B, and not so in A", changes.broken)
    for heading, group in (
            (f"Worse by more than {percent:g}%", worse),
            (f"Better by more than {percent:g}%", better),
            (f"Moved by more than {percent:g}%, but too noisy to call", unsettled),
            (f"Moved by at most {percent:g}%", within * everything)):
        lines += _section(heading, [*map(_line, group)])
    lines += _section("Not compared", [f"{reason}: {some(names, len(names) if everything else 3)}"
                                       for reason, names in changes.left_out.items()])
    if changes.measured:
        low, middle, high = spread(changes)
        lines += ["", f"Of {len(changes.measured)} measurements, {len(worse)} are worse, "
                      f"{len(better)} better and {len(unsettled)} too noisy to call; they share "
                      f"one {ALPHA:.0%} error rate. B is typically {middle:.2f}× as bad as A "
                      f"(middle half: {low:.2f}× to {high:.2f}×)."]
    return lines


def compare(folders: list[Path], percent: float, relative: bool, everything: bool,
            gate: bool) -> int:
    runs = shards.load_distinct(folders)
    changes = between(runs[0], runs[1], relative)
    caveat = ["", _CAVEAT[relative]] if changes.measured else []
    print(summary.wrapped([*_setups(runs), *_findings(changes, percent, everything), *caveat]),
          end="")
    threshold = math.log1p(percent / 100)
    if gate and (changes.broken or changes.beyond(threshold, changes.level(threshold), 1)):
        return 1
    if not changes.measured:
        raise BadInput("nothing could be compared: " + some(list(changes.left_out) or ["no arms"]))
    if gate and changes.lost:
        raise BadInput(f"cannot rule out a regression: B has not enough data for {changes.lost} "
                       "of A's measurements")
    return 0
