"""Analyses a whole run at once, because all of its tests share one error rate."""

from dataclasses import dataclass

from .effects import Effects
from .folder import Experiment, Run
from .stats import Estimate, step_down_level
from .verdicts import Verdict, checks, judge, overall


@dataclass(frozen=True)
class Answer:
    effects: Effects
    verdicts: list[Verdict]


@dataclass(frozen=True)
class Question:
    experiment: Experiment
    answers: list[Answer]

    @property
    def verdict(self) -> str:
        return overall({answer.effects.comparison.name: answer.verdicts for answer in self.answers})


@dataclass(frozen=True)
class Findings:
    run: Run
    questions: list[Question]
    level: float
    tests: int


def _tests(effects: Effects) -> list[tuple[Estimate, float]]:
    """Each rival against the baseline, and each check that asks something else."""
    comparison = effects.comparison
    found: dict[tuple[str, tuple[int, ...], frozenset[str], float], Estimate] = {
        (comparison.metric, (cell,), frozenset((arm, comparison.baseline)), 0.0): advantage
        for cell in effects.cells for arm, advantage in effects.against_baseline(cell).items()}
    for line in comparison.expect:
        for check in checks(effects, line):
            found[line.metric, check.cells, frozenset(check.arms), check.target] = check.estimate
    return [(estimate, key[-1]) for key, estimate in found.items() if estimate.enough]


def _answer(effects: Effects, level: float) -> Answer:
    return Answer(effects, [
        Verdict(line, [judge(effects, line, check, level) for check in checks(effects, line)])
        for line in effects.comparison.expect])


def analyse(run: Run) -> Findings:
    measured = [[Effects(c) for c in experiment.comparisons] for experiment in run.experiments]
    tests = [test for group in measured for effects in group for test in _tests(effects)]
    level = step_down_level(tests)
    questions = [Question(experiment, [_answer(effects, level) for effects in group])
                 for experiment, group in zip(run.experiments, measured)]
    return Findings(run, questions, level, len(tests))
