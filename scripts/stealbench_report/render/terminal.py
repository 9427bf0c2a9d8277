"""What `stealbench report` prints. The first screen comes last, where it stays in view."""

import textwrap

from ..analysis.findings import Findings
from ..spelling import printable
from . import conditions, first_screen, peers
from .phrases import joined

COLUMNS = 100


def wrapped(lines: list[str]) -> str:
    """A line keeps its indentation, and loses any control character from a user's text."""
    def fill(line: str) -> str:
        indent = " " * (len(line) - len(line.lstrip(" ")))
        return textwrap.fill(printable(line), COLUMNS, initial_indent=indent,
                             subsequent_indent=indent + "    ", break_on_hyphens=False)

    return "".join(f"{fill(line)}\n" for line in lines)


def summary(findings: Findings) -> str:
    run = findings.run
    lines = [conditions.machine(run), *(f"Warning: {each}" for each in conditions.warnings(run)),
             *(f"Not tested: {each}" for each in conditions.untested(findings))]
    if sum(bool(piece.lines) for each in findings.questions for piece in each.advice) > 1:
        for question in findings.questions:
            if tested := [piece for piece in question.advice if piece.lines]:
                lines += ["", question.experiment.title,
                          *(f"  {piece.text}: {piece.verdict.value}" for piece in tested)]
    if findings.matches:
        lines += ["", peers.standing(findings)]
    for topic in first_screen.topics(findings):
        lines += ["", f"== {topic.title} ==", *(
            f"  {joined(f'{line.case}: {line.answer}.', *line.reasons)}" for line in topic.lines)]
        if topic.terms:
            lines.append(f"  ({'; '.join(map(': '.join, topic.terms.items()))})")
    return wrapped(lines)
