"""The arm to choose when it is not known which of several decisions' conditions will apply."""

from dataclasses import dataclass

from .contest import contenders
from .decisions import Decision, Loss, worst_loss


@dataclass(frozen=True)
class Fallback:
    """`worst` has each candidate's worst loss in any of the `settings`, the mildest first."""

    workload: str
    settings: int
    worst: dict[str, Loss | None]

    @property
    def arm(self) -> str:
        return next(iter(self.worst))


def _size(loss: Loss | None) -> float:
    return loss.size if loss else 0.0


def _worst(group: list[Decision], arm: str) -> Loss | None:
    losses = [worst_loss(each.effects, arm, each.effects.comparison.metric, [
        (contest.cell, other) for contest in each.contests for other in contest.eligible])
        for each in group]
    return max(losses, key=_size)


def _fallback(group: list[Decision]) -> Fallback | None:
    """A candidate was measured, and is not ruled out, wherever any arm may be chosen."""
    contests = [contest for each in group for contest in each.contests if contest.eligible]
    candidates = [arm for arm in contenders(group[0].effects)
                  if all(arm in contest.eligible for contest in contests)]
    if len(candidates) < 2 or len({pick.arm for each in group for pick in each.picks}) < 2:
        return None
    worst = {arm: _worst(group, arm) for arm in candidates}
    return Fallback(group[0].effects.comparison.workload, len(contests),
                    {arm: worst[arm] for arm in sorted(worst, key=lambda arm: _size(worst[arm]))})


def fallbacks(decisions: list[Decision]) -> list[Fallback]:
    """For decisions of one topic, workload and metric that do not all choose the same arm."""
    groups: dict[tuple[str, str, str], list[Decision]] = {}
    for each in decisions:
        comparison = each.effects.comparison
        if comparison.decides:
            groups.setdefault((each.topic, comparison.workload, comparison.metric), []).append(each)
    return [found for group in groups.values() if len(group) > 1 and (found := _fallback(group))]
