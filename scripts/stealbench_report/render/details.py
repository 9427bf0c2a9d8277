"""All that one comparison measured, for the fold at the end of its question."""

import math

from ..load.model import EXPLAINING
from . import evidence, prose, simulation
from .. import spelling
from ..analysis.effects import Effects
from ..analysis.findings import Answer
from .markup import badge, bullets, escape, fold, raw, table


def versus(effects: Effects, cell: int, arm: str, level: float) -> str:
    baseline = effects.comparison.baseline
    if arm == baseline:
        control = effects.sample().controls[cell]
        return f"A/A {spelling.factor(control.mean)}×" if control.blocks else ""
    text = prose.ratio(effects.ratio(cell, arm, baseline))
    if effects.has_zero(cell, (arm, baseline)):
        text = ""
    word = {1: "**better**", -1: "**worse**", 0: ""}[
        effects.advantage(cell, arm, baseline).sign(level)]
    return f"{text} {word}".strip()


def _wanted(effects: Effects) -> list[str]:
    comparison = effects.comparison
    return list(dict.fromkeys([comparison.metric, *(line.metric for line in comparison.expect),
                               *comparison.show, *EXPLAINING]))


def _measurements(effects: Effects, level: float) -> list[str]:
    comparison = effects.comparison
    places = [(cell, arm) for cell in effects.cells for arm in comparison.arms]
    wanted = _wanted(effects)
    columns = {metric: [effects.quantity(effects.value(cell, arm, metric)[0], metric)
                        for cell, arm in places] for metric in wanted}
    shown = [metric for metric in wanted if any(columns[metric]) or metric == comparison.metric]
    if not any(any(column) for column in columns.values()):
        return []
    keys = comparison.varying_keys()
    names = [comparison.metrics[metric].label for metric in shown]
    rows = []
    for row, (cell, arm) in enumerate(places):
        first = arm == comparison.arms[0]
        rows.append([*(escape(comparison.cells[cell].get(key, "")) * first for key in keys),
                     escape(arm), columns[shown[0]][row], versus(effects, cell, arm, level),
                     *(columns[metric][row] for metric in shown[1:])])
    blocks = [table([*keys, "arm", names[0], f"ratio to {comparison.baseline}", *names[1:]], rows)]
    if absent := [m for m in wanted if m not in EXPLAINING and not any(columns[m])]:
        blocks.append(escape(
            f"Not measured: {', '.join(comparison.metrics[m].label for m in absent)}."))
    return blocks


def _setting(effects: Effects) -> str:
    comparison = effects.comparison
    constant = {key: value for key, value in {**comparison.fixed, **comparison.cells[0]}.items()
                if key not in comparison.varying_keys()}
    parts = [comparison.workload, " ".join(f"{key}={value}" for key, value in constant.items()),
             f"repetitions: {comparison.reps}"]
    if floor := effects.sample().typical_floor:
        parts.append(f"A/A noise floor {math.expm1(floor):.1%}")
    return f"Set-up: {'; '.join(part for part in parts if part)}. {prose.keys(effects)}"


def folded(answer: Answer, images: list[str], level: float, is_open: bool) -> list[str]:
    effects, comparison = answer.effects, answer.effects.comparison
    blocks = [bullets([f"“{verdict.expectation.text}”: {verdict.sentence()}. "
                       f"{evidence.sentence(effects, verdict)}" for verdict in answer.verdicts]),
              *images, *_measurements(effects, level), escape(simulation.explanation(effects)),
              escape(_setting(effects))]
    if gaps := prose.gaps(effects):
        blocks += ["Without a measurement:", bullets(gaps)]
    if notes := prose.notes(effects, _wanted(effects)):
        blocks.append(escape(f"Notes of the trials: {'; '.join(notes[:4])}"
                             f"{'; more in the CSV file' * (len(notes) > 4)}."))
    summary = [f"<i>{raw(comparison.name)}</i>{':' * bool(comparison.claim)}",
               raw(comparison.claim), badge(answer.headline) if answer.verdicts else ""]
    return fold(" ".join(filter(None, summary)), blocks, is_open)
