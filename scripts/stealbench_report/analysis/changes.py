"""What changed from one run to another (docs/experiments.md).

Runs share no blocks, and one run of each cannot tell how much runs differ by themselves. So a
change counts only if its interval, which holds the noise inside the runs, is beyond a threshold.
"""

import math
from dataclasses import dataclass, field, replace
from enum import Enum

from ..load import setups
from ..load.folder import LEVEL
from ..load.metrics import Metric
from ..load.model import Comparison
from . import estimator, verdicts
from .contest import State
from .contrast import Contrast, direction
from .effects import Effects, Value, quotient
from .findings import Answer, Findings
from .verdicts import Verdict

UNMET = (Verdict.FAILS, Verdict.NO_DIFFERENCE)


class Movement(Enum):
    WORSE = "worse"
    BETTER = "better"
    NOISY = "too noisy to call"
    SMALL = "within the threshold"


@dataclass(frozen=True)
class Place:
    experiment: str
    comparison: str
    setting: str = ""
    arm: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (f"{self.experiment}/{self.comparison}", self.setting,
                                      self.arm)))


@dataclass(frozen=True)
class Change:
    """The contrast is B over A, and its margin is the least change that counts."""

    place: Place
    metric: Metric
    before: Value
    after: Value
    contrast: Contrast

    @property
    def loss(self) -> float:
        return -self.contrast.estimate.mean * direction(self.metric.better)

    @property
    def movement(self) -> Movement:
        contrast = self.contrast
        if abs(contrast.estimate.mean) <= contrast.margin:
            return Movement.SMALL
        nearest = math.copysign(contrast.margin, contrast.estimate.mean)
        return {1: Movement.BETTER, -1: Movement.WORSE, 0: Movement.NOISY}[
            replace(contrast, threshold=nearest, margin=0.0).sign(self.metric.better)]


@dataclass
class Changes:
    threshold: float
    relative: bool
    measured: list[Change] = field(default_factory=list)
    # Trials that fail and lines that are broken in B, and were not in A.
    broken: list[tuple[Place, str]] = field(default_factory=list)
    # Arms that ran with other keys under the same label.
    redefined: list[tuple[Place, str]] = field(default_factory=list)
    left_out: list[tuple[Place, str]] = field(default_factory=list)
    # Of those left out, the ones that A could judge.
    lost: list[Place] = field(default_factory=list)

    def leave_out(self, place: Place, reason: str, lost: bool) -> None:
        self.left_out.append((place, reason))
        self.lost += [place] * lost

    def moved(self, movement: Movement) -> list[Change]:
        return sorted((each for each in self.measured if each.movement is movement),
                      key=lambda each: -abs(each.loss))


def _watched(pair: list[Comparison]) -> list[Metric]:
    """The main metric, and each that a line of either run names."""
    found = {pair[0].metric: pair[0].metrics[pair[0].metric]}
    for comparison in pair:
        for line in comparison.expect + comparison.require:
            metric = comparison.metrics[line.metric]
            found.setdefault(line.metric, replace(
                metric, better=metric.better or verdicts.wanted_side(line)))
    return [metric for metric in found.values() if metric.better]


def _has_data(effects: Effects, cells: list[int], arms: list[str]) -> bool:
    return any(effects.value(cell, arm).blocks >= estimator.MIN_BLOCKS
               for cell in cells for arm in arms)


def _measure(changes: Changes, place: Place, metric: Metric,
             sides: list[tuple[Effects, int]]) -> None:
    arm = place.arm
    if changes.relative:
        ratios = [each.ratio(cell, arm, each.comparison.baseline, metric.name)
                  for each, cell in sides]
        values = [Value(ratio.figures()[0], math.nan, math.nan, ratio.estimate.blocks, False,
                        ratio.is_bound, ratio.average) for ratio in ratios]
        before, after = (replace(ratio, slowdowns=(max(ratio.slowdowns),)) for ratio in ratios)
        contrast = replace(after.over(before), arms=("B", "A"), twins=False, level=LEVEL,
                           margin=changes.threshold, slowdowns=after.slowdowns + before.slowdowns)
    else:
        values = [each.value(cell, arm, metric.name) for each, cell in sides]
        in_a, in_b = (each.sample(cell, arm, metric.name) for each, cell in sides)
        contrast = quotient(in_b, in_a, paired=False, cells=(), arms=("B", "A"), level=LEVEL,
                            margin=changes.threshold)
    enough = [value.blocks >= estimator.MIN_BLOCKS for value in values]
    if not contrast.estimate.enough:
        short = " and ".join(side for side, has in zip("AB", enough) if not has) or "A or B"
        changes.leave_out(place, f"not enough data in {short} for {metric.label}", enough[0])
    elif contrast.has_zero and changes.relative:
        changes.leave_out(place, f"{metric.label} has a 0, and so no ratio", False)
    else:
        changes.measured.append(Change(place, metric, values[0], values[1], contrast))


