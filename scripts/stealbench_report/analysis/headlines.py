"""Chooses what the first screen shows of each headline question."""

from dataclasses import dataclass

from .decisions import Decision
from .effects import Effects
from .findings import Advice, Findings, Question

MAX_QUESTIONS = 6
DECISIONS_EACH = 2
DECISIONS_OF_AN_ONLY_QUESTION = 6


@dataclass(frozen=True)
class Headline:
    question: Question
    advice: Advice | None
    decisions: list[Decision]
    # The comparison and the cell that its small plot shows.
    pictured: tuple[Effects, int] | None


def _interest(decision: Decision, seen: set[str]) -> tuple[int, float]:
    """How many arms it chooses that are not yet `seen`, and then its largest lead."""
    return len({pick.arm for pick in decision.picks} - seen), max(
        (abs(pick.lead.estimate.mean) for pick in decision.picks if pick.lead), default=-1.0)


def _decisions(question: Question, limit: int) -> list[Decision]:
    """The most interesting first."""
    found: list[Decision] = []
    left = list(question.decisions)
    while left and len(found) < limit:
        seen = {pick.arm for each in found for pick in each.picks}
        found.append(left.pop(max(range(len(left)), key=lambda n: _interest(left[n], seen))))
    return found


def _pictured(advice: Advice | None, decisions: list[Decision]) -> tuple[Effects, int] | None:
    places = [(each.effects, each.picks[0].cell) for each in decisions if each.picks]
    places += [(each.effects, each.contrast.cell) for each in (advice.judgements if advice else [])
               if each.contrast and each.contrast.estimate.blocks]
    places += [(each.effects, contest.cell) for each in decisions for contest in each.contests
               if len(contest.eligible) + len(contest.unmet) > 1]
    return places[0] if places else None


def choose(findings: Findings) -> list[Headline]:
    """The experiments that are marked as headlines, or else the first that decide something."""
    questions = findings.questions
    chosen = ([each for each in questions if each.experiment.headline]
              or [each for each in questions if each.decisions] or questions)
    found = []
    for question in chosen[:MAX_QUESTIONS]:
        advice = next((each for each in question.advice if each.lines), None)
        decisions = _decisions(
            question, DECISIONS_EACH if len(questions) > 1 else DECISIONS_OF_AN_ONLY_QUESTION)
        if advice or decisions:
            in_order = [each for each in question.decisions if any(each is d for d in decisions)]
            found.append(Headline(question, advice, in_order, _pictured(advice, decisions)))
    return found
