"""What changed from one run to another (docs/report.md).

Runs share no blocks, and one run of each cannot tell how much runs differ by themselves. So a
change counts only if its interval, which holds the noise inside the runs, is beyond a threshold.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from .. import spelling
from ..load import setups
from . import stats
from .effects import Effects
from ..load.model import Run
from .stats import Estimate


@dataclass(frozen=True)
class Change:
    """`loss` is a log ratio between the runs, turned so that positive is worse."""

    name: str
    before: str
    after: str
    loss: Estimate
    ratio: Estimate | None

    def null(self, threshold: float) -> float:
        """The loss within the threshold that lies nearest to the measured one."""
        return max(-threshold, min(threshold, self.loss.mean))

    def sign(self, threshold: float, level: float) -> int:
        if self.loss.p_value(self.null(threshold)) > level:
            return 0
        return 1 if self.loss.mean > 0 else -1


@dataclass
class Changes:
    measured: list[Change] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    # Names by reason. What is `lost` could be judged in the first run, but not in the second.
    left_out: dict[str, list[str]] = field(default_factory=dict)
    lost: int = 0

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def level(self, threshold: float) -> float:
        return stats.step_down_level((each.loss, each.null(threshold)) for each in self.measured)

    def beyond(self, threshold: float, level: float, sign: int) -> list[Change]:
        return sorted((each for each in self.measured if each.sign(threshold, level) == sign),
                      key=lambda each: -abs(each.loss.mean))


Place = tuple[str, tuple[int, int], str]


def _own_values(pair: list[Effects], places: list[Place]) -> list[list[Estimate]]:
    """For each run, the logarithm of each place's value. A zero shifts both runs alike."""
    found: list[list[Estimate]] = [[], []]
    for _, cells, arm in places:
        values = [effects.sample().trials(cell, effects.comparison.arms.index(arm))
                  for effects, cell in zip(pair, cells)]
        logs = np.split(stats.logarithms(np.concatenate([each.ravel() for each in values])),
                        [values[0].size])
        for estimates, flat, each in zip(found, logs, values):
            own = stats.trimmed_mean_of(stats.mean_present(flat.reshape(each.shape)))
            rounding = stats.rounding_error(each.ravel(), flat)
            estimates.append(replace(own, error=max(own.error, rounding)))
    return [stats.moderated(estimates) for estimates in found]


def _ratios(pair: list[Effects], places: list[Place]) -> list[list[Estimate]]:
    return [[effects.ratio(cells[side], arm, effects.comparison.baseline)
             for _, cells, arm in places] for side, effects in enumerate(pair)]


def _failures(effects: Effects, cell: int, arm: str) -> set[str]:
    rows = effects.comparison.failures()
    return set(rows.loc[(rows["cell"] == cell) & (rows["arm"] == arm), "status"]) - {"skipped"}


def _common_places(title: str, pair: list[Effects], changes: Changes) -> list[Place]:
    comparisons = [effects.comparison for effects in pair]
    found = []
    for setting, cells in setups.places(comparisons).items():
        for arm in dict.fromkeys(comparisons[0].arms + comparisons[1].arms):
            name = " ".join(filter(None, (title, setting, arm)))
            first, second = (cell if arm in comparison.arms else None
                             for cell, comparison in zip(cells, comparisons))
            if first is not None and second is not None:
                found.append((name, (first, second), arm))
                if new := _failures(pair[1], second, arm) - _failures(pair[0], first, arm):
                    changes.broken.append(f"{name}: {', '.join(sorted(new))}")
            elif first is not None or second is not None:
                changes.leave_out(name, f"only in the plan of {'B' if first is None else 'A'}")
    return found


def _add(title: str, pair: list[Effects], relative: bool, changes: Changes) -> None:
    plan = pair[0].comparison
    places = [place for place in _common_places(title, pair, changes)
              if not (relative and place[2] == plan.baseline)]
    estimates = (_ratios if relative else _own_values)(pair, places)
    for (name, cells, arm), before, after in zip(places, *estimates):
        arms = (arm, plan.baseline) if relative else (arm,)
        zero = any(effects.has_zero(cell, arms) for effects, cell in zip(pair, cells))
        if not (before.enough and after.enough):
            changes.lost += before.enough
            short = " and ".join(side for side, e in zip("AB", (before, after)) if not e.enough)
            changes.leave_out(name, f"not enough data in {short}")
        elif zero and relative:
            changes.leave_out(name, "a value is 0, so there is no ratio")
        else:
            shown = [f"{spelling.factor(estimate.mean)}×" if relative
                     else effects.quantity(effects.value(cell, arm)[0], plan.metric)
                     for estimate, effects, cell in zip((before, after), pair, cells)]
            ratio = after.minus(before)
            changes.measured.append(Change(
                f"{name} ({plan.metrics[plan.metric].label})", shown[0], shown[1],
                ratio.negated() if plan.better == "higher" else ratio, None if zero else ratio))


def between(before: Run, after: Run, relative: bool) -> Changes:
    """Of each arm's own value, or if `relative`, of its ratio to the baseline."""
    changes = Changes()
    first, second = before.comparisons(), after.comparisons()
    for key in {**first, **second}:
        title = "/".join(key)
        if key not in first or key not in second:
            changes.leave_out(f"all of {title}",
                              f"only in the plan of {'A' if key in first else 'B'}")
        elif difference := setups.plan_difference([first[key], second[key]]):
            changes.leave_out(f"all of {title}", difference)
        else:
            _add(title, [Effects(first[key]), Effects(second[key])], relative, changes)
    return changes


def spread(changes: Changes) -> tuple[float, ...]:
    """The quartiles of the losses, as factors."""
    losses = [each.loss.mean for each in changes.measured]
    return tuple(math.exp(quartile) for quartile in np.quantile(losses, [0.25, 0.5, 0.75]))
