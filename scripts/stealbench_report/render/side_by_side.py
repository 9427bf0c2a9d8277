"""The Markdown page that shows several runs in columns. Each was analysed alone."""

import math
import os
from pathlib import Path
from urllib.parse import quote

from . import decisions, summary
from ..load import setups
from ..analysis import standings
from .details import versus
from ..analysis.findings import Answer, Findings
from .markup import badge, bullets, escape, fold, joined, raw, small, stacked, table


def label(position: int) -> str:
    return f"run-{position + 1}"


def _runs(every: list[Findings], link: str, page: str) -> list[str]:
    runs = [findings.run for findings in every]
    blocks = []
    for position, run in enumerate(runs):
        name = label(position)
        blocks += [f"**[{name}]({link}/{name}/{page})** "
                   + escape(f"({run.folder.resolve().name}): {summary.machine(run)}"),
                   bullets(summary.warnings(run, with_fixes=False))]
    rows = [[*map(escape, (key, *values))] for key, values in setups.differences(runs).items()]
    return [*blocks, "## Where the set-ups differ",
            table(["", *map(label, range(len(runs)))], rows) if rows else "In nothing recorded."]


def _entry(answer: Answer, cell: int | None, arm: str, level: float) -> str:
    effects = answer.effects
    if cell is None or arm not in effects.comparison.arms:
        return "not in the plan"
    value = effects.value(cell, arm)[0]
    if math.isnan(value):
        return "not measured"
    parts = [effects.quantity(value, effects.comparison.metric), versus(effects, cell, arm, level)]
    return "; ".join(filter(None, parts))


def _comparison(answers: dict[int, Answer], every: list[Findings]) -> list[str]:
    comparisons = [answer.effects.comparison for answer in answers.values()]
    first = comparisons[0]
    heading = f"<i>{raw(first.name)}</i>{':' * bool(first.claim)} {raw(first.claim)}"
    if difference := setups.plan_difference(comparisons):
        return fold(heading, [escape(f"Not shown side by side, as {difference}.")], is_open=True)
    arms = dict.fromkeys(arm for comparison in comparisons for arm in comparison.arms)
    rows = [[escape(place), escape(arm),
             *(_entry(answer, cell, arm, every[position].level)
               for (position, answer), cell in zip(answers.items(), cells))]
            for place, cells in setups.places(comparisons).items() for arm in arms]
    return fold(heading, [
        escape(f"Shown: {first.metrics[first.metric].label} ({first.better} is better); "
               f"its ratio to {first.baseline} in the same run."),
        table(["setting", "arm", *map(label, answers)], rows)])


def _columns(title: str, each: list[dict[str, str]]) -> list[str]:
    """A table with a row for every name that some run has."""
    rows = [[name, *(run.get(name, "not in the plan") for run in each)]
            for name in dict.fromkeys(name for run in each for name in run)]
    return [f"## {title}", table(["", *map(label, range(len(each)))], rows)] if rows else []


def _choices(findings: Findings) -> dict[str, str]:
    found = {stacked(f"**{escape(decision.topic)}**", escape(decision.case)): stacked(*(
        stacked(f"**{escape(row.arm)}** {escape(row.scope)}", small(row.gain), small(row.detail),
                small(row.drawback), small(row.cpu_cost and f"CPU cost {row.cpu_cost}")) if row.arm
        else f"*{escape(row.scope)}*" for row in decision.rows))
        for decision in decisions.decide(findings)}
    if any(comparison.peers for comparison in findings.run.comparisons().values()):
        matches = standings.matches(findings)
        found["**Against peers**"] = standings.tally(matches) if matches else "*not enough data*"
    return found


def _verdicts(findings: Findings) -> dict[str, str]:
    return {stacked(escape(piece.text), small(question.experiment.title)): badge(piece.headline)
            for question in findings.questions for piece in question.pieces if piece.lines}


def markdown_page(every: list[Findings], reports: Path, home: Path, page: str) -> str:
    """Links lead from the folder `home` to the file `page` of each run under `reports`."""
    titles: dict[str, str] = {}
    answers: dict[str, dict[str, dict[int, Answer]]] = {}
    for position, findings in enumerate(every):
        for question in findings.questions:
            name = question.experiment.name
            titles.setdefault(name, question.experiment.title)
            for answer in question.answers:
                answers.setdefault(name, {}).setdefault(
                    answer.effects.comparison.name, {})[position] = answer
    blocks = ["# stealbench: runs side by side",
              "Nothing is pooled. Each run has its own ratios, verdicts and error rate, and a "
              "verdict in one run but not in another does not show that they differ. "
              "`stealbench compare` tests that.",
              *_runs(every, quote(os.path.relpath(reports.resolve(), home.resolve())), page),
              *_columns("Decisions", [*map(_choices, every)]),
              *_columns("Which advice holds", [*map(_verdicts, every)])]
    for name, title in titles.items():
        blocks.append(f"## {escape(title)}")
        for group in answers[name].values():
            blocks += _comparison(group, every)
    return joined(blocks)
