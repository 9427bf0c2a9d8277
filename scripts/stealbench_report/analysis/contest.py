"""Which arms may be chosen in one cell, and which of those no other beats."""

import itertools
from dataclasses import dataclass
from enum import Enum

from .contrast import Contrast, Outcome
from .effects import Effects
from .verdicts import Judgement, Verdict, weakest


class State(Enum):
    CHOSEN = "chosen"
    NONE_QUALIFIES = "none qualifies"
    INCONCLUSIVE = "inconclusive"
    TIED = "no difference"
    UNTESTABLE = "untestable"


@dataclass(frozen=True)
class Contest:
    """An arm is `eligible` unless it `failed` in a trial or has a requirement `unmet`."""

    cell: int
    state: State
    eligible: list[str]
    unbeaten: list[str]
    failed: dict[str, str]
    unmet: dict[str, Judgement]


def contenders(effects: Effects) -> list[str]:
    """An arm that repeats an earlier one shares its fate, and does not compete."""
    return [arm for arm in effects.comparison.arms if arm not in effects.comparison.same_as]


def pairs(effects: Effects, cell: int, arms: list[str]) -> list[Contrast]:
    return [effects.ratio(cell, *pair) for pair in itertools.combinations(arms, 2)]


def _unmet(requirements: list[Judgement], cell: int, arms: list[str]) -> dict[str, Judgement]:
    found = {}
    for arm in arms:
        if own := [each for each in requirements if each.verdict is not Verdict.HOLDS
                   and each.contrast and (each.contrast.cell, *each.contrast.arms) == (cell, arm)]:
            found[arm] = weakest(own)
    return found


def _without_candidates(unmet: dict[str, Judgement], failed: dict[str, str]) -> State:
    verdicts = {each.verdict for each in unmet.values()}
    if Verdict.INCONCLUSIVE in verdicts:
        return State.INCONCLUSIVE
    return State.UNTESTABLE if verdicts == {Verdict.UNTESTABLE} and not failed else (
        State.NONE_QUALIFIES)


def hold(effects: Effects, cell: int, requirements: list[Judgement]) -> Contest:
    comparison = effects.comparison
    rows = comparison.failures
    rows = rows[(rows["cell"] == cell) & (rows["status"] != "skipped")]
    failed = dict(zip(rows["arm"], rows["status"]))
    arms = [arm for arm in contenders(effects)
            if arm not in failed and effects.value(cell, arm).blocks]
    unmet = _unmet(requirements, cell, arms)
    eligible = [arm for arm in arms if arm not in unmet]
    unbeaten = [arm for arm in eligible if not any(
        effects.ratio(cell, arm, other).sign(comparison.better) < 0 for other in eligible)]
    still_open = [pair for pair in pairs(effects, cell, unbeaten or eligible)
                  if pair.outcome is Outcome.OPEN]
    measured = all(effects.value(cell, arm).blocks > 2 for arm in unbeaten)
    if not eligible and (unmet or failed):
        state = _without_candidates(unmet, failed)
    elif unbeaten and (unbeaten != eligible or measured and (
            unmet or failed or comparison.require and len(eligible) == 1)):
        state = State.CHOSEN
    else:
        if len(eligible) < 2:
            still_open = pairs(effects, cell, contenders(effects))
        obstacles = [effects.obstacle(pair) for pair in still_open]
        state = (State.TIED if unbeaten and not still_open else
                 State.UNTESTABLE if obstacles and all(each and each.hopeless for each in obstacles)
                 else State.INCONCLUSIVE)
    return Contest(cell, state, eligible, unbeaten, failed, unmet)
