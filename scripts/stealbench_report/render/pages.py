"""The one-page report, the page of each question, and the HTML file that holds them all."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .. import plots
from ..analysis import verdicts
from ..analysis.findings import Findings, Question
from ..spelling import file_stem
from . import (advice, choices, conditions, first_screen, hardware, markup, measurements, notes,
               peers, phrases, simulation, tails, terms)

MAX_WORDS = 2500
QUESTIONS_FOLDER = "questions"


@dataclass(frozen=True)
class Detail:
    """How much the first page tells. It takes the first of DETAILS that fits."""

    figures: bool = True
    qualifications: bool = True
    rows: int = 10 ** 6
    reasons: int = 10 ** 6


DETAILS = (Detail(), Detail(figures=False), Detail(False, False),
           *(Detail(False, False, rows, reasons) for rows, reasons in (
               (10 ** 6, 3), (60, 3), (30, 2), (10, 1), (3, 0))))


@dataclass(frozen=True)
class Links:
    """From the page being written: to the report's folder, its first page and each question."""

    folder: str
    home: str
    questions: dict[Question, str]


def count_words(text: str) -> int:
    """As `wc -w` does, and also those that only a table's bar or a line break separates."""
    return len(re.sub(r"(?<=\S)(\||<br>)(?=\S)", " ", text).split())


def relative(folder: Path, home: Path) -> str:
    """What a link in `home` puts before the name of a file in `folder`."""
    path = os.path.relpath(folder.resolve(), home.resolve())
    return "" if path == "." else f"{quote(os.fsencode(path))}/"


class Pages:
    def __init__(self, findings: Findings, plan: plots.Plan) -> None:
        self.findings = findings
        self.stems: dict[Question, str] = {}
        for question in findings.questions:
            self.stems[question] = file_stem(question.experiment.name, "", self.stems.values())
        # The templates take their sentences from these modules.
        self._shared: dict[str, Any] = {
            "findings": findings, "run": findings.run, "plan": plan,
            "topics": first_screen.topics(findings), "advice": advice, "choices": choices,
            "other_choices": first_screen.other_choices(findings),
            "conditions": conditions, "measurements": measurements, "notes": notes, "peers": peers,
            "phrases": phrases, "plots": plots, "simulation": simulation, "verdicts": verdicts,
            "hardware": hardware, "tails": tails}

    def _files(self, folder: str) -> Links:
        return Links(folder, f"{folder}REPORT.md", {
            question: f"{folder}{QUESTIONS_FOLDER}/{stem}.md"
            for question, stem in self.stems.items()})

    def _question(self, question: Question, links: Links, appended: bool = False) -> str:
        return markup.fill("question.md", question=question, links=links, appended=appended,
                           terms=terms.of(question.experiment), **self._shared)

    def _first(self, links: Links) -> str:
        for detail in DETAILS:
            text = markup.fill("report.md", links=links, detail=detail, **self._shared)
            if count_words(text) <= MAX_WORDS:
                break
        return text

    def report(self, folder: str = "") -> str:
        """REPORT.md. The page of an only question follows in it, if there is room."""
        links = self._files(folder)
        text = self._first(links)
        if len(self.stems) == 1:
            whole = f"{text}\n{self._question(self.findings.questions[0], links, appended=True)}"
            return whole if count_words(whole) <= MAX_WORDS else text
        return text

    def question_files(self) -> dict[str, str]:
        return {f"{QUESTIONS_FOLDER}/{stem}.md": self._question(question, self._files("../"))
                for question, stem in self.stems.items()}

    def html(self, folder: Path) -> str:
        """The plots must have been drawn into `folder`."""
        links = Links("", "#summary", {each: f"#q-{stem}" for each, stem in self.stems.items()})
        return markup.html_page([("summary", "Summary", self._first(links)), *(
            (links.questions[each][1:], each.experiment.title, self._question(each, links))
            for each in self.stems)], folder)
