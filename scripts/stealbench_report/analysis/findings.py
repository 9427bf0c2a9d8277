"""All that a run shows: the verdicts, decisions and matches of each of its experiments."""

from dataclasses import dataclass

from ..load.model import Comparison, Experiment, Run
from . import contest, standings, verdicts
from .contest import State
from .contrast import Contrast
from .decisions import Decision, decide
from .effects import Effects
from .standings import Match
from .verdicts import Judgement, Verdict


@dataclass(frozen=True)
class Answer:
    """All that one comparison shows."""

    effects: Effects
    tests: list[Contrast]
    # A list for each `expect` line.
    lines: list[list[Judgement]]
    # There is one if arms can be ranked. findings.json lists it only if the comparison `decides`.
    decision: Decision | None
    decides: bool
    matches: list[Match]


@dataclass(frozen=True)
class Advice:
    """A piece of advice, and the judgements of each `expect` line that tests it. Without such
    lines, the advice is that one arm is best, and a `decision` tells whether one is."""

    text: str
    lines: list[list[Judgement]]
    decision: Decision | None = None

    @property
    def judgements(self) -> list[Judgement]:
        return [each for line in self.lines for each in line]

    @property
    def slow_runs(self) -> bool:
        """Whether an arm's rare slow runs overturn something that the verdict rests on."""
        if self.lines or not self.decision:
            return any(each.slow_runs for each in self.judgements)
        return self.decision.slow_runs

    @property
    def verdict(self) -> Verdict:
        if self.lines or not self.decision:
            return verdicts.overall(self.judgements)
        states = {each.state for each in self.decision.contests} - {State.UNTESTABLE}
        if len(self.decision.picks) > 1 or len(states - {State.INCONCLUSIVE}) > 1:
            return Verdict.DEPENDS
        if State.INCONCLUSIVE in states:
            return Verdict.INCONCLUSIVE
        return {State.CHOSEN: Verdict.HOLDS, State.TIED: Verdict.NO_DIFFERENCE,
                State.NONE_QUALIFIES: Verdict.FAILS}.get(self.decision.state, Verdict.UNTESTABLE)


@dataclass(frozen=True, eq=False)
class Question:
    experiment: Experiment
    answers: list[Answer]
    advice: list[Advice]

    @property
    def matches(self) -> list[Match]:
        return [match for answer in self.answers for match in answer.matches]


@dataclass(frozen=True)
class Findings:
    run: Run
    questions: list[Question]

    @property
    def answers(self) -> list[Answer]:
        return [answer for question in self.questions for answer in question.answers]

    @property
    def matches(self) -> list[Match]:
        return [match for question in self.questions for match in question.matches]

    @property
    def controls(self) -> list[Contrast]:
        """The A/A checks."""
        return [control for answer in self.answers for cell in answer.effects.cells
                if (control := answer.effects.control(cell)).testable]


def _decides(run: Run, experiment: Experiment, comparison: Comparison) -> bool:
    """Where nothing says what it decides or tests, every comparison stands for itself."""
    marked = experiment.annotated and any(each.decides for each in run.comparisons().values())
    return bool(comparison.require or comparison.decides or not marked)


def _tests(effects: Effects, decides: bool) -> list[Contrast]:
    comparison = effects.comparison
    found = [contrast for line in comparison.expect + comparison.require
             for contrast in verdicts.contrasts(effects, line)]
    found += [meeting.contrast for meeting in standings.meetings(effects)]
    if decides:
        found += [pair for cell in effects.cells
                  for pair in contest.pairs(effects, cell, contest.contenders(effects))]
    distinct: dict[object, Contrast] = {}
    for contrast in found:
        if contrast.testable:
            distinct.setdefault(contrast.identity, contrast)
    return list(distinct.values())


def _answer(run: Run, experiment: Experiment, comparison: Comparison) -> Answer:
    effects = Effects(comparison)
    decision = decide(effects) if comparison.better and (
        comparison.require or effects.rivals) else None
    decides = decision is not None and _decides(run, experiment, comparison)
    return Answer(effects, _tests(effects, decides),
                  [verdicts.judge(effects, line) for line in comparison.expect],
                  decision, decides, standings.matches(effects))


def _advice(experiment: Experiment, answers: list[Answer]) -> list[Advice]:
    if not experiment.annotated:
        return [Advice(comparison.claim or comparison.name, answer.lines, answer.decision)
                for comparison, answer in zip(experiment.comparisons, answers)]
    found: dict[str, Advice] = {}
    for line in (line for answer in answers for line in answer.lines):
        if text := line[0].line.tests:
            found.setdefault(text, Advice(text, [])).lines.append(line)
    return list(found.values())


def analyse(run: Run) -> Findings:
    questions = []
    for experiment in run.experiments:
        answers = [_answer(run, experiment, each) for each in experiment.comparisons]
        questions.append(Question(experiment, answers, _advice(experiment, answers)))
    return Findings(run, questions)
