"""Which arm to choose in a comparison and where, what it gives up, and where it fails."""

import math
from dataclasses import dataclass

from ..load.model import CPU_COST, THROUGHPUT, UNSERVED, Comparison
from .contest import Contest, State, contenders, hold
from .contrast import Contrast
from .effects import Effects
from .significance import Outcome
from .verdicts import Judgement

# An arm that is this much worse in the main metric is no alternative, whatever else it does well.
OUT_OF_THE_RACE = math.log(10)


@dataclass(frozen=True)
class Loss:
    """The first arm of the contrast is the worse."""

    effects: Effects
    contrast: Contrast

    @property
    def size(self) -> float:
        return abs(self.contrast.estimate.mean)


@dataclass(frozen=True)
class Pick:
    """An eligible arm that no other beats in `cells`. Nor are its `equals` and `rivals` beaten."""

    arm: str
    cells: list[int]
    equals: list[str]
    rivals: list[str]
    # The median of its leads. An only eligible arm has none.
    lead: Contrast | None
    costs: list[Loss]
    failures: list[Loss]
    # Another comparison in which the same two arms are level, so that the lead is not general.
    lapse: tuple[Effects, Contrast] | None

    @property
    def cell(self) -> int:
        return self.lead.cell if self.lead else self.cells[0]


@dataclass(frozen=True)
class Decision:
    effects: Effects
    topic: str
    case: str
    contests: list[Contest]
    picks: list[Pick]

    @property
    def state(self) -> State:
        return next(state for state in State if self.cells(state))

    def cells(self, state: State) -> list[int]:
        return [contest.cell for contest in self.contests if contest.state is state]

    @property
    def choose(self) -> list[str]:
        """Each arm that may be chosen somewhere. Where all are tied, any will do."""
        arms = [arm for pick in self.picks for arm in (pick.arm, *pick.equals, *pick.rivals)]
        if self.state is State.TIED:
            arms = [arm for contest in self.contests if contest.state is State.TIED
                    for arm in contest.unbeaten]
        twins = [twin for twin, arm in self.effects.comparison.same_as.items() if arm in arms]
        return list(dict.fromkeys(arms + twins))


def _lead(effects: Effects, contest: Contest, arm: str) -> Contrast | None:
    """Over the baseline, or else the best arm beaten. Among peers, over the best of all."""
    comparison = effects.comparison
    against = [contrast for other in contest.eligible if other != arm
               and (contrast := effects.ratio(contest.cell, arm, other)).estimate.enough]
    if not comparison.peers:
        beaten = [each for each in against if each.sign(comparison.better) > 0]
        against = [each for each in beaten if each.arms[1] == comparison.baseline] or beaten
    return min(against, key=lambda each: each.advantage(comparison.better)) if against else None


def worst_loss(effects: Effects, arm: str, metric: str,
               places: list[tuple[int, str]]) -> Loss | None:
    better = effects.comparison.metrics[metric].better
    losses = [Loss(effects, contrast) for cell, other in places
              if (contrast := effects.ratio(cell, arm, other, metric)).sign(better) < 0]
    losses = [loss for loss in losses if loss.size > effects.margin]
    return max(losses, key=lambda loss: loss.size) if losses else None


def _felt(comparison: Comparison) -> list[str]:
    """The metrics that a user would miss, unlike counts of steals or switches, each once."""
    named = [comparison.metric, THROUGHPUT, CPU_COST, *comparison.show,
             *(line.metric for line in comparison.expect + comparison.require)]
    found: dict[frozenset[str], str] = {}
    for metric in (comparison.metrics[name] for name in named):
        if metric.name in (comparison.metric, UNSERVED) or metric.unit or (
                metric.better == "higher" and not metric.formula):
            found.setdefault(frozenset(metric.columns), metric.name)
    return list(found.values())


def _costs(effects: Effects, arm: str, cells: list[int], lead: Contrast | None) -> list[Loss]:
    """In each metric, its worst loss where it is chosen. Speed comes first, then the largest."""
    comparison = effects.comparison
    everywhere = [(cell, other) for cell in cells for other in contenders(effects) if other != arm]
    alternatives = [(cell, other) for cell, other in everywhere if lead and other == lead.arms[1]
                    or effects.ratio(cell, arm, other).advantage(comparison.better)
                    < OUT_OF_THE_RACE]
    found = []
    for metric in _felt(comparison):
        places = everywhere if metric == THROUGHPUT else alternatives
        if metric == CPU_COST:
            places = [(cell, other) for cell, other in places
                      if not effects.starved(cell, (arm, other))]
        if loss := worst_loss(effects, arm, metric, places):
            found.append(loss)
    return sorted(found, key=lambda loss: (
        loss.contrast.metric not in (comparison.metric, THROUGHPUT), -loss.size))


