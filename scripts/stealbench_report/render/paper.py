"""REPORT.md for a run that has chapters: their answers, the chapters, the advice, the method."""

import posixpath
import re
from pathlib import Path

from ..analysis.findings import Findings
from ..chapters import advice
from ..chapters.chapter import Chapter, Picture, Table, Text
from ..chapters.study import Study
from ..plots.style import save, settings
from . import conditions, markup, pages, terminal


def _anchor(title: str) -> str:
    """As GitHub and Python-Markdown make it of a heading."""
    return "#" + re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _block(block: Text | Picture | Table, folder: str) -> markup.Markup:
    if isinstance(block, Text):
        return markup.Markup(block.text) if block.is_markdown else markup.escape(block.text)
    if isinstance(block, Picture):
        return markup.Markup(f"![{block.title}]({folder}{block.path})")
    lines = (block.head, ["---"] * len(block.head), *block.rows)
    return markup.Markup("\n".join(f"| {' | '.join(line)} |" for line in lines))


def _other_smt_run(findings: Findings, folder: str) -> str:
    """Few virtual machines ever show siblings. A page that stands outside its run folder, as the
    project's own does, links to a run that is kept beside it for that question."""
    own, other = findings.run.folder.resolve(), "../smt/REPORT.md"
    found = folder and own.name != "smt" and (own / other).is_file()
    return posixpath.normpath(folder + other) if found else ""


def page(findings: Findings, chapters: list[Chapter], folder: str = "") -> str:
    """Links begin with `folder`."""
    rows, paths = advice.rows(Study(findings)), pages.paths(findings)
    linked = {*(row.question for row in rows), *(each for chapter in chapters
                                                 for each in chapter.questions)}
    return markup.fill(
        "paper.md", findings=findings, run=findings.run, conditions=conditions, chapters=chapters,
        advice=rows, paths=paths, others=[each for each in paths if each not in linked],
        folder=folder, anchor=_anchor, block=_block, other_smt_run=_other_smt_run(findings, folder))


def draw(chapters: list[Chapter], folder: Path, stamp: str) -> None:
    with settings():
        for picture in (picture for chapter in chapters for picture in chapter.pictures):
            save(picture.draw(picture.title), folder / picture.path, stamp)


def first_screen(findings: Findings, chapters: list[Chapter]) -> str:
    """For the terminal."""
    alerts = conditions.alerts(findings.run)
    more = " The report lists what else went wrong." * (len(alerts) > 1)
    return terminal.wrapped([conditions.machine(findings.run),
                             *(f"{each}.{more}" for each in alerts[:1]), "",
                             *(f"- {chapter.summary}" for chapter in chapters)])
