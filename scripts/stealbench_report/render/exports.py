"""The findings for other programs: findings.json, and every result as a tidy CSV file."""

import csv
import io
import json
import math
from typing import Any

from ..analysis.contrast import Contrast
from ..analysis.decisions import Decision
from ..analysis.findings import Answer, Findings, Question
from ..chapters.chapter import Chapter
from ..load.folder import LEVEL
from ..spelling import magnitude
from . import measurements, sentences

RESULTS_FILE = "tables/results.csv"
# Each unit of study.json as a base unit, and the factor to it.
_BASE_UNITS = {"KiB": ("bytes", 1024.0)}
_COLUMNS = ("experiment comparison cell arm metric unit better value low high blocks lower_bound "
            "baseline ratio ratio_low ratio_high ratio_is_bound outcome average slow_arm").split()


def number(value: float) -> float | None:
    """Nine digits, so that the last bits of a library's arithmetic do not show."""
    return float(f"{value:.9g}") if math.isfinite(value) else None


def as_json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def figures(contrast: Contrast) -> dict[str, float | None]:
    return {name: None if contrast.has_zero else number(figure)
            for name, figure in zip(("ratio", "low", "high"), contrast.figures())}


def slow_runs(contrast: Contrast) -> dict[str, Any]:
    return {"average": number(contrast.average), "slow_arm": contrast.slow_arm}


def _contrast(answer: Answer, contrast: Contrast) -> dict[str, Any]:
    threshold = math.exp(contrast.threshold) if contrast.logarithmic else contrast.threshold
    return {"cell": contrast.cell, "setting": answer.effects.comparison.cells[contrast.cell],
            **({"over_cell": contrast.cells[1]} if len(contrast.cells) > 1 else {}),
            "arms": contrast.arms, "metric": contrast.metric, **figures(contrast),
            "threshold": number(threshold), "blocks": contrast.estimate.blocks,
            "is_bound": contrast.is_bound, "has_zero": contrast.has_zero, **slow_runs(contrast)}


def _decision(decision: Decision) -> dict[str, Any]:
    cells = decision.effects.comparison.cells
    return {"choose": decision.choose, "outcome": decision.state.value,
            "slow_runs": decision.slow_runs,
            "settings": [{"cell": each.cell, "setting": cells[each.cell],
                          "outcome": each.state.value, "unbeaten": each.unbeaten,
                          "ruled_out": [*each.failed, *each.unmet]} for each in decision.contests]}


def _place(question: Question, answer: Answer) -> dict[str, str]:
    return {"experiment": question.experiment.name, "comparison": answer.effects.comparison.name}


def findings_json(findings: Findings, chapters: list[Chapter]) -> str:
    answers = [(_place(question, answer), answer)
               for question in findings.questions for answer in question.answers]
    return as_json({
        "level": LEVEL,
        "answers": [{"name": each.name, "value": number(each.value), "low": number(each.low),
                     "high": number(each.high), "text": each.text}
                    for chapter in chapters for each in chapter.answers],
        "advice": [{"experiment": question.experiment.name, "text": piece.text,
                    "verdict": piece.verdict.value, "slow_runs": piece.slow_runs,
                    "detail": sentences.grounds(piece.judgements) if piece.lines
                    else "no expect line tests it, so the verdict says whether one arm is best"}
                   for question in findings.questions for piece in question.advice],
        "decisions": [{**place, **_decision(answer.decision)} for place, answer in answers
                      if answer.decision and answer.decides],
        "matches": [{**place, **_contrast(answer, match.contrast), "tuned": match.tuned,
                     "only_shown": match.only_shown, "outcome": match.standing.value}
                    for place, answer in answers for match in answer.matches],
        "tests": [{**place, **_contrast(answer, test), "outcome": test.outcome.value}
                  for place, answer in answers for test in answer.tests],
        "controls": [{**place, **_contrast(answer, control), "outcome": control.outcome.value}
                     for place, answer in answers for cell in answer.effects.cells
                     if (control := answer.effects.control(cell)).testable]})


def _result(answer: Answer, cell: int, arm: str, name: str) -> dict[str, Any]:
    effects, comparison = answer.effects, answer.effects.comparison
    metric, value = comparison.metrics[name], effects.value(cell, arm, name)
    unit, scale = _BASE_UNITS.get(metric.unit, (metric.unit, 1.0))
    row = {"cell": cell, "arm": arm, "metric": name, "unit": unit, "better": metric.better,
           "value": value.mean * scale, "low": value.low * scale, "high": value.high * scale,
           "blocks": value.blocks, "lower_bound": int(value.cut_off),
           "baseline": comparison.baseline, "average": value.average * scale}
    if arm != comparison.baseline:
        contrast = effects.ratio(cell, arm, comparison.baseline, name)
        row.update(outcome=contrast.outcome.value, ratio_is_bound=int(contrast.is_bound),
                   slow_arm=contrast.slow_arm)
        if not contrast.has_zero:
            row.update(zip(("ratio", "ratio_low", "ratio_high"), contrast.figures()))
    for key, text in {**comparison.fixed, **comparison.cells[cell]}.items():
        size = magnitude(text)
        row[f"key_{key}"] = text if size is None else size
    return row


def _field(value: object) -> object:
    """A spreadsheet would take text that starts with one of these signs for a formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    if isinstance(value, str):
        text = "".join(c if c.isprintable() else " " for c in value)
        return f"'{text}" if text.startswith(tuple("=+-@")) else text
    return value


def results_csv(findings: Findings) -> str:
    """A row for each metric of each arm in each cell."""
    rows = [{**_place(question, answer), **row} for question in findings.questions
            for answer in question.answers
            for name in measurements.shown(answer.effects.comparison)
            for cell in answer.effects.cells for arm in answer.effects.comparison.arms
            if (row := _result(answer, cell, arm, name))["blocks"]]
    columns = list(dict.fromkeys([*_COLUMNS, *(column for row in rows for column in row)]))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [map(_field, columns), *([_field(row.get(column)) for column in columns] for row in rows)])
    return text.getvalue()
