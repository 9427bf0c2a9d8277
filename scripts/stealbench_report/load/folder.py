"""Reads a run folder (docs/run-folder.md) into the plan and its trials."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import BadInput
from ..spelling import MULTIPLES
from . import format1, json_file
from .json_file import Members
from .metrics import Formula, Metric
from .model import ALWAYS_READ, TAIL, Comparison, Expectation, Experiment, Run
from .trial_file import PLACE, named_file, read_trials, refuse, respell_numbers

FORMAT = 3
KINDS = ("beats", "matches", "at_least", "at_most", "gains")
DIRECTIONS = ("lower", "higher", "")
LEVEL = 0.05
DEFAULT_MARGIN = 0.03


def load(folder: Path) -> Run:
    if not folder.is_dir():
        raise BadInput(f"{folder}: " + ("a file; give the run folder that holds it"
                                        if folder.exists() else "no such folder"))
    study, machine = (json_file.read(folder / name) for name in ("study.json", "machine.json"))
    for file in (study, machine):
        _check_format(file.path, file.content.get("format"))
    _check_machine(machine)
    study.need("experiments", *["metrics"] * (not _is_format1(study)))
    if study.has("shard"):
        index, count = map(study.object("shard").count, ("index", "count"))
        if not 1 <= index <= count <= 100000:
            study.refuse(f"there is no shard {index} of {count}")
    experiments = [_experiment(study, plan) for plan in study.objects("experiments")]
    _check_unique(study, "experiment", [experiment.name for experiment in experiments])
    return Run(folder, study.content, machine.content, _command(study),
               [experiment for experiment in experiments if experiment.comparisons])


def _is_format1(study: Members) -> bool:
    return str(study.content["format"]) == "1"


def _check_format(where: Path, found: object) -> None:
    if str(found) not in map(str, range(1, FORMAT + 1)):
        raise BadInput(f"{where}: format {found} is unknown; this version reads formats up to "
                       f"{FORMAT}")


def _check_unique(plan: Members, what: str, names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        plan.refuse(f"the {what} '{repeated[0]}' is listed twice")


def _check_machine(machine: Members) -> None:
    """The members that the report computes with. The others are only printed."""
    machine.number("memory_bytes")
    machine.objects("warnings")
    machine.object("environment")
    machine.object("counters").object("events")
    for name in ("throttled", "stolen"):
        machine.object(name).number("share")
    caches = machine.object("caches")
    for name in caches.content:
        caches.number(name)


def _command(plan: Members) -> str:
    if isinstance(plan.content.get("command"), list):
        return shlex.join(plan.texts("command"))
    return plan.text("command")


def _experiment(study: Members, plan: Members) -> Experiment:
    plan.need("name", "comparisons")
    name = plan.text("name")
    if not re.fullmatch(r"[^/\0]+", name):
        plan.refuse(f"an experiment cannot be named '{name}'")
    path = named_file(study.path.parent, f"{name}.csv")
    comparisons = [_comparison(study, each) for each in plan.objects("comparisons")]
    _check_unique(plan, "comparison", [comparison.name for comparison in comparisons])
    used = {column for comparison in comparisons for metric in comparison.metrics.values()
            for column in metric.columns}
    trials = read_trials(path, sorted(used))
    for found in sorted(set(trials.get("format", []))):
        _check_format(path, found)
    respell_numbers(path, trials, sorted(used - set(PLACE) | {"ops", "wall_ns"}))
    if "lower_bounds" not in trials:
        trials["lower_bounds"] = format1.lower_bounds(trials) if _is_format1(study) else ""
    unknown = "is not in study.json; a spreadsheet may have turned a name into a number or a date"
    known = trials["comparison"].isin([comparison.name for comparison in comparisons])
    refuse(path, trials, ~known, "comparison", unknown)
    for comparison in comparisons:
        own = comparison.trials = trials[trials["comparison"] == comparison.name]
        refuse(path, own, ~own["arm"].isin(comparison.arms), "arm", unknown)
        refuse(path, own, own["cell"] >= len(comparison.cells), "cell", "is not in study.json")
        refuse(path, own, (own["control"] == 1) & (own["arm"] != comparison.baseline), "arm",
               "is marked as the control, which only the baseline has")
    return Experiment(name, plan.text("title", name), plan.text("advice"), _command(plan),
                      plan.object("terms").as_texts(),
                      comparisons)


def _metric(study: Members, name: str, op: str) -> Metric:
    """One that study.json does not declare is a bare column, with no unit and no direction."""
    declared = (Members(study.path, format1.declaration(name)) if _is_format1(study)
                else study.object("metrics").object(name))
    formula = None
    if declared.has("formula"):
        parts = declared.object("formula")
        parts.need("numerator", "denominator")
        formula = Formula(parts.text("numerator"), parts.text("denominator"),
                          parts.number("scale", 1))
    return Metric(name, declared.text("label", name).replace("{op}", op),
                  declared.choice("unit", tuple(MULTIPLES)),
                  declared.choice("better", DIRECTIONS) or None, formula)


def _arms(plan: Members) -> tuple[list[str], dict[str, str]]:
    """The labels, and for each arm that repeats an earlier one, the first of them."""
    arms, given = plan.texts("arms"), plan.object("same_as").as_texts()
    _check_unique(plan, "arm", arms)
    same_as: dict[str, str] = {}
    for position, arm in enumerate(arms):
        if arm in given:
            if given[arm] not in arms[:position]:
                plan.refuse(f"'same_as' names '{given[arm]}', which is no earlier arm")
            same_as[arm] = same_as.get(given[arm], given[arm])
    return arms, same_as


def _looks(study: Members, plan: Members) -> list[int]:
    """Only format 2 stopped a comparison as soon as a test was significant."""
    looks = study.object("design").items("looks", (int,), "a number of blocks")
    if not all(0 < look < 10 ** 9 for look in looks):
        study.refuse("'looks' holds an impossible number of blocks")
    return [] if plan.count("reps") else sorted(looks)


def _level(study: Members, plan: Members) -> float:
    """Divided among the looks, an interval holds at whichever of them a setting stopped."""
    level = study.object("design").number("level", LEVEL, 1e-6, 0.5)
    return level / max(1, len(_looks(study, plan)))


def _least_reps(study: Members, plan: Members) -> int:
    least = min(_looks(study, plan), default=study.object("design").count("least_reps"))
    if not least:
        plan.need("reps")
    return plan.count("reps") or least


def _comparison(study: Members, plan: Members) -> Comparison:
    plan.need("name", "arms", "baseline", "metric", "cells")
    arms, same_as = _arms(plan)
    if plan.text("baseline") not in arms:
        plan.refuse(f"baseline '{plan.text('baseline')}' is not an arm")
    if not set(plan.texts("ours")) <= set(arms):
        plan.refuse("'ours' names an unknown arm")
    main, op = plan.text("metric"), plan.text("op", "operation")
    show = [*plan.texts("show"), *(f"{event}_per_op" for event in study.texts("events"))]
    lines = [*plan.objects("expect"), *plan.objects("require")]
    tail = filter(TAIL.fullmatch, study.object("metrics").content)
    metrics = {name: _metric(study, name, op) for name in (
        main, *(line.text("metric", main) for line in lines), *show, *ALWAYS_READ, *tail)}
    if better := plan.choice("better", DIRECTIONS):
        metrics[main] = replace(metrics[main], better=better)
    return Comparison(
        name=plan.text("name"), claim=plan.text("claim"), decides=plan.text("decides"),
        workload=plan.text("workload"), op=op, reps=plan.count("reps"),
        least_reps=_least_reps(study, plan), level=_level(study, plan),
        margin=plan.number("margin", DEFAULT_MARGIN, 0, 1000),
        fixed=plan.object("fixed").as_texts(), help=plan.object("help").as_texts(),
        cells=[cell.as_texts() for cell in plan.objects("cells")] or [{}],
        arms=arms, same_as=same_as, baseline=plan.text("baseline"), ours=plan.texts("ours"),
        metrics=metrics, metric=main, show=show, events=study.texts("events"),
        plot=plan.texts("plot"),
        expect=[_expectation(study, line, arms, metrics[line.text("metric", main)])
                for line in plan.objects("expect")],
        require=[_requirement(line, metrics[line.text("metric", main)])
                 for line in plan.objects("require")],
        trials=pd.DataFrame(), folder=study.path.parent)


def _expectation(study: Members, line: Members, arms: list[str], metric: Metric) -> Expectation:
    line.need("text", "kind", "arm")
    kind, arm, other = line.choice("kind", KINDS), line.text("arm"), line.text("other")
    is_bound = kind in ("at_least", "at_most")
    if arm not in arms + ["all"] * is_bound or other not in ("", "others", "peers", *arms):
        line.refuse(f"'{line.text('text')}' names an unknown arm")
    if is_bound:
        line.need("value")
    value = line.number("value") if is_bound else line.number("value", 1, low=1e-30)
    better = metric.better
    if not better and _is_format1(study):
        better = format1.tested_direction(metric.name)
    return Expectation(line.text("text"), kind, metric.name, better, arm, other,
                       value if line.has("value") else None, line.object("where").as_texts(),
                       line.text("key"), line.text("more"), line.text("less"), line.text("tests"))


def _requirement(line: Members, metric: Metric) -> Expectation:
    line.need("relation", "bound")
    relation, bound = line.choice("relation", ("at most", "at least")), line.number("bound")
    return Expectation(line.text("text", f"{metric.name} {relation} {bound:g}"),
                       relation.replace(" ", "_"), metric.name, metric.better, "", "", bound, {})
