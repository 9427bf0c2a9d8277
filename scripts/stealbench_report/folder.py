"""Reads a run folder (docs/run-folder.md) into the plan and its trials."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import metrics
from .errors import BadInput
from .stats import Array
from .trial_file import read_trials, refuse, respell_numbers

FORMAT = 1
KINDS = ("beats", "matches", "at_least", "at_most", "gains")


def _lifted_ops(trials: pd.DataFrame) -> Array:
    """None becomes half of the arm's fewest in that cell.

    On a log scale a mere 1 lies so far out that its variance would hide the arm's collapse.
    """
    ops = pd.to_numeric(trials["ops"], errors="coerce").astype(float)
    fewest = ops.where(ops > 0).groupby([trials["cell"], trials["arm"]]).transform("min")
    return np.asarray(ops.mask(ops == 0, fewest.fillna(0) / 2), float)


@dataclass(frozen=True)
class Expectation:
    text: str
    kind: str
    metric: str
    arm: str
    other: str
    value: float | None
    where: dict[str, str]
    key: str
    more: str
    less: str
    tests: str


@dataclass(eq=False)
class Comparison:
    name: str
    claim: str
    decides: str
    workload: str
    op: str
    reps: int
    fixed: dict[str, str]
    cells: list[dict[str, str]]
    help: dict[str, str]
    arms: list[str]
    baseline: str
    ours: list[str]
    metric: str
    better: str
    show: list[str]
    plot: list[str]
    expect: list[Expectation]
    trials: pd.DataFrame
    folder: Path

    @property
    def peers(self) -> list[str]:
        return [arm for arm in self.arms if self.ours and arm not in self.ours]

    @property
    def featured(self) -> bool:
        return bool(self.decides) or any(line.tests for line in self.expect)

    def opponents(self, line: Expectation) -> list[str]:
        if line.other in self.arms:
            return [line.other]
        arms = {"others": self.arms, "peers": self.peers}.get(line.other, [])
        return [arm for arm in arms if arm != line.arm]

    def values(self, metric: str, lifted: bool = True) -> Array:
        """Indexed by cell, arm and block. The control is one more arm; NaN is "not measured"."""
        ok = self.trials[self.trials["status"] == "ok"]
        if lifted and "ops" in ok and metrics.columns(metric, ok) != ("ops",):
            ok = ok.assign(ops=_lifted_ops(ok))
        reps, block = np.unique(ok["rep"].to_numpy(int), return_inverse=True)
        arm = np.where(ok["control"] == 1, len(self.arms), [self.arms.index(a) for a in ok["arm"]])
        table = np.full((len(self.cells), len(self.arms) + 1, len(reps)), np.nan)
        table[ok["cell"].to_numpy(int), arm.astype(int), block] = metrics.compute(ok, metric)
        return table

    def higher_is_better(self, metric: str) -> bool:
        return self.better == "higher" if metric == self.metric else metric in metrics.HIGHER

    def varying_keys(self) -> list[str]:
        return [key for key in self.cells[0] if len({cell.get(key) for cell in self.cells}) > 1]

    def cell_name(self, cell: int, without: str = "") -> str:
        return " ".join(f"{key}={self.cells[cell].get(key, '')}"
                        for key in self.varying_keys() if key != without)

    def numeric_keys(self) -> list[str]:
        return [key for key in self.varying_keys()
                if all(metrics.magnitude(cell.get(key, "")) is not None for cell in self.cells)]

    def numeric_key(self) -> str | None:
        """The numeric cell key that takes the most values while the others stay the same."""
        counts = {key: max(map(len, self.sweeps(key).values())) for key in self.numeric_keys()}
        return max(counts, key=counts.__getitem__) if counts else None

    def sweeps(self, key: str) -> dict[str, list[int]]:
        """The cells that differ only in `key`, in rising order, by the name of what they share."""
        groups: dict[str, list[int]] = {}
        for cell in range(len(self.cells)):
            groups.setdefault(self.cell_name(cell, without=key), []).append(cell)
        return {name: sorted(cells, key=lambda c: metrics.magnitude(self.cells[c][key]) or 0.0)
                for name, cells in groups.items()}

    def failures(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] != "ok"]

    def missing_trials(self) -> int:
        """A shortened study may hold rows of a further, unfinished round."""
        planned = len(self.cells) * (len(self.arms) + 1) * self.reps
        return max(0, planned - int((self.trials["rep"] <= self.reps).sum()))


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    advice: str
    command: str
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
    experiments: list[Experiment]
    notices: tuple[str, ...] = ()

    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        return {(experiment.name, comparison.name): comparison
                for experiment in self.experiments for comparison in experiment.comparisons}


def load(folder: Path) -> Run:
    if not folder.is_dir():
        raise BadInput(f"{folder}: " + ("a file; give the run folder that holds it"
                                        if folder.exists() else "no such folder"))
    study = _read_json(folder / "study.json")
    machine = _read_json(folder / "machine.json")
    try:
        events = [f"{event}_per_op" for event in study.get("events") or []]
        experiments = [_experiment(folder, plan, events) for plan in study["experiments"]
                       if plan["comparisons"]]
        if (shard := study.get("shard")) and not (
                isinstance(shard["count"], int) and shard["index"] in range(1, shard["count"] + 1)):
            raise ValueError(f"there is no shard {shard['index']} of {shard['count']}")
    except KeyError as error:
        raise BadInput(f"{folder / 'study.json'}: {error} is missing") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise BadInput(f"{folder / 'study.json'}: not a valid plan: {error}") from error
    return Run(folder, study, machine, experiments)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text: {error}") from error


def _check_format(where: object, found: object) -> None:
    if str(found) != str(FORMAT):
        raise BadInput(f"{where}: format {found} is unknown; this version reads format {FORMAT}")


def _read_json(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise BadInput(f"{path.parent}: not a run folder: it has no {path.name}")
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}: not valid JSON: {error}") from error
    if not isinstance(content, dict):
        raise BadInput(f"{path}: not a JSON object")
    _check_format(path, content.get("format"))
    return content


def _number_columns(plans: list[dict[str, Any]], trials: pd.DataFrame,
                    events: list[str]) -> list[str]:
    used = [*metrics.EXPLAINING, *events, "ns_per_op", "jain", "max_ns"]
    for plan in plans:
        used += [plan["metric"], *(plan.get("show") or []),
                 *(line.get("metric") or plan["metric"] for line in plan.get("expect") or [])]
    return sorted({column for metric in used for column in metrics.columns(metric, trials)})


def _experiment(folder: Path, plan: dict[str, Any], events: list[str]) -> Experiment:
    path = folder / f"{plan['name']}.csv"
    trials = read_trials(path)
    for found in set(trials.get("format", [])):
        _check_format(path, found)
    respell_numbers(path, trials, _number_columns(plan["comparisons"], trials, events))
    comparisons = [_comparison(each, trials, folder) for each in plan["comparisons"]]
    unknown = "is not in study.json; a spreadsheet may have turned a name into a number or a date"
    known = trials["comparison"].isin([comparison.name for comparison in comparisons])
    refuse(path, trials[~known], "comparison", unknown)
    for comparison in comparisons:
        comparison.show = comparison.show + events
        own = comparison.trials
        refuse(path, own[~own["arm"].isin(comparison.arms)], "arm", unknown)
        refuse(path, own[own["cell"] >= len(comparison.cells)], "cell", "is not in study.json")
    return Experiment(plan["name"], plan.get("title") or plan["name"], plan.get("advice") or "",
                      plan.get("command") or "", comparisons)


def _comparison(plan: dict[str, Any], trials: pd.DataFrame, folder: Path) -> Comparison:
    if plan["baseline"] not in plan["arms"]:
        raise ValueError(f"baseline '{plan['baseline']}' is not an arm")
    if not set(plan.get("ours") or []) <= set(plan["arms"]):
        raise ValueError("'ours' names an unknown arm")
    return Comparison(
        decides=plan.get("decides") or "", ours=plan.get("ours") or [], help=plan.get("help") or {},
        name=plan["name"], claim=plan.get("claim") or "", workload=plan.get("workload") or "",
        op=plan.get("op") or "operation", reps=int(plan["reps"]), fixed=plan.get("fixed") or {},
        cells=plan["cells"] or [{}], arms=plan["arms"], baseline=plan["baseline"],
        metric=plan["metric"], better=plan["better"], show=plan.get("show") or [],
        plot=plan.get("plot") or [],
        expect=[_expectation(each, plan) for each in plan.get("expect") or []],
        trials=trials[trials["comparison"] == plan["name"]], folder=folder)


def _expectation(line: dict[str, Any], plan: dict[str, Any]) -> Expectation:
    other = line.get("other") or ""
    if line["kind"] not in KINDS:
        raise ValueError(f"expectation of unknown kind '{line['kind']}'")
    if line["arm"] not in plan["arms"] or other not in ("", "others", "peers", *plan["arms"]):
        raise ValueError(f"'{line['text']}' names an unknown arm")
    value = line.get("value")
    return Expectation(
        line["text"], line["kind"], line.get("metric") or plan["metric"], line["arm"], other,
        None if value is None else float(value), line.get("where") or {},
        line.get("key") or "", line.get("more") or "", line.get("less") or "",
        line.get("tests") or "")
