"""The report as Markdown: the first screen, a section for each question, and the method."""

import os
from pathlib import Path
from urllib.parse import quote

from . import decisions, prose, section, summary
from .. import spelling
from ..analysis import standings
from ..analysis.findings import Findings, Question
from .markup import badge, bullets, escape, fold, joined, link, raw, small, stacked, table
from ..plots import PEERS_FILE, Plot
from ..analysis.standings import Match
from ..analysis.stats import ALPHA, MIN_BLOCKS_TO_TRIM


def _to(findings: Findings, question: Question, text: str = "") -> str:
    number = next(n for n, each in enumerate(findings.questions, 1) if each is question)
    return link(text or question.experiment.title, f"#q{number}")


def _head(findings: Findings) -> list[str]:
    run = findings.run
    label = " (emulated: not a measurement)" if run.machine.get("emulated") else ""
    warnings = summary.warnings(run, with_fixes=False)
    return [f"# stealbench report{label}",
            *fold(raw(summary.hardware(run)), [
                escape(summary.machine(run)), escape(summary.conditions(run)),
                escape(summary.peers(findings)), bullets(summary.fixes(run))]),
            f"**Warnings:** {escape('. '.join(warnings))}." if warnings else ""]


def _decisions(findings: Findings, matches: list[Match]) -> list[str]:
    rows = []
    for decision in decisions.condensed(findings):
        name = f"**{escape(decision.topic)}:** {_to(findings, decision.question, decision.case)}"
        for row in decision.rows:
            choice = (stacked(f"**{escape(row.arm)}**", small(row.scope)) if row.arm
                      else f"*{escape(row.scope)}*")
            gain = stacked(escape(row.gain), small(row.detail), escape(row.drawback))
            rows.append([name, choice, gain, row.cpu_cost])
            name = ""
    blocks = ["## Decisions"]
    if matches:
        blocks.append(f"**[Against peers](#peers):** {escape(summary.standing(matches))}")
    if untested := summary.untested(findings):
        blocks.append(f"**Not tested here:** {escape('. '.join(untested))}.")
    if rows:
        blocks += [table(["Decision", "Choose", "By how much", "CPU cost"], rows),
                   small("Settings that no row names have no clear winner. A gain is the median "
                         "one (without a winner, the widest), with its 95% interval. The cost is "
                         "the CPU time for each operation (in all, if work went unserved), as a "
                         "multiple of the other arm's.")]
    return blocks


def _match(match: Match | None) -> str:
    if match is None:
        return "none"
    return stacked(escape(prose.match(match)), small(
        match.place + "; unconfirmed" * (match.sign == 0)))


def _peers(findings: Findings, matches: list[Match], plots: str) -> list[str]:
    if not matches:
        return []
    rows = [[stacked(_to(findings, group[0].question), small(standings.tally(group))),
             *(_match(standings.extreme(group, sign)) for sign in (1, -1))]
            for group in standings.by_question(matches)]
    return ['<a id="peers"></a>', "## Wins and losses against peers",
            table(["Question", "Largest win", "Largest loss"], rows),
            f"![Plot: our advantage over the best peer in each match]({plots}/{PEERS_FILE})"
            * any(match.has_ratio for match in matches),
            small("A match is one metric in one setting, against the peer that did best there. "
                  "Bars are 95% intervals. " + summary.peers(findings))]


def _advice(findings: Findings) -> list[str]:
    rows = []
    for question in findings.questions:
        pieces = [f"{badge(piece.headline)}: {escape(piece.text)}"
                  for piece in question.pieces if piece.lines]
        rows.append([_to(findings, question), stacked(*pieces) or "no expectation stated"])
    return ["## Which advice holds", table(["Question", "Verdicts"], rows)] * (len(rows) > 1)


def _method(findings: Findings) -> list[str]:
    return ["## Method",
            "Each trial is a fresh process, run in shuffled blocks. The alternatives under test "
            "are arms. A ratio of two arms is the geometric mean of the ratios within blocks; from "
            f"{MIN_BLOCKS_TO_TRIM} blocks on, without the highest and lowest fifth. "
            "So it need not equal the quotient of the two values beside it. "
            "“2× lower” means half. The baseline runs twice in each block (A/A), and a "
            "difference within that noise counts as none.",
            "Brackets and bars are 95% intervals, each taken alone. For verdicts, the "
            f"{findings.tests} tests of this report share one {ALPHA:.0%} chance of a false "
            f"finding, which by Holm's procedure asks p ≤ {spelling.digits(findings.level, 2)} of "
            "each here. Where an interval excludes 1× without a verdict, the result “leans”, and "
            "running that experiment alone may settle it. "
            "“Holds in part” means that the rest is unsettled, and “mixed” "
            "that it fails somewhere. Counters and CPU costs describe, and are not tested. Bars "
            "on an arm's own value include drift, which ratios cancel."]


def markdown_report(findings: Findings, plots: list[Plot], plot_folder: Path, home: Path) -> str:
    """The report, with image links that work from the folder `home`."""
    folder = quote(os.path.relpath(plot_folder.resolve(), home.resolve()))
    matches = standings.matches(findings)
    blocks = [*_head(findings), *_decisions(findings, matches), *_peers(findings, matches, folder),
              *_advice(findings)]
    for number, question in enumerate(findings.questions, 1):
        blocks += [f'<a id="q{number}"></a>',
                   *section.blocks(question, plots, folder, findings.level)]
    return joined(blocks + _method(findings))
