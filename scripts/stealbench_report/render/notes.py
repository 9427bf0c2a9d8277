"""What the trials of one comparison noted, what is missing, and how it was set up."""

import re

from ..load.model import HARDWARE, Comparison
from ..spelling import counted, some
from . import phrases

_VERSION = re.compile(r"Java \S+|[A-Za-z][\w -]* \d+(\.\d+)+\S*( \(.*\))?")
_ALL_COUNTERS = ("counters: ", f"{' '.join(HARDWARE[:6])}: ")


def _parts(comparison: Comparison) -> list[str]:
    return sorted({part.strip() for note in set(comparison.measured["note"])
                   for part in note.split("; ") if part})


def versions(comparison: Comparison) -> list[str]:
    return [part for part in _parts(comparison) if _VERSION.fullmatch(part)]


def remarks(comparison: Comparison, shown: list[str]) -> list[str]:
    """Without what the first page says, and what no column of the table depends on."""
    measured = comparison.measured
    has_counters = "cycles" in measured and (measured["cycles"] != "").any()
    found = []
    if (measured["ops"] == "0").any():
        found.append("a window without an operation counts as one with a single operation")
    for part in _parts(comparison):
        withheld = re.fullmatch(r"(\w+) needs \d+ samples", part)
        if not (_VERSION.fullmatch(part) or (part.startswith(_ALL_COUNTERS) and not has_counters)
                or part.startswith(("user mode only: ", "simulated only once"))
                or part == "no operation fell inside the window"
                or (withheld and withheld[1] not in shown)):
            found.append(part)
    return found


def gaps(comparison: Comparison) -> list[str]:
    """The trials that gave no measurement, and why."""
    found = []
    for (status, note), rows in comparison.failures.groupby(["status", "note"]):
        places = {phrases.joined(arm, phrases.at(comparison, cell))
                  for arm, cell in zip(rows["arm"], rows["cell"])}
        where = "all" if len(rows) == len(comparison.trials) else some(sorted(places))
        found.append(f"{status}, {counted(len(rows), 'trial')} ({where}){note and f': {note}'}")
    if missing := comparison.missing_trials:
        found.append(f"not run, {counted(missing, 'trial')} of the plan")
    return found


def arm_keys(comparison: Comparison) -> dict[str, str]:
    """For each arm, the keys in which the arms differ."""
    keys = {arm: found for arm in comparison.arms if (found := comparison.keys_of(arm))}
    differing = [key for key in dict.fromkeys(key for each in keys.values() for key in each)
                 if len({each.get(key) for each in keys.values()}) > 1
                 and key not in comparison.cells[0]]
    return {arm: " ".join(f"{key}={each[key]}" for key in differing if key in each)
            for arm, each in keys.items()}


def setup(comparison: Comparison) -> list[str]:
    constant = {key: value for key, value in {**comparison.fixed, **comparison.cells[0]}.items()
                if key not in comparison.varying_keys()}
    found = [phrases.joined("Set-up:", phrases.joined(
        comparison.workload, " ".join(f"{key}={value}" for key, value in constant.items()),
        f"margin {phrases.percent(comparison.margin)}", by="; ")) + "."]
    if arms := [f"{arm} is {keys}" for arm, keys in arm_keys(comparison).items() if keys]:
        found.append(f"Arms: {'; '.join(arms)}.")
    return found + [f"The arms {twin} and {arm} are the same configuration."
                    for twin, arm in comparison.same_as.items()]
