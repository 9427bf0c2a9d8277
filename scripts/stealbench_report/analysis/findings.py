"""Analyses a whole run at once, because all of its tests share one error rate."""

from dataclasses import dataclass

from .effects import Effects
from ..load.model import Experiment, Run
from .stats import Estimate, step_down_level
from .verdicts import Verdict, checks, headline, judge


@dataclass(frozen=True)
class Answer:
    effects: Effects
    verdicts: list[Verdict]

    @property
    def headline(self) -> str:
        return headline(self.verdicts)

    def as_piece(self) -> "Piece":
        comparison = self.effects.comparison
        return Piece(comparison.claim or comparison.name, [self],
                     [(self, verdict) for verdict in self.verdicts])


@dataclass(frozen=True)
class Piece:
    """A piece of advice, the comparisons that bear on it, and the `expect` lines that test it."""

    text: str
    answers: list[Answer]
    lines: list[tuple[Answer, Verdict]]

    @property
    def headline(self) -> str:
        verdicts = [verdict for _, verdict in self.lines]
        return headline(verdicts) if verdicts else "no expectation stated"


@dataclass(frozen=True)
class Question:
    experiment: Experiment
    answers: list[Answer]
    pieces: list[Piece]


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


def _question(experiment: Experiment, answers: list[Answer]) -> Question:
    if not experiment.annotated:
        return Question(experiment, answers, [answer.as_piece() for answer in answers])
    pieces: dict[str, Piece] = {}
    for answer in answers:
        for verdict in answer.verdicts:
            if text := verdict.expectation.tests:
                piece = pieces.setdefault(text, Piece(text, [], []))
                piece.answers.append(answer)
                piece.lines.append((answer, verdict))
    return Question(experiment, answers, list(pieces.values()))


def analyse(run: Run) -> Findings:
    measured = [[Effects(c) for c in experiment.comparisons] for experiment in run.experiments]
    tests = [test for group in measured for effects in group for test in _tests(effects)]
    level = step_down_level(tests)
    questions = [_question(experiment, [_answer(effects, level) for effects in group])
                 for experiment, group in zip(run.experiments, measured)]
    return Findings(run, questions, level, len(tests))
