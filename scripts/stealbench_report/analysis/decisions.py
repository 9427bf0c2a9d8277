"""Which arms to choose in a comparison, and in which cells."""

from dataclasses import dataclass

from . import verdicts
from .contest import Contest, State, contenders, hold
from .contrast import Contrast
from .effects import Effects


@dataclass(frozen=True)
class Pick:
    """Eligible arms that no other beats in any of `cells`, the best first.

    `lead` is the median of the first one's leads. An only eligible arm has none.
    """

    arms: list[str]
    cells: list[int]
    lead: Contrast | None


@dataclass(frozen=True)
class Decision:
    effects: Effects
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
        arms = [arm for pick in self.picks for arm in pick.arms]
        if self.state is State.TIED:
            arms = [arm for contest in self.contests if contest.state is State.TIED
                    for arm in contest.unbeaten]
        twins = [twin for twin, arm in self.effects.comparison.same_as.items() if arm in arms]
        return list(dict.fromkeys(arms + twins))

    @property
    def upset(self) -> list[Contrast]:
        """Where rare slow runs change how an unbeaten arm stands to another, or to a bound."""
        effects = self.effects
        found = [effects.ratio(contest.cell, arm, other) for contest in self.contests
                 for arm in contest.unbeaten for other in contest.eligible if other != arm]
        found += [each for line in effects.comparison.require
                  for each in verdicts.contrasts(effects, line)]
        return list({each.identity: each for each in found if each.slow_arm}.values())

    @property
    def slow_runs(self) -> bool:
        """Whether the choice is that for typical runs only."""
        return any(each.overturned for each in self.upset)


def _lead(effects: Effects, contest: Contest, arm: str) -> Contrast | None:
    """Over the baseline, or else the best arm beaten. Among peers, over the best of all."""
    comparison = effects.comparison
    against = [contrast for other in contest.eligible if other != arm
               and (contrast := effects.ratio(contest.cell, arm, other)).estimate.enough]
    if not comparison.peers:
        beaten = [each for each in against if each.sign(comparison.better) > 0]
        against = [each for each in beaten if each.arms[1] == comparison.baseline] or beaten
    return min(against, key=lambda each: each.advantage(comparison.better)) if against else None


def _pick(effects: Effects, contests: list[Contest]) -> Pick:
    """The arm that is unbeaten in most of these contests, with those that are so beside it."""
    better = effects.comparison.better

    def merit(arm: str) -> tuple[int, float]:
        own = [contest for contest in contests if arm in contest.unbeaten]
        return len(own), sum(effects.ratio(contest.cell, arm, other).advantage(better)
                             for contest in own for other in contest.eligible)

    ranked = sorted(contenders(effects), key=merit, reverse=True)
    won = [contest for contest in contests if ranked[0] in contest.unbeaten]
    leads = sorted(filter(None, (_lead(effects, contest, ranked[0]) for contest in won)),
                   key=lambda each: each.advantage(better))
    return Pick([arm for arm in ranked if all(arm in contest.unbeaten for contest in won)],
                [contest.cell for contest in won], leads[(len(leads) - 1) // 2] if leads else None)


def decide(effects: Effects) -> Decision:
    """Picks as few arms as cover the cells that have a choice."""
    requirements = [each for line in effects.comparison.require
                    for each in verdicts.judge(effects, line)]
    contests = [hold(effects, cell, requirements) for cell in effects.cells]
    left = [contest for contest in contests if contest.state is State.CHOSEN]
    picks = []
    while left:
        picks.append(_pick(effects, left))
        left = [contest for contest in left if contest.cell not in picks[-1].cells]
    return Decision(effects, contests, picks)
