"""The chapters of the report. To add one, write a module like the others and list it here.

A module has TITLE, the EXPERIMENTS that it is about, and `write(chapter, study)`, which turns
their curves into named answers, figures and text.
"""

from ..analysis.findings import Findings
from . import lifo_fifo, locks, machine, smt, spin_park, starvation, tail_latency
from .chapter import Chapter
from .study import Study

MODULES = (machine, lifo_fifo, spin_park, smt, tail_latency, starvation, locks)


def write(findings: Findings) -> list[Chapter]:
    """Those whose experiments are in the run. No figure is drawn yet."""
    study, chapters = Study(findings), []
    for module in MODULES:
        if questions := [study.questions[name] for name in module.EXPERIMENTS
                         if name in study.questions]:
            chapters.append(Chapter(module.TITLE, questions))
            module.write(chapters[-1], study)
    return chapters
