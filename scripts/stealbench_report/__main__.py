"""The command line: python3 -m stealbench_report report DIR... | compare A B."""

import argparse
import re
import sys
from pathlib import Path

from .render import document, markup, side_by_side, summary
from . import plots
from .load import shards
from .render.compare import DEFAULT_THRESHOLD_PERCENT, compare
from .errors import BadInput
from .analysis.findings import Findings, analyse


def _render(findings: Findings, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    figures = plots.plan(findings)
    text = document.markdown_report(findings, figures, out / "plots", out)
    plots.draw_all(findings, figures, out / "plots")
    (out / "report.html").write_text(markup.html_page(text, out), encoding="utf-8")
    (out / "REPORT.md").write_text(text, encoding="utf-8")
    print(summary.terminal_summary(findings))


def _render_side_by_side(every: list[Findings], out: Path) -> None:
    for position, findings in enumerate(every):
        print(f"{side_by_side.label(position)}: {findings.run.folder}")
        _render(findings, out / side_by_side.label(position))
    text, linking_html = (side_by_side.markdown_page(every, out, out, page)
                          for page in ("REPORT.md", "report.html"))
    (out / "report.html").write_text(markup.html_page(linking_html, out), encoding="utf-8")
    (out / "REPORT.md").write_text(text, encoding="utf-8")


def report(folders: list[Path], out: Path | None, only_markdown: Path | None) -> None:
    every = [analyse(run) for run in shards.gather(folders)]
    out = out or (folders[0] if len(folders) == 1 else folders[0] / "combined")
    if only_markdown:
        home = only_markdown.parent
        text = (side_by_side.markdown_page(every, out, home, "REPORT.md") if len(every) > 1 else
                document.markdown_report(every[0], plots.plan(every[0]), out / "plots", home))
        only_markdown.write_text(text, encoding="utf-8")
        print(f"Report: {only_markdown}")
        return
    if len(every) > 1:
        _render_side_by_side(every, out)
    else:
        _render(every[0], out)
    print(f"Report: {out / 'REPORT.md'} and {out / 'report.html'}")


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
    return parser


def main(argv: list[str] | None = None) -> int:
    given = _parser().parse_args(argv)
    try:
        if given.command == "compare":
            return compare([given.before, given.after], given.threshold, given.relative, given.all,
                           given.fail_on_regression)
        report(given.folders, given.out, given.markdown)
    except (BadInput, OSError) as error:
        cause = (f"{error.filename}: {error.strerror}"
                 if isinstance(error, OSError) and error.filename else error)
        print(f"stealbench {given.command}: {cause}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
