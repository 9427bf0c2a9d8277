"""A run in memory: its experiments, their comparisons, and the trials of each.

A *comparison* measures its *arms* (the alternatives) in each *cell* (a setting of the other keys).
A *block* holds one trial of each arm of a cell, and of the *control*, a repeat of the baseline.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..spelling import magnitude
from .metrics import Array, Metric

# The metrics that the report looks for without being asked. study.json says what they are.
CPU_COST, THROUGHPUT, LONGEST_WAIT, UNSERVED = "cpu_ns_per_op", "ops_per_s", "max_ns", "unserved"
EXPLAINING = (CPU_COST, "ipc", "cycles_per_op", "cache_misses_per_op", "l1d_misses_per_op",
              "branch_misses_per_op")
HARDWARE = ("cycles", "instructions", "cache_references", "cache_misses", "l1d_misses",
            "branch_misses", "l2_misses", "llc_misses")
ALWAYS_READ = (*EXPLAINING, THROUGHPUT, LONGEST_WAIT, UNSERVED)
WAITING_KEYS = ("wait", "impl", "lock", "neighbour", "step")
# The mean of a traced trial's longest waits, and its parts.
TAIL = re.compile(r"tail(_\w+)?_ns")


@dataclass(frozen=True)
class Expectation:
    """An `expect` line, or a `require` line, which is a bound on all arms."""

    text: str
    kind: str
    metric: str
    better: str | None
    arm: str
    other: str
    value: float | None
    where: dict[str, str]
    key: str = ""
    more: str = ""
    less: str = ""
    tests: str = ""

    @property
    def is_bound(self) -> bool:
        return self.kind in ("at_least", "at_most")


@dataclass(eq=False)
class Comparison:
    """`reps` is 0 if the number of blocks was left to the harness, which ran `least_reps` or more.

    `level` is the probability that one of its intervals misses the true value.
    """

    name: str
    claim: str
    decides: str
    workload: str
    op: str
    reps: int
    least_reps: int
    level: float
    margin: float
    fixed: dict[str, str]
    cells: list[dict[str, str]]
    help: dict[str, str]
    arms: list[str]
    same_as: dict[str, str]
    baseline: str
    ours: list[str]
    metrics: dict[str, Metric]
    metric: str
    show: list[str]
    events: list[str]
    plot: list[str]
    expect: list[Expectation]
    require: list[Expectation]
    trials: pd.DataFrame
    folder: Path
    _values: dict[str, Array] = field(default_factory=dict, init=False)
    _cut_off: dict[str, Array] = field(default_factory=dict, init=False)

    @property
    def peers(self) -> list[str]:
        return [arm for arm in self.arms if self.ours and arm not in self.ours]

    @property
    def better(self) -> str | None:
        return self.metrics[self.metric].better

    @cached_property
    def unfair_counters(self) -> bool:
        """Whether counters missed the kernel, while the trials differ in how their threads wait."""
        ok = self.measured
        return "user" in set(ok.get("counter_scope", [])) and any(
            len(set(ok.get(key, []))) > 1 for key in WAITING_KEYS)

    def subjects(self, line: Expectation) -> list[str]:
        return [line.arm] if line.arm in self.arms else self.arms

    def opponents(self, line: Expectation) -> list[str]:
        if line.other in self.arms:
            return [line.other]
        arms = {"others": self.arms, "peers": self.peers}.get(line.other, [])
        return [arm for arm in arms if arm != line.arm]

    def twins(self, arm: str, other: str) -> bool:
        """Whether two arms are one configuration under two labels."""
        return self.same_as.get(arm, arm) == self.same_as.get(other, other)

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] == "ok"]

    @cached_property
    def failures(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] != "ok"]

    @cached_property
    def _places(self) -> tuple[Any, Any, Any]:
        ok = self.measured
        arm = np.where(ok["control"] == 1, len(self.arms), [self.arms.index(a) for a in ok["arm"]])
        return (ok["cell"].to_numpy(int), arm.astype(int),
                np.unique(ok["rep"].to_numpy(int), return_inverse=True)[1])

    def arranged(self, values: Array) -> Array:
        """A number for each measured trial, by cell, arm and block. The control is the last arm."""
        blocks = self._places[2].max(initial=-1) + 1
        table = np.full((len(self.cells), len(self.arms) + 1, blocks), np.nan)
        table[self._places] = values
        return table

    def values(self, metric: str) -> Array:
        if metric not in self._values:
            self._values[metric] = self.arranged(self.metrics[metric].compute(self.measured))
        return self._values[metric]

    def cut_off(self, metric: str) -> Array:
        """Arranged like the values: 1 where the window's end made a value a lower bound."""
        if metric not in self._cut_off:
            names = {metric, self.metrics[metric].columns[0]}
            self._cut_off[metric] = self.arranged(np.array(
                [bool(names & set(text.split())) for text in self.measured["lower_bounds"]], float))
        return self._cut_off[metric]

    def keys_of(self, arm: str, cell: int | None = None) -> dict[str, str]:
        """The keys that an arm ran with, from the columns between `seed` and `status`."""
        columns = list(self.trials.columns)
        rows = self.trials[self.trials["arm"] == arm]
        rows = rows if cell is None else rows[rows["cell"] == cell]
        if "seed" not in columns or rows.empty:
            return {}
        keys = ["workload", *columns[columns.index("seed") + 1:columns.index("status")]]
        first = rows.iloc[0]
        return {key: str(first[key]) for key in keys if first.get(key, "") != ""}

    def varying_keys(self) -> list[str]:
        return [key for key in self.cells[0] if len({cell.get(key) for cell in self.cells}) > 1]

    def cell_name(self, cell: int, without: str = "") -> str:
        return " ".join(f"{key}={self.cells[cell].get(key, '')}"
                        for key in self.varying_keys() if key != without)

    def numeric_keys(self) -> list[str]:
        return [key for key in self.varying_keys()
                if all(magnitude(cell.get(key, "")) is not None for cell in self.cells)]

    def numeric_key(self) -> str | None:
        """The numeric cell key that takes the most values while the others stay the same."""
        counts = {key: max(map(len, self.sweeps(key).values())) for key in self.numeric_keys()}
        return max(counts, key=counts.__getitem__) if counts else None

    def sweeps(self, key: str) -> dict[str, list[int]]:
        """The cells that differ only in `key`, in rising order, by the name of what they share."""
        groups: dict[str, list[int]] = {}
        for cell in range(len(self.cells)):
            groups.setdefault(self.cell_name(cell, without=key), []).append(cell)
        return {name: sorted(cells, key=lambda c: magnitude(self.cells[c][key]) or 0.0)
                for name, cells in groups.items()}

    @cached_property
    def missing_trials(self) -> int:
        """Of those that were sure to run. An arm that was skipped need not be tried again, and
        not every cell has a control."""
        own = self.trials[self.trials["control"] == 0]
        places = list(zip(own["cell"], own["arm"]))
        ran = Counter(places)
        skipped = {place for place, status in zip(places, own["status"]) if status == "skipped"}
        return sum(max(0, self.least_reps - ran[cell, arm]) for cell in range(len(self.cells))
                   for arm in self.arms if (cell, arm) not in skipped)


@dataclass(frozen=True)
class Experiment:
    """`terms` explains the words that its arms and settings use."""

    name: str
    title: str
    advice: str
    command: str
    terms: dict[str, str]
    comparisons: list[Comparison]

    @property
    def annotated(self) -> bool:
        """Whether it names its pieces of advice. If not, each claim stands for one."""
        return any(line.tests for each in self.comparisons for line in each.expect)


@dataclass(frozen=True)
class Run:
    folder: Path
    study: dict[str, Any]
    machine: dict[str, Any]
    command: str
    experiments: list[Experiment]
    notices: tuple[str, ...] = ()

    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        return {(experiment.name, comparison.name): comparison
                for experiment in self.experiments for comparison in experiment.comparisons}
