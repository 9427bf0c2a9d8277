"""Which kind of REPORT.md a run gets: the paper, the race's table, or the plain page."""

from typing import NamedTuple

from ..analysis.findings import Findings
from ..chapters.chapter import Chapter
from ..plots import Plan
from . import pages, paper, race, terminal


class Front(NamedTuple):
    """`is_whole` if the page leaves nothing to the experiments' own pages."""

    page: str
    for_terminal: str
    is_whole: bool = False


def of(findings: Findings, chapters: list[Chapter], plan: Plan, folder: str = "") -> Front:
    """Links begin with `folder`."""
    if chapters:
        return Front(paper.page(findings, chapters, folder), paper.first_screen(findings, chapters))
    if race.is_race(findings):
        return Front(race.page(findings, folder), race.first_screen(findings))
    return Front(pages.report(findings, plan, folder), terminal.summary(findings),
                 len(findings.questions) == 1)
