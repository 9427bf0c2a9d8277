"""The answers to the headline questions, which open the report and end the terminal's output."""

from dataclasses import dataclass

from ..analysis import headlines
from ..analysis.contest import State
from ..analysis.findings import Findings, Question
from ..analysis.headlines import Headline
from ..analysis.verdicts import Verdict
from . import advice, choices, phrases, tails, terms
from .choices import Choice


@dataclass(frozen=True)
class Topic:
    headline: Headline
    lines: list[Choice]
    terms: dict[str, str]
    # How many decisions only the question's own page has.
    more: int

    @property
    def title(self) -> str:
        return self.headline.question.experiment.title


def _advice(headline: Headline) -> list[Choice]:
    """Figures are left to the decisions if one has the same, or if no one figure is typical."""
    if not (piece := headline.advice):
        return []
    typical = advice.typical(piece.judgements)
    qualification = advice.qualification(piece.judgements, 1)
    told = any(typical and each.effects is typical.effects or qualification and each.picks
               for each in headline.decisions)
    reasons = ["" if told else advice.typical_figure(piece.judgements), qualification]
    return [Choice(f"“{piece.text}”", piece.verdict.value,
                   [phrases.sentence(text) for text in reasons if text])]


def _topic(headline: Headline) -> Topic:
    untestable = headline.advice and headline.advice.verdict is Verdict.UNTESTABLE
    lines = _advice(headline) + choices.briefly([
        each for each in headline.decisions if not (untestable and each.state is State.UNTESTABLE)])
    lines += map(choices.of_fallback, headline.question.fallbacks[:1])
    lines += tails.for_first_screen(headline.question)
    text = " ".join(" ".join([line.answer, *line.reasons]) for line in lines)
    return Topic(headline, lines, terms.used_in(text, headline.question.experiment),
                 len(headline.question.decisions) - len(headline.decisions))


def other_choices(findings: Findings) -> list[tuple[Question, str, Choice]]:
    """Of the questions that are no headlines: each decision that has a pick, with its topic."""
    shown = [headline.question for headline in headlines.choose(findings)]
    return [(question, f"{each.topic}: {each.case}", choices.with_cautions(each))
            for question in findings.questions if question not in shown
            for each in question.decisions if each.picks]


def topics(findings: Findings) -> list[Topic]:
    return [_topic(headline) for headline in headlines.choose(findings)]
