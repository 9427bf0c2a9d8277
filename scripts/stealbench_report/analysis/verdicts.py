"""Verdicts on `expect` lines. A line makes one *check* for each cell and rival that it covers."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import Enum

from ..spelling import some
from .effects import Effects
from ..load.model import Expectation
from .stats import ALPHA, Estimate


class Outcome(Enum):
    HOLDS = "holds"
    FAILS = "does not hold"
    NO_DIFFERENCE = "no detectable difference"
    TOO_FEW = "not enough data"
    UNTESTABLE = "cannot be tested here"


@dataclass(frozen=True)
class Check:
    """The expectation holds if `estimate` is above `target` (below it, for `at most`)."""

    cells: tuple[int, ...]
    arms: tuple[str, ...]
    place: str
    estimate: Estimate
    target: float


@dataclass(frozen=True)
class Judgement:
    check: Check
    outcome: Outcome
    reason: str = ""
    leaning: str = ""


@dataclass(frozen=True)
class Verdict:
    expectation: Expectation
    judgements: list[Judgement]

    @property
    def outcomes(self) -> set[Outcome]:
        return {judgement.outcome for judgement in self.judgements} or {Outcome.UNTESTABLE}

    @property
    def headline(self) -> str:
        return headline([self])

    def brief(self) -> str:
        """Counts the outcomes, and names only the places that speak against it."""
        if len(self.outcomes) == 1 and not any(j.leaning for j in self.judgements):
            return self.sentence()
        groups: dict[str, list[str]] = {}
        for j in sorted(self.judgements, key=lambda j: list(Outcome).index(j.outcome)):
            groups.setdefault(j.leaning or j.outcome.value, []).append(j.check.place)
        if len(groups) == 1:
            return f"{next(iter(groups))}, unconfirmed"
        return "; ".join(
            f"{word} ({some(places)})" if word in (Outcome.FAILS.value, "leans against it")
            else f"{word} in {len(places)} of {len(self.judgements)}"
            for word, places in groups.items())

    def sentence(self) -> str:
        if not self.judgements:
            return f"{Outcome.UNTESTABLE.value}: no setting of this run fits it"
        total = len(self.judgements)
        noun = "settings" if len({j.check.arms for j in self.judgements}) == 1 else "cases"
        parts: list[str] = []
        for outcome in Outcome:
            group = [j for j in self.judgements if j.outcome is outcome]
            reasons = "; ".join(
                reason if count == len(group) else f"in {count}: {reason}"
                for reason, count in Counter(j.reason for j in group if j.reason).items())
            why = f" ({reasons})" if reasons else ""
            if len(group) == total:
                everywhere = f" in {'both' if total == 2 else f'all {total}'} {noun}"
                return outcome.value + everywhere * (total > 1 and outcome is Outcome.HOLDS) + why
            if outcome is Outcome.HOLDS and group:
                parts.append(f"holds in {len(group)} of {total} {noun}")
            elif group:
                word = "fails" if outcome is Outcome.FAILS and parts else outcome.value
                places = some([j.check.place for j in group])
                parts.append(f"{word} {'at ' * (not places.startswith('against '))}{places}{why}")
        return "; ".join(parts)


def headline(verdicts: list[Verdict]) -> str:
    """The strongest outcome, qualified unless every check agrees with "holds"."""
    outcomes = {outcome for verdict in verdicts for outcome in verdict.outcomes}
    strongest = next(outcome for outcome in Outcome if outcome in outcomes)
    if strongest is Outcome.HOLDS and len(outcomes) > 1:
        return "mixed" if Outcome.FAILS in outcomes else "holds in part"
    leanings = {j.leaning for verdict in verdicts for j in verdict.judgements if j.leaning}
    if strongest not in (Outcome.HOLDS, Outcome.FAILS) and len(leanings) == 1:
        return f"{strongest.value} ({leanings.pop()})"
    return strongest.value


def checks(effects: Effects, line: Expectation) -> list[Check]:
    comparison = effects.comparison
    cells = [cell for cell in effects.cells
             if all({**comparison.fixed, **comparison.cells[cell]}.get(key) == value
                    for key, value in line.where.items())]
    if line.kind == "gains":
        return _gain_checks(effects, line, cells)
    if line.kind in ("at_least", "at_most"):
        return [_bound_check(effects, line, cell) for cell in cells]
    others = comparison.opponents(line)
    target = math.log(line.value or 1) * (1 if line.kind == "beats" else -1)
    return [Check((cell,), (line.arm, other),
                  f"{comparison.cell_name(cell)}{f' against {other}' * (len(others) > 1)}".strip(),
                  effects.advantage(cell, line.arm, other, line.metric), target)
            for cell in cells for other in others]


def _bound_check(effects: Effects, line: Expectation, cell: int) -> Check:
    comparison = effects.comparison
    # A bound is a promise about every repetition, so the worst one is neither trimmed nor lifted.
    estimate, logarithmic = effects.sample(line.metric, lifted=False).own(
        cell, comparison.arms.index(line.arm), trimmed=False)
    target = line.value or 0.0
    if logarithmic:
        target = math.log(target) if target > 0 else -math.inf
    return Check((cell,), (line.arm,), comparison.cell_name(cell), estimate, target)


def _gain_checks(effects: Effects, line: Expectation, cells: list[int]) -> list[Check]:
    comparison = effects.comparison
    arms = (line.arm, comparison.baseline)
    found = []
    for more in cells:
        twin = {**comparison.cells[more], line.key: line.less}
        if comparison.cells[more].get(line.key) == line.more and twin in comparison.cells:
            less = comparison.cells.index(twin)
            first, second = (effects.advantage(c, *arms, line.metric) for c in (more, less))
            found.append(Check((more, less), arms, comparison.cell_name(more, without=line.key),
                               first.minus(second), 0.0))
    return found


def judge(effects: Effects, line: Expectation, check: Check, level: float) -> Judgement:
    """Says so where the interval that is shown would settle what the shared level does not."""
    settled = (Outcome.HOLDS, Outcome.FAILS)
    strict, alone = (_judge(effects, line, check, each) for each in (level, ALPHA))
    if alone.outcome in settled and strict.outcome not in settled:
        leaning = f"leans {'for' if alone.outcome is Outcome.HOLDS else 'against'} it"
        return Judgement(check, strict.outcome, f"{leaning}, too weakly among many tests", leaning)
    return strict


def _judge(effects: Effects, line: Expectation, check: Check, level: float) -> Judgement:
    estimate = check.estimate
    if not estimate.enough:
        hopeless, reason = effects.obstacle(check.cells, check.arms, line.metric, estimate.blocks)
        return Judgement(check, Outcome.UNTESTABLE if hopeless else Outcome.TOO_FEW, reason)
    sign = estimate.sign(level)
    if line.kind in ("beats", "gains") and check.target == 0:
        return Judgement(check, {1: Outcome.HOLDS, -1: Outcome.FAILS,
                                 0: Outcome.NO_DIFFERENCE}[sign])
    low, high = (end - check.target for end in estimate.interval(level))
    if line.kind == "at_most":
        low, high = -high, -low
    within_noise = len(check.arms) == 2 and abs(estimate.mean) <= estimate.floor
    if low >= 0 and not (line.kind == "beats" and within_noise):
        return Judgement(check, Outcome.HOLDS)
    if high < 0 and not (line.kind == "matches" and within_noise):
        return Judgement(check, Outcome.FAILS)
    if len(check.arms) == 2 and sign == 0:
        return Judgement(check, Outcome.NO_DIFFERENCE, "too noisy to settle the target")
    return Judgement(check, Outcome.TOO_FEW, "the interval spans the target")
