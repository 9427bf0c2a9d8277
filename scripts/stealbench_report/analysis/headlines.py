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


def _decisions(question: Question, limit: int) -> list[Decision]:
    """Those that choose an arm which no earlier one chose, and then those of largest lead."""
    seen: set[str] = set()
    ranks: list[tuple[bool, bool, float, int]] = []
    for decision in question.decisions:
        arms = {pick.arm for pick in decision.picks}
        lead = max((abs(pick.lead.estimate.mean) for pick in decision.picks if pick.lead),
                   default=0.0)
        ranks.append((not arms, arms <= seen, -lead * (arms <= seen), len(ranks)))
        seen |= arms
    return [question.decisions[index] for index in sorted(r[-1] for r in sorted(ranks)[:limit])]


def _pictured(advice: Advice | None, decisions: list[Decision]) -> tuple[Effects, int] | None:
    """A choice that changes with the setting is the most worth seeing."""
    places = [(each.effects, each.picks[0].cell)
              for each in sorted(decisions, key=lambda each: -len(each.picks)) if each.picks]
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
            found.append(Headline(question, advice, decisions, _pictured(advice, decisions)))
    return found
