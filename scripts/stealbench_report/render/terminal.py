"""What `stealbench report` prints for a run that has no chapters."""

import textwrap

from ..analysis.findings import Findings
from ..spelling import counted, printable, shortened
from . import conditions, sentences

COLUMNS = 100
# Two more lines follow, with the report's path.
MOST_LINES = 18


def wrapped(lines: list[str]) -> str:
    """A line keeps its indentation, and loses any control character from a user's text."""
    def fill(line: str) -> str:
        indent = " " * (len(line) - len(line.lstrip(" ")))
        return textwrap.fill(printable(shortened(line, 10 * COLUMNS)), COLUMNS,
                             initial_indent=indent, subsequent_indent=indent + "    ",
                             break_on_hyphens=False)

    return "".join(f"{fill(line)}\n" for line in lines)


def summary(findings: Findings) -> str:
    """The machine, what is amiss, and as many answers as fit."""
    run, answers = findings.run, findings.answers
    head = [conditions.machine(run), *(f"{each}." for each in conditions.alerts(run)[:4]), ""]
    lines = wrapped(head).splitlines(keepends=True)[:MOST_LINES - 1]
    for position, answer in enumerate(answers):
        comparison = answer.effects.comparison
        name = f"{comparison.decides or comparison.name}: " * (len(answers) > 1)
        block = wrapped([name + " ".join(sentences.conclusion(answer)), *(
            f"  “{line[0].line.text}”: {sentences.verdict(line)}." for line in answer.lines)])
        if len(lines) + block.count("\n") >= MOST_LINES:
            lines.append(f"The report has {counted(len(answers) - position, 'more answer')}.\n")
            break
        lines += block.splitlines(keepends=True)
    return "".join(lines)
