"""The command line: python3 -m stealbench_report report DIR... | compare A B."""

import argparse
import codecs
import io
import math
import re
import signal
import sys
from pathlib import Path

from . import chapters, plots
from .analysis import changes
from .analysis.findings import Findings, analyse
from .errors import BadInput
from .load import shards
from .render import (compare, conditions, exports, front, gate, markup, pages, paper, side_by_side,
                     terminal)
from .spelling import printable

DEFAULT_THRESHOLD_PERCENT = 10.0
_ASCII = {"×": "x", "µ": "u", "“": '"', "”": '"', "∞": "inf"}


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _render(findings: Findings, out: Path) -> str:
    """Returns the summary. It is printed last, so that a closed pipe costs no file."""
    plan, written = plots.plan(findings), chapters.write(findings)
    first = front.of(findings, written, plan)
    texts = {"REPORT.md": first.page, **pages.questions(findings, plan)}
    out.mkdir(parents=True, exist_ok=True)
    plan.draw(out, conditions.stamp(findings.run))
    paper.draw(written, out, conditions.stamp(findings.run))
    bound = {"REPORT.md": first.page} if first.is_whole else texts
    for name, text in {"findings.json": exports.findings_json(findings, written),
                       exports.RESULTS_FILE: exports.results_csv(findings),
                       "report.html": markup.html_page(bound, out), **texts}.items():
        _write(out / name, text)
    return first.for_terminal


def _render_side_by_side(every: list[Findings], out: Path) -> str:
    labels = [side_by_side.label(position) for position in range(len(every))]
    for label, findings in zip(labels, every):
        _render(findings, out / label)
    page = side_by_side.page(every, "", "report.html")
    _write(out / "report.html", markup.html_page({"REPORT.md": page}, out))
    _write(out / "REPORT.md", side_by_side.page(every, "", "REPORT.md"))
    return terminal.wrapped([f"{label} is {findings.run.folder}. {conditions.machine(findings.run)}"
                             for label, findings in zip(labels, every)])


def _gate(every: list[Findings]) -> int:
    sys.stdout.flush()
    print(terminal.wrapped([f"Warning: {line}" for line in gate.upset_lines(every)]), end="",
          file=sys.stderr)
    broken = gate.broken_lines(every)
    print(terminal.wrapped([f"Not met: {line}" for line in broken]), end="", file=sys.stderr)
    return 1 if broken else 0


def _report(given: argparse.Namespace) -> int:
    every = [analyse(run) for run in shards.gather(given.folders)]
    out = given.out or given.folders[0] / ("combined" if len(given.folders) > 1 else "")
    if given.markdown:
        folder = pages.relative(out, given.markdown.parent)
        given.markdown.write_text(
            side_by_side.page(every, folder, "REPORT.md") if len(every) > 1 else
            front.of(every[0], chapters.write(every[0]), plots.plan(every[0]), folder).page,
            encoding="utf-8")
        print(f"Report: {given.markdown}")
    else:
        print(_render_side_by_side(every, out) if len(every) > 1 else _render(every[0], out))
        print(f"Report: {out / 'REPORT.md'} and {out / 'report.html'}")
    return _gate(every) if given.fail_on_expect else 0


def _compare(given: argparse.Namespace) -> int:
    runs = shards.load_distinct([given.before, given.after])
    found = changes.between(analyse(runs[0]), analyse(runs[1]), math.log1p(given.threshold / 100),
                            given.relative)
    print(compare.json_text(runs, found) if given.json else
          compare.as_text(runs, found, given.all), end="")
    if given.fail_on_regression and compare.regressed(found):
        return 1
    if obstacle := compare.obstacle(found, given.fail_on_regression):
        raise BadInput(obstacle)
    return 0


def _percent(text: str) -> float:
    """The sign is required, as 0.1 could mean a tenth or a thousandth."""
    if not (match := re.fullmatch(r" *([0-9]{1,6}(?:\.[0-9]+)?) *% *", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage such as 10% or 2.5%")
    return float(match[1])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="stealbench")
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser(
        "report", description="Writes the plots and the report of run folders. Shards of one "
        "study are merged; other runs and machines are shown side by side.")
    command.add_argument("folders", type=Path, nargs="+", metavar="DIR")
    command.add_argument("--out", type=Path, metavar="DIR", help="where to write; by default the "
                         "run folder, or for several, combined/ in the first")
    command.add_argument("--markdown", type=Path, metavar="FILE",
                         help="write only FILE, linking to the plots already there")
    command.add_argument("--fail-on-expect", action="store_true",
                         help="exit with 1 if an expect line is not met or no arm meets the "
                         "require lines, and with 2 if a line lacks data")
    command = commands.add_parser("compare", description="Shows what changed from run A to run B.")
    command.add_argument("before", type=Path, metavar="A")
    command.add_argument("after", type=Path, metavar="B")
    command.add_argument("--threshold", type=_percent, default=DEFAULT_THRESHOLD_PERCENT,
                         metavar="N%", help="the least change that counts (default %(default)g%%)")
    command.add_argument("--fail-on-regression", action="store_true",
                         help="exit with 1 if anything is worse past the threshold, or newly fails")
    command.add_argument("--relative", action="store_true",
                         help="compare each arm's ratio to its baseline, which cancels drift")
    command.add_argument("--all", action="store_true", help="also list what moved little")
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _in_ascii(error: UnicodeError) -> tuple[str | bytes, int]:
    """For a terminal whose encoding lacks a sign. A file name's own bytes go back as they came."""
    assert isinstance(error, UnicodeEncodeError)
    sign = error.object[error.start]
    if "\udc80" <= sign <= "\udcff":
        return sign.encode("ascii", "surrogateescape"), error.start + 1
    return _ASCII.get(sign, "?"), error.start + 1


def main(argv: list[str] | None = None) -> int:
    codecs.register_error("stealbench", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="stealbench")
    given = _parser().parse_args(argv)
    try:
        return _compare(given) if given.command == "compare" else _report(given)
    except (BadInput, OSError) as error:
        cause = (f"{error.filename}: {error.strerror}"
                 if isinstance(error, OSError) and error.filename else str(error))
        print(f"stealbench {given.command}: {printable(cause)}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when the reader has left
    sys.exit(main())
