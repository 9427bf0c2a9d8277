"""Lays the findings out as Markdown, and that as one self-contained HTML page."""

import base64
import math
import os
import re
from pathlib import Path
from urllib.parse import quote

import markdown

from . import metrics, prose, simulation, summary
from .effects import Effects
from .findings import Answer, Findings, Question
from .plots import Plot, omissions
from .stats import ALPHA, MIN_BLOCKS_TO_TRIM

OPEN_TABLE_ROWS = 12

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", "`": "&#96;",
             "|": "&#124;", "\\": "&#92;"}
_STYLE = """
body{font:16px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem;
color:#1b1b1b;background:#fff}
h2{margin-top:2.2rem;border-bottom:1px solid #ccc}img{max-width:100%}
table{border-collapse:collapse;font-size:.85rem;display:block;overflow-x:auto;
font-variant-numeric:tabular-nums}
th,td{padding:.25rem .6rem;border-bottom:1px solid #ddd;text-align:left;vertical-align:top}
th{border-bottom:2px solid #888}pre{background:#f4f4f4;padding:.6rem;overflow-x:auto}
summary{cursor:pointer;color:#0072b2}
"""


def escape(text: str) -> str:
    """One line that reads as `text` in both GitHub's Markdown and Python-Markdown."""
    text = "".join(_ENTITIES.get(c, c) for c in " ".join(text.split()))
    # An interval such as [1.1, 1.3] cannot start a link unless a parenthesis touches it.
    text = re.sub(r"\*|(?<!&)#|(?<![^\W_])_|_(?![^\W_])|^[-+]|\[(?![\d∞][^][]*\](?![(:]))",
                  r"\\\g<0>", text)
    return re.sub(r"^(\d+)\.(?= )", r"\1\\.", text)


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [[escape(name) for name in header], ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def _first_screen(findings: Findings) -> list[str]:
    label = " (emulated: not a measurement)" if findings.run.machine.get("emulated") else ""
    blocks = [f"# stealbench report{label}", escape(summary.machine(findings.run)),
              escape(summary.conditions(findings.run)), escape(summary.peers(findings))]
    if warnings := summary.warnings(findings.run):
        blocks += ["**Warnings**", bullets(warnings)]
    rows = []
    for number, question in enumerate(findings.questions, 1):
        title = escape(question.experiment.title).replace("]", "&#93;")
        rows.append([f"[{title}](#q{number})", f"**Advice: {escape(question.verdict)}**", "", ""])
        rows += [[*map(escape, (made.case, made.winner, made.margin, made.cpu_cost))]
                 for made in summary.decisions(question, findings.level)]
    blocks += ["## Decisions",
               table(["Question and case", "What wins, and where", "By how much", "CPU cost"],
                     rows),
               "The margin is the median win of the arm that wins most often, with its 95% "
               "interval; the cost is its CPU time for each operation against the loser's."]
    if untested := summary.untested(findings):
        blocks += ["**Not tested on this machine**", bullets(untested)]
    return blocks


def versus(effects: Effects, cell: int, arm: str, level: float) -> str:
    baseline = effects.comparison.baseline
    if arm == baseline:
        control = effects.sample().controls[cell]
        return f"A/A {metrics.factor(control.mean)}×" if control.blocks else ""
    text = prose.ratio(effects.ratio(cell, arm, baseline))
    if effects.has_zero(cell, (arm, baseline)):
        text = ""
    word = {1: "**better**", -1: "**worse**", 0: ""}[
        effects.advantage(cell, arm, baseline).sign(level)]
    return f"{text} {word}".strip()


def _wanted(effects: Effects) -> list[str]:
    comparison = effects.comparison
    return list(dict.fromkeys([comparison.metric, *(line.metric for line in comparison.expect),
                               *comparison.show, *metrics.EXPLAINING]))


def _measurements(effects: Effects, level: float) -> list[str]:
    comparison = effects.comparison
    places = [(cell, arm) for cell in effects.cells for arm in comparison.arms]
    wanted = _wanted(effects)
    columns = {metric: [metrics.quantity(effects.value(cell, arm, metric)[0], metric)
                        for cell, arm in places] for metric in wanted}
    shown = [metric for metric in wanted if any(columns[metric]) or metric == comparison.metric]
    if not any(any(column) for column in columns.values()):
        return []
    keys = comparison.varying_keys()
    names = [metrics.label(metric, comparison.op) for metric in shown]
    rows = []
    for row, (cell, arm) in enumerate(places):
        first = arm == comparison.arms[0]
        rows.append([*(escape(comparison.cells[cell].get(key, "")) * first for key in keys),
                     escape(arm), columns[shown[0]][row], versus(effects, cell, arm, level),
                     *(columns[metric][row] for metric in shown[1:])])
    blocks = [table([*keys, "arm", names[0], f"ratio to {comparison.baseline}", *names[1:]], rows)]
    if len(rows) > OPEN_TABLE_ROWS:
        blocks = [f'<details markdown="1">\n<summary>All {len(rows)} measurements</summary>',
                  *blocks, "</details>"]
    if absent := [m for m in wanted if m not in metrics.EXPLAINING and not any(columns[m])]:
        blocks.append(escape(
            f"Not measured: {', '.join(metrics.label(m, comparison.op) for m in absent)}."))
    return blocks


def _setting(effects: Effects) -> str:
    comparison = effects.comparison
    constant = {key: value for key, value in {**comparison.fixed, **comparison.cells[0]}.items()
                if key not in comparison.varying_keys()}
    parts = [comparison.workload, " ".join(f"{key}={value}" for key, value in constant.items()),
             f"repetitions: {comparison.reps}"]
    if floor := effects.sample().typical_floor:
        parts.append(f"A/A noise floor {math.expm1(floor):.1%}")
    return f"Set-up: {'; '.join(part for part in parts if part)}."


def _answer(answer: Answer, images: list[str], level: float) -> list[str]:
    effects, comparison = answer.effects, answer.effects.comparison
    blocks = [f"### {escape(comparison.claim or comparison.name)}"]
    blocks.append("\n".join(
        f"- Expected “{escape(verdict.expectation.text)}”: **{escape(verdict.sentence())}**. "
        f"{escape(prose.evidence(effects, verdict))}".rstrip()
        for verdict in answer.verdicts))
    blocks += [escape(" ".join(prose.wins(effects, level))), *images,
               *_measurements(effects, level), escape(simulation.explanation(effects)),
               escape(_setting(effects))]
    if gaps := prose.gaps(effects):
        blocks += ["Without a measurement:", bullets(gaps)]
    if notes := prose.notes(effects, _wanted(effects)):
        blocks.append(escape(f"Notes of the trials: {'; '.join(notes[:4])}"
                             f"{'; more in the CSV file' * (len(notes) > 4)}."))
    return blocks


def _question(question: Question, plots: list[Plot], link: str, level: float) -> list[str]:
    experiment = question.experiment
    blocks = [f"## {escape(experiment.title)}"]
    if experiment.advice:
        blocks.append(f"**Advice under test:** {escape(experiment.advice)}")
    blocks.append(f"**Verdict:** {escape(question.verdict)}.")
    for answer in question.answers:
        drawn = [plot for plot in plots if plot.effects is answer.effects]
        images = [f"![Plot: {Path(plot.file).stem}]({link}/{plot.file})" for plot in drawn]
        images += [f"The timeline as [trace events]({link}/{plot.trace_file}), for Perfetto."
                   for plot in drawn if plot.trace_file]
        blocks += _answer(answer, images + [*map(escape, omissions(answer.effects, drawn))], level)
    if experiment.command:
        blocks += ["To repeat it:", "    " + " ".join(experiment.command.splitlines())]
    return blocks


def _method(findings: Findings) -> list[str]:
    return ["## Method",
            "Each trial is a fresh process, run in shuffled blocks. A cell is one setting of the "
            "parameters. A ratio is the geometric mean of the ratios within blocks; from "
            f"{MIN_BLOCKS_TO_TRIM} blocks on, without the highest and lowest fifth. "
            "The baseline runs twice in each block (A/A), and a "
            "difference within that noise counts as none. Brackets and bars are 95% intervals, "
            f"each taken alone. Verdicts are stricter: the {findings.tests} tests of this report "
            f"share one {ALPHA:.0%} chance of a false finding, so each needs "
            f"p ≤ {metrics.digits(findings.level, 2)}, and an interval can exclude 1× without a "
            "verdict. An advantage above 1× is better, whichever way the metric points. Bars on "
            "an arm's own value include drift, which ratios cancel."]


def markdown_report(findings: Findings, plots: list[Plot], plot_folder: Path, home: Path) -> str:
    """The report, with image links that work from the folder `home`."""
    link = quote(os.path.relpath(plot_folder.resolve(), home.resolve()))
    blocks = _first_screen(findings)
    for number, question in enumerate(findings.questions, 1):
        blocks += [f'<a id="q{number}"></a>', *_question(question, plots, link, findings.level)]
    return "\n\n".join(block for block in blocks + _method(findings) if block) + "\n"


def html_report(text: str, folder: Path) -> str:
    def embed(image: re.Match[str]) -> str:
        data = base64.b64encode((folder / image[2]).read_bytes()).decode()
        return f'{image[1]}"data:image/png;base64,{data}"'

    body = markdown.markdown(text, extensions=["tables", "md_in_html"])
    body = re.sub(r'(<img [^<>]*src=)"(plots/[\w.-]+)"', embed, body)
    return ('<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            f"<title>stealbench report</title><style>{_STYLE}</style></head>\n"
            f"<body>\n{body}\n</body></html>\n")
