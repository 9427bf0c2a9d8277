"""The standing against peers, in words."""

from collections import Counter
from dataclasses import dataclass

from ..analysis.findings import Findings, Question
from ..analysis.standings import Match, Standing
from . import phrases
from .phrases import joined

ORDER = (Standing.AHEAD, Standing.BEHIND, Standing.TIED, Standing.INCONCLUSIVE)


@dataclass(frozen=True)
class Row:
    question: Question
    tuned: bool
    tally: str
    win: str
    loss: str


def tally(matches: list[Match]) -> str:
    counts = Counter(match.standing for match in matches)
    shown = sum(match.only_shown for match in matches)
    aside = {Standing.BEHIND: f" ({shown} in a side metric)" * bool(shown)}
    return ", ".join(f"{each.value} in {counts[each]}{aside.get(each, '')}" for each in ORDER
                     if counts[each] or each in ORDER[:2])


def describe(match: Match) -> str:
    effects, contrast = match.effects, match.contrast
    place = joined(effects.comparison.name, effects.comparison.cell_name(contrast.cell))
    figure = (phrases.difference(effects, contrast) if contrast.estimate.blocks
              else f"no figure against {contrast.arms[1]}")
    return f"{contrast.arms[0]}: {figure} ({place})"


def _largest(matches: list[Match], standing: Standing) -> str:
    """One that has a ratio, if there is any."""
    own = [match for match in matches if match.standing is standing]
    return describe(max(own, key=lambda match: (
        not match.contrast.has_zero, abs(match.advantage)))) if own else ""


def _by_tuning(matches: list[Match]) -> dict[bool, list[Match]]:
    return {tuned: group for tuned in (False, True)
            if (group := [match for match in matches if match.tuned == tuned])}


def rows(findings: Findings) -> list[Row]:
    return [Row(question, tuned, tally(group), _largest(group, Standing.AHEAD),
                _largest(group, Standing.BEHIND))
            for question in findings.questions
            for tuned, group in _by_tuning(question.matches).items()]


def standing(findings: Findings) -> str:
    return " ".join(
        f"Against {'tuned peers' if tuned else 'peers at their default settings'}: {tally(group)}."
        for tuned, group in _by_tuning(findings.matches).items())


def outcome(match: Match) -> str:
    """The standing's word, and for an open match what it would take."""
    if match.standing is not Standing.INCONCLUSIVE:
        return str(match.standing.value)
    return f"inconclusive: {phrases.longer([(match.effects, match.contrast)])}"