def _failures(effects: Effects, arm: str, cells: list[int], siblings: list[Effects]) -> list[Loss]:
    """Its worst loss in the other cells, and in each other comparison."""
    found = []
    for each in siblings:
        comparison = each.comparison
        if arm in comparison.arms:
            places = [(cell, other) for cell in each.cells for other in contenders(each)
                      if each is not effects or cell not in cells]
            if loss := worst_loss(each, arm, comparison.metric, places):
                found.append(loss)
    return sorted(found, key=lambda loss: -loss.size)


def _lapse(effects: Effects, lead: Contrast,
           siblings: list[Effects]) -> tuple[Effects, Contrast] | None:
    """Where the whole interval is nearer to 1 than that of the lead, and shows no difference."""
    if lead.outcome not in (Outcome.ABOVE, Outcome.BELOW):
        return None
    least = min(abs(end) for end in lead.interval())
    for each in siblings:
        comparison = each.comparison
        if each is not effects and comparison.metric == lead.metric and (
                set(lead.arms) <= set(comparison.arms)):
            for contrast in (each.ratio(cell, lead.arms[0], lead.arms[1]) for cell in each.cells):
                if contrast.testable and not contrast.sign("higher") and (
                        max(abs(end) for end in contrast.interval()) < least):
                    return each, contrast
    return None


def _pick(effects: Effects, arm: str, contests: list[Contest], siblings: list[Effects]) -> Pick:
    comparison = effects.comparison
    cells = [contest.cell for contest in contests]
    beside = [other for other in contenders(effects)
              if other != arm and all(other in contest.unbeaten for contest in contests)]
    equals = [other for other in beside
              if all(effects.ratio(cell, arm, other).outcome is Outcome.TIED for cell in cells)]
    leads = sorted(filter(None, (_lead(effects, contest, arm) for contest in contests)),
                   key=lambda each: each.advantage(comparison.better))
    lead = leads[(len(leads) - 1) // 2] if leads else None
    return Pick(arm, cells, equals + [twin for twin, of in comparison.same_as.items() if of == arm],
                [other for other in beside if other not in equals], lead,
                _costs(effects, arm, cells, lead), _failures(effects, arm, cells, siblings),
                _lapse(effects, lead, siblings) if lead else None)


def _mildest(effects: Effects, best: Pick, contests: list[Contest],
             siblings: list[Effects]) -> Pick:
    """Of the arms that measured as well as the best one, that whose worst drawback is least."""
    close = [arm for arm in best.equals + best.rivals if arm in contenders(effects) and all(
        abs(effects.ratio(cell, arm, best.arm).estimate.mean) <= effects.margin
        for cell in best.cells)]
    return min([best, *(_pick(effects, arm, contests, siblings) for arm in close)],
               key=lambda pick: max([0.0, *(loss.size for loss in pick.costs + pick.failures)]))


def _picks(effects: Effects, contests: list[Contest], siblings: list[Effects]) -> list[Pick]:
    """As few arms as cover the cells that have a choice, the one that covers most first."""
    better = effects.comparison.better

    def merit(arm: str) -> tuple[int, int, float]:
        """Cells covered, arms beaten there, and then the mildest worst case anywhere."""
        own = [contest for contest in left if arm in contest.unbeaten]
        beaten = sum(effects.ratio(contest.cell, arm, other).sign(better) > 0
                     for contest in own for other in contest.eligible)
        return len(own), beaten, min((
            effects.ratio(contest.cell, arm, other).advantage(better)
            for contest in contests for other in contest.eligible if other != arm), default=0.0)

    left = [contest for contest in contests if contest.state is State.CHOSEN]
    found = []
    while left:
        best = max(contenders(effects), key=merit)
        own = [contest for contest in left if best in contest.unbeaten]
        found.append(_mildest(effects, _pick(effects, best, own, siblings), own, siblings))
        left = [contest for contest in left if best not in contest.unbeaten]
    return found


def decide(effects: Effects, title: str, requirements: list[Judgement],
           siblings: list[Effects]) -> Decision:
    """`siblings` are all the comparisons of the experiment, this one included."""
    comparison = effects.comparison
    topic, _, case = map(str.strip, comparison.decides.partition(":"))
    siblings = [each for each in siblings if each.comparison.workload == comparison.workload]
    contests = [hold(effects, cell, requirements) for cell in effects.cells]
    return Decision(effects, topic or title, case or topic or comparison.name, contests,
                    _picks(effects, contests, siblings))
