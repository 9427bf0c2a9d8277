"""`stealbench compare A B`: the changes between two runs, as text or JSON, and the exit status."""

import math
from typing import Any

import numpy as np

from .. import spelling
from ..analysis.changes import Change, Changes, Movement, Place
from ..analysis.effects import Value
from ..load import setups
from ..load.model import Run
from ..spelling import counted, percent, some
from . import conditions, sentences
from .exports import as_json, figures, number, slow_runs
from .terminal import wrapped

_CAVEAT = {
    False: "The runs are not paired. Intervals hold only the noise inside each run; whatever else "
           "differed between them (load, clock) looks like a change. Compare two "
           "runs of one build to see how large that is, and set --threshold above it. "
           "--relative cancels what moves all arms alike.",
    True: "Ratios to the baseline cancel what moves all arms alike, so they also miss a change "
          "that all arms share, and an arm looks worse if its baseline got better. They still "
          "vary between runs: compare two runs of one build, and set --threshold above that.",
}


def regressed(changes: Changes) -> bool:
    return bool(changes.broken or changes.moved(Movement.WORSE))


def obstacle(changes: Changes, gate: bool) -> str:
    """Why the runs cannot pass, although no regression was shown."""
    if not changes.measured:
        reasons = list(dict.fromkeys(reason for _, reason in changes.left_out))
        return f"nothing could be compared: {some(reasons or ['no arms'])}"
    if gate and changes.lost:
        return ("cannot rule out a regression: B lacks what A measured in "
                + some(list(dict.fromkeys(map(str, changes.lost)))))
    return ""


def _result(changes: Changes) -> str:
    return "regression" if regressed(changes) else (
        "incomplete" if obstacle(changes, gate=True) else "no regression shown")


def _differences(runs: list[Run]) -> dict[str, list[str]]:
    found = setups.differences(runs)
    first, second = (set(conditions.peer_versions(run)) for run in runs)
    if first != second:
        found["peers"] = [setups.spelt(sorted(each)) for each in (first - second, second - first)]
    return found


def _setups(runs: list[Run], changes: Changes) -> list[str]:
    lines = []
    for side, run in zip("AB", runs):
        lines += [f"{side}: {run.folder}: {conditions.machine(run)}",
                  *(f"  Warning: {warning}" for warning in conditions.warnings(run))]
    if differences := _differences(runs):
        return [*lines, "", "The set-ups differ:",
                *(f"  {key}: {first} -> {second}" for key, (first, second) in differences.items())]
    return [*lines, "", "The machines and builds differ in nothing recorded."
            if changes.redefined or changes.left_out else "The set-ups differ in nothing recorded."]


def _section(heading: str, lines: list[str]) -> list[str]:
    return ["", f"{heading} ({len(lines)}):", *(f"  {line}" for line in lines)] if lines else []


def _amount(change: Change, value: Value, relative: bool) -> str:
    if not relative:
        return sentences.amount(value, change.metric)
    return "a bound" if value.few_operations else f"{spelling.factor(math.log(value.mean))}×"


def _line(change: Change, relative: bool) -> str:
    before, after = (_amount(change, value, relative) for value in (change.before, change.after))
    ratio, ends = sentences.ratio(change.contrast), sentences.interval(change.contrast)
    return (f"{change.place} ({change.metric.label}): {before} -> {after}"
            + (ratio and f", {ratio}") + (ends and f" (95% interval {ends})"))


def _upset(changes: Changes) -> list[str]:
    found = []
    for change in changes.measured:
        if run := change.contrast.slow_arm:
            before, after = (_amount(change, value._replace(mean=value.average), changes.relative)
                             for value in (change.before, change.after))
            found.append(f"{change.place} ({change.metric.label}): {before} -> {after} averaged "
                         f"over all runs; the slow ones are in {run}")
    return found


def _tally(changes: Changes) -> list[str]:
    if not changes.measured:
        return []
    worse, better, noisy, _ = (len(changes.moved(movement)) for movement in Movement)
    typical = spelling.factor(float(np.median([each.loss for each in changes.measured])))
    return [f"Of {counted(len(changes.measured), 'measurement')}, {worse} are worse, {better} "
            f"better and {noisy} too noisy to call. B is typically {typical}× as bad as A."]


def as_text(runs: list[Run], changes: Changes, everything: bool) -> str:
    limit = percent(math.expm1(changes.threshold))
    upset = _upset(changes)
    lines = [f"Result: {_result(changes)}{' in typical runs' * bool(upset)}.", *_tally(changes),
             *_section("Rare slow runs change the answer", upset),
             *_section("Failing in B, and not so in A",
                       [f"{place}: {what}" for place, what in changes.broken])]
    headings = (f"Worse by more than {limit}", f"Better by more than {limit}",
                f"Moved by more than {limit}, but too noisy to call", f"Moved by at most {limit}")
    for heading, movement in zip(headings, Movement):
        if everything or movement is not Movement.SMALL:
            lines += _section(heading, [_line(each, changes.relative)
                                        for each in changes.moved(movement)])
    lines += _section("Arms whose settings changed under the same label",
                      [f"{place}: {keys}" for place, keys in changes.redefined])
    reasons: dict[str, list[str]] = {}
    for place, reason in changes.left_out:
        reasons.setdefault(reason, []).append(str(place))
    lines += _section("Not compared", [f"{reason}: {some(names, len(names) if everything else 3)}"
                                       for reason, names in reasons.items()])
    return wrapped([*lines, "", *_setups(runs, changes),
                    *["", _CAVEAT[changes.relative]] * bool(changes.measured)])


def _change(change: Change) -> dict[str, Any]:
    contrast = change.contrast
    return {**vars(change.place), "metric": change.metric.name, "unit": change.metric.unit,
            "better": change.metric.better, "before": number(change.before.mean),
            "after": number(change.after.mean), **figures(contrast),
            "is_bound": contrast.is_bound, **slow_runs(contrast),
            "outcome": change.movement.value}


def json_text(runs: list[Run], changes: Changes) -> str:
    def listed(items: list[tuple[Place, str]], name: str) -> list[dict[str, str]]:
        return [{**vars(place), name: text} for place, text in items]

    return as_json({
        "result": _result(changes), "threshold": number(math.expm1(changes.threshold)),
        "relative": changes.relative, "changes": [*map(_change, changes.measured)],
        "broken": listed(changes.broken, "what"), "redefined": listed(changes.redefined, "keys"),
        "not_compared": listed(changes.left_out, "reason"), "setups": _differences(runs)})
