"""Our arms against the peers: a *match* for each cell and metric, against the best peer there."""

from dataclasses import dataclass

from .effects import Effects
from .findings import Findings, Question
from .stats import ALPHA, Estimate


@dataclass(frozen=True)
class Match:
    """`sign` is +1 if we beat every peer, -1 if one beats us. `leaning` is that at plain 95%."""

    question: Question
    effects: Effects
    cell: int
    metric: str
    arms: tuple[str, str]
    advantage: Estimate
    sign: int
    leaning: int

    @property
    def place(self) -> str:
        comparison = self.effects.comparison
        return f"{comparison.name} {comparison.cell_name(self.cell)}".strip()

    @property
    def metric_name(self) -> str:
        return self.effects.comparison.metrics[self.metric].label

    @property
    def has_ratio(self) -> bool:
        return not self.effects.has_zero(self.cell, self.arms, self.metric)


def _pairings(effects: Effects) -> dict[tuple[str, str], list[str]]:
    """By metric and arm of ours. A peer meets the arm that is first expected to face it."""
    comparison = effects.comparison
    faces: dict[tuple[str, str], str] = {}
    for line in comparison.expect:
        for peer in comparison.opponents(line):
            if line.arm in comparison.ours and peer in comparison.peers:
                faces.setdefault((line.metric, peer), line.arm)
    for peer in comparison.peers:
        faces.setdefault((comparison.metric, peer), comparison.ours[0])
    found: dict[tuple[str, str], list[str]] = {}
    for (metric, peer), arm in faces.items():
        found.setdefault((metric, arm), []).append(peer)
    return found


def _matches(question: Question, effects: Effects, level: float) -> list[Match]:
    found = []
    for (metric, arm), peers in _pairings(effects).items():
        for cell in effects.cells:
            each = [Match(question, effects, cell, metric, (arm, peer), advantage,
                          advantage.sign(level), advantage.sign(ALPHA)) for peer in peers
                    if (advantage := effects.advantage(cell, arm, peer, metric)).enough]
            if each:
                found.append(min(each, key=lambda m: (m.sign, m.leaning, m.advantage.mean)))
    return found


def matches(findings: Findings) -> list[Match]:
    return [match for question in findings.questions for answer in question.answers
            for match in _matches(question, answer.effects, findings.level)]


def by_question(every: list[Match]) -> list[list[Match]]:
    groups: dict[str, list[Match]] = {}
    for match in every:
        groups.setdefault(match.question.experiment.name, []).append(match)
    return list(groups.values())


def tally(group: list[Match]) -> str:
    ahead, behind = (sum(match.sign == sign for match in group) for sign in (1, -1))
    leans = [f"{count} {word}" for sign, word in ((1, "ahead"), (-1, "behind"))
             if (count := sum(match.sign == 0 and match.leaning == sign for match in group))]
    unclear = len(group) - ahead - behind
    return (f"ahead in {ahead}, behind in {behind}" + f", unclear in {unclear}" * (unclear > 0)
            + f" (leaning: {', '.join(leans)})" * bool(leans))


def extreme(group: list[Match], sign: int) -> Match | None:
    """The largest win or loss; failing that, the largest that leans so."""
    ranked = sorted((match for match in group if match.leaning == sign),
                    key=lambda match: (match.sign == sign, sign * match.advantage.mean))
    return ranked[-1] if ranked else None