def _compare_arm(changes: Changes, place: Place, sides: list[tuple[Effects, int]]) -> None:
    failures = [set(each.rows_of((cell,), (place.arm,))["status"]) - {"ok", "skipped"}
                for each, cell in sides]
    if new := failures[1] - failures[0]:
        changes.broken.append((place, ", ".join(sorted(new))))
    before, after = (each.comparison.keys_of(place.arm, cell) for each, cell in sides)
    if keys := [f"{key} {value} -> {after[key]}" for key, value in before.items()
                if after.get(key, value) != value]:
        changes.redefined.append((place, ", ".join(keys)))
    pair = [each.comparison for each, _ in sides]
    if not (changes.relative and place.arm == pair[0].baseline):
        for metric in _watched(pair):
            _measure(changes, place, metric, sides)


def _unmet_lines(answer: Answer, cell: int) -> set[str]:
    found = {f"'{each.line.text}' is not met" for line in answer.lines for each in line
             if each.verdict in UNMET and each.cells[0] == cell}
    if answer.decision and answer.effects.comparison.require:
        contest = answer.decision.contests[cell]
        found |= {f"{arm} breaks '{each.line.text}'" for arm, each in contest.unmet.items()
                  if each.verdict is Verdict.FAILS}
        found |= {"no arm qualifies"} if contest.state is State.NONE_QUALIFIES else set()
    return found


def _with_metrics(effects: Effects, other: Effects) -> Effects:
    """Either run may name a metric that the other merely recorded."""
    metrics = {**other.comparison.metrics, **effects.comparison.metrics}
    return Effects(replace(effects.comparison, metrics=metrics))


def _compare_answers(changes: Changes, whole: Place, before: Answer, after: Answer) -> None:
    pair = [_with_metrics(before.effects, after.effects),
            _with_metrics(after.effects, before.effects)]
    comparisons = [each.comparison for each in pair]
    for setting, cells in setups.places(comparisons).items():
        for arm in dict.fromkeys(comparisons[0].arms + comparisons[1].arms):
            place = replace(whole, setting=setting, arm=arm)
            sides = [(each, cell) for each, cell in zip(pair, cells)
                     if cell is not None and arm in each.comparison.arms]
            if len(sides) == 2:
                _compare_arm(changes, place, sides)
            elif sides:
                in_a = sides[0][0] is pair[0]
                changes.leave_out(place, f"only in the plan of {'A' if in_a else 'B'}",
                                  in_a and _has_data(pair[0], [sides[0][1]], [arm]))
        if cells[0] is not None and cells[1] is not None:
            changes.broken += [(replace(whole, setting=setting), what) for what in sorted(
                _unmet_lines(after, cells[1]) - _unmet_lines(before, cells[0]))]


def between(before: Findings, after: Findings, threshold: float, relative: bool) -> Changes:
    """Of each arm's own value, or if `relative`, of its ratio to the baseline."""
    changes = Changes(threshold, relative)
    first, second = ({Place(question.experiment.name, answer.effects.comparison.name): answer
                      for question in findings.questions for answer in question.answers}
                     for findings in (before, after))
    for place, answer in first.items():
        effects = answer.effects
        reason = ("only in the plan of A" if place not in second else
                  setups.plan_difference([effects.comparison, second[place].effects.comparison]))
        if reason:
            changes.leave_out(place, reason,
                              _has_data(effects, list(effects.cells), effects.comparison.arms))
        else:
            _compare_answers(changes, place, answer, second[place])
    for place in second:
        if place not in first:
            changes.leave_out(place, "only in the plan of B", False)
    return changes
