"""The plain pages: one for each experiment, and REPORT.md for a run that has no chapters."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .. import plots
from ..analysis import verdicts
from ..analysis.findings import Findings, Question
from ..spelling import file_stem
from . import conditions, markup, measurements, notes, sentences


def relative(folder: Path, home: Path) -> str:
    """What a link in `home` puts before the name of a file in `folder`."""
    path = os.path.relpath(folder.resolve(), home.resolve())
    return "" if path == "." else f"{quote(os.fsencode(path))}/"


def paths(findings: Findings) -> dict[Question, str]:
    """Where each experiment's page is, from the report's folder."""
    stems: dict[Question, str] = {}
    for question in findings.questions:
        stems[question] = file_stem(question.experiment.name, "", stems.values())
    return {question: f"questions/{stem}.md" for question, stem in stems.items()}


def _shared(findings: Findings, plan: plots.Plan) -> dict[str, Any]:
    run = findings.run
    return {"run": run, "plan": plan, "alerts": conditions.alerts(run), "conditions": conditions,
            "measurements": measurements, "notes": notes, "sentences": sentences,
            "verdicts": verdicts}


def questions(findings: Findings, plan: plots.Plan) -> dict[str, str]:
    """Each experiment's page, by its path."""
    shared = _shared(findings, plan)
    return {path: markup.fill("question.md", question=question, folder="../", alone=False, **shared)
            for question, path in paths(findings).items()}


def report(findings: Findings, plan: plots.Plan, folder: str = "") -> str:
    """The page of an only experiment, or else the answers of each. Links begin with `folder`."""
    return markup.fill("report.md", findings=findings, paths=paths(findings), folder=folder,
                       **_shared(findings, plan))
