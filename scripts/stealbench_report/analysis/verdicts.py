"""Verdicts on `expect` and `require` lines, and on the advice that several lines test."""

import math
from dataclasses import dataclass
from enum import Enum

from ..load.model import Expectation
from .contrast import Contrast, Outcome, direction
from .effects import Effects
from .estimator import LEAST_ERROR


class Verdict(Enum):
    """Of several things that must all hold, the one that is listed first here decides."""

    FAILS = "fails"
    INCONCLUSIVE = "inconclusive"
    NO_DIFFERENCE = "no difference"
    DEPENDS = "depends"
    HOLDS = "holds"
    UNTESTABLE = "untestable"


@dataclass(frozen=True)
class Judgement:
    """One line, in one setting, for one arm or pair. There is no contrast if no setting fits."""

    effects: Effects
    line: Expectation
    contrast: Contrast | None
    verdict: Verdict
    reason: str = ""

    @property
    def cells(self) -> tuple[int, ...]:
        return self.contrast.cells if self.contrast else ()

    @property
    def slow_runs(self) -> bool:
        """Whether the verdict is that of typical runs only."""
        return bool(self.contrast and self.contrast.overturned)

    @property
    def support(self) -> float:
        """How far the estimate lies on the side where the line holds."""
        return self.contrast.advantage(wanted_side(self.line)) if self.contrast else 0.0


def wanted_side(line: Expectation) -> str | None:
    return {"at_least": "higher", "at_most": "lower"}.get(line.kind, line.better)


def contrasts(effects: Effects, line: Expectation) -> list[Contrast]:
    comparison = effects.comparison
    if not wanted_side(line):
        return []
    cells = [cell for cell in effects.cells
             if all({**comparison.fixed, **comparison.cells[cell]}.get(key) == value
                    for key, value in line.where.items())]
    if line.is_bound:
        return [effects.bound(cell, arm, line.metric, line.value or 0.0)
                for cell in cells for arm in comparison.subjects(line)]
    if line.kind == "gains":
        return [effects.gain((cell, comparison.cells.index(twin)), line.arm, line.metric)
                for cell in cells if comparison.cells[cell].get(line.key) == line.more
                and (twin := {**comparison.cells[cell], line.key: line.less}) in comparison.cells]
    threshold = math.log(line.value or 1) * direction(line.better)
    return [effects.ratio(cell, line.arm, other, line.metric).against(
        threshold if line.kind == "beats" else -threshold)
        for cell in cells for other in comparison.opponents(line)]


def _on_a_tie(line: Expectation, contrast: Contrast) -> Verdict:
    """Tied arms match. A stated factor or bound is not relaxed by the margin."""
    if contrast.twins or not line.is_bound and contrast.threshold == 0:
        return Verdict.HOLDS if line.kind == "matches" else Verdict.NO_DIFFERENCE
    side = wanted_side(line)
    if contrast.advantage(side) > -LEAST_ERROR:
        return Verdict.HOLDS
    misses = all((end - contrast.threshold) * direction(side) < 0
                 for end in contrast.interval())
    return Verdict.FAILS if misses else Verdict.NO_DIFFERENCE


def _judge(effects: Effects, line: Expectation, contrast: Contrast) -> Judgement:
    if obstacle := effects.obstacle(contrast):
        verdict = Verdict.UNTESTABLE if obstacle.hopeless else Verdict.INCONCLUSIVE
        return Judgement(effects, line, contrast, verdict, obstacle.reason)
    if contrast.outcome is Outcome.TIED:
        return Judgement(effects, line, contrast, _on_a_tie(line, contrast),
                         "the two are the same configuration" * contrast.twins)
    verdicts = {1: Verdict.HOLDS, -1: Verdict.FAILS, 0: Verdict.INCONCLUSIVE}
    return Judgement(effects, line, contrast, verdicts[contrast.sign(wanted_side(line))])


def judge(effects: Effects, line: Expectation) -> list[Judgement]:
    reason = ("no setting of this run fits it" if wanted_side(line) else
              f"neither more nor less {effects.comparison.metrics[line.metric].label} is better")
    return [_judge(effects, line, contrast) for contrast in contrasts(effects, line)] or [
        Judgement(effects, line, None, Verdict.UNTESTABLE, reason)]


def weakest(judgements: list[Judgement]) -> Judgement:
    return min(judgements, key=lambda each: (list(Verdict).index(each.verdict), each.support))


def deciding(judgements: list[Judgement]) -> list[Judgement]:
    """For each line and setting, the weakest. A line that fails speaks for its arm there."""
    groups: dict[tuple[Effects, tuple[int, ...], str], list[Judgement]] = {}
    for each in judgements:
        groups.setdefault((each.effects, each.cells, each.line.text), []).append(each)
    found = [weakest(group) for group in groups.values()]
    failed = {(each.effects, each.cells, each.line.arm) for each in found
              if each.verdict is Verdict.FAILS}
    return [each for each in found if each.verdict is Verdict.FAILS
            or (each.effects, each.cells, each.line.arm) not in failed]


def overall(judgements: list[Judgement]) -> Verdict:
    """Over the settings that could be tested. An open one leaves all but `depends` open."""
    found = {each.verdict for each in deciding(judgements)}
    if Verdict.HOLDS in found and found & {Verdict.FAILS, Verdict.NO_DIFFERENCE}:
        return Verdict.DEPENDS
    if Verdict.INCONCLUSIVE in found:
        return Verdict.INCONCLUSIVE
    return next((verdict for verdict in Verdict if verdict in found), Verdict.UNTESTABLE)
