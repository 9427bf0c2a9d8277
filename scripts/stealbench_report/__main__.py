"""The command line: python3 -m stealbench_report report DIR [--markdown FILE]."""

import argparse
import sys
from pathlib import Path

from . import document, plots
from .findings import analyse
from .folder import BadInput, load
from .summary import terminal_summary


def report(folder: Path, only_markdown: Path | None) -> None:
    findings = analyse(load(folder))
    figures = plots.plan(findings)
    target = only_markdown or folder / "REPORT.md"
    text = document.markdown_report(findings, figures, folder / "plots", target.parent)
    if only_markdown is None:
        plots.draw_all(figures, folder / "plots")
        (folder / "report.html").write_text(document.html_report(text, folder), encoding="utf-8")
    target.write_text(text, encoding="utf-8")
    if only_markdown is None:
        print(terminal_summary(findings))
        print(f"Report: {target} and {folder / 'report.html'}")
    else:
        print(f"Report: {target}")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="stealbench")
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("report", help="write the plots and the report of a run folder")
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--markdown", type=Path, metavar="FILE",
                         help="write only FILE, linking to the plots already in DIR")
    arguments = parser.parse_args(argv)
    try:
        report(arguments.folder, arguments.markdown)
    except (BadInput, OSError) as error:
        print(f"stealbench report: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
