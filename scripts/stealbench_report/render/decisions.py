"""Which arm to choose in each comparison that `decides` something, and where."""

import math
from dataclasses import dataclass, replace

from .. import spelling
from . import prose
from ..analysis.effects import Effects, Win
from ..analysis.findings import Findings, Question
from ..analysis.stats import ALPHA
from ..spelling import some
from ..analysis.verdicts import Outcome


@dataclass(frozen=True)
class Pick:
    """An arm that no other beats in `cells`, and that beats one there. `wins` rise."""

    arm: str
    cells: list[int]
    wins: list[Win]
    tied: list[str]


@dataclass(frozen=True)
class Row:
    """Plain text. Without a pick, `arm` is empty and `scope` says why."""

    arm: str
    scope: str
    gain: str = ""
    detail: str = ""
    cpu_cost: str = ""
    drawback: str = ""


@dataclass(frozen=True)
class Decision:
    question: Question
    topic: str
    case: str
    rows: list[Row]


def _unbeaten(effects: Effects, cell: int, level: float) -> dict[str, Win]:
    """Each with its win over the baseline, or else over the best arm that it beats."""
    baseline = effects.comparison.baseline
    rivals = effects.against_baseline(cell)
    # The report's error rate covers only these tests, so the other pairs wait for one of them.
    if not any(advantage.sign(level) for advantage in rivals.values()):
        return {}
    found = {}
    for arm in (baseline, *rivals):
        against = [Win(cell, arm, other, effects.advantage(cell, arm, other))
                   for other in (baseline, *rivals) if other != arm]
        signs = [win.advantage.sign(level) for win in against]
        if min(signs) >= 0 < max(signs):
            found[arm] = min((win for win, sign in zip(against, signs) if sign),
                             key=lambda win: (win.over != baseline, win.advantage.mean))
    return found


def picks(effects: Effects, level: float) -> list[Pick]:
    """As few arms as cover the cells that have a winner; of equals, the one that measured best."""
    left = {cell: wins for cell in effects.cells if (wins := _unbeaten(effects, cell, level))}
    baseline = effects.comparison.baseline
    found = []
    while left:
        cells = {arm: [cell for cell, wins in left.items() if arm in wins]
                 for arm in effects.comparison.arms}
        arm = max(cells, key=lambda arm: (len(cells[arm]), sum(
            effects.advantage(cell, arm, baseline).mean for cell in cells[arm])))
        own = sorted((left[cell][arm] for cell in cells[arm]), key=lambda win: win.advantage.mean)
        tied = [other for other in cells if other != arm and cells[other] == cells[arm]]
        found.append(Pick(arm, cells[arm], own, tied))
        left = {cell: wins for cell, wins in left.items() if arm not in wins}
    return found


def _cpu_cost(effects: Effects, wins: list[Win]) -> str:
    """The range over the cells: spinning may cost little in one and a whole CPU in the next."""
    costs = [effects.ratio(win.cell, win.arm, win.over, "cpu_cores" if effects.starved(
        win.cell, (win.arm, win.over)) else "cpu_ns_per_op") for win in wins]
    means = sorted(cost.mean for cost in costs if cost.enough)
    return " to ".join(dict.fromkeys(f"{spelling.factor(mean)}×"
                                     for mean in means[:1] + means[-1:]))


def _drawback(effects: Effects, win: Win, level: float) -> str:
    """Of the shown metrics, the one in which the winner is worst, if it is twice as bad."""
    comparison = effects.comparison
    arms = (win.arm, win.over)
    losses = {metric: advantage.mean for metric in comparison.show
              if comparison.metrics[metric].better
              and (advantage := effects.advantage(win.cell, *arms, metric)).sign(level) < 0}
    metric = min(losses, key=losses.__getitem__, default="")
    if not metric or losses[metric] > -math.log(2):
        return ""
    return (f"but {comparison.metrics[metric].label} "
            f"{prose.both_values(effects, win.cell, arms, metric)}")


def _row(effects: Effects, win: Win, costed: list[Win]) -> Row:
    comparison = effects.comparison
    arms, metric = (win.arm, win.over), comparison.metric
    values = prose.both_values(effects, win.cell, arms, metric) * abs(win.advantage.sign(ALPHA))
    difference = prose.difference(effects, win.cell, arms, metric)
    gain = f"{difference} than {win.over}" if values else f"level with {win.over}: {difference}"
    if metric == "max_ns" and effects.starved(win.cell, (win.over,)):
        gain += ", which left work unserved until the trial ended"
    return Row(win.arm, "", f"{comparison.metrics[metric].label} {gain}",
               f"{values}{prose.at(effects, win.cell)}".strip(), _cpu_cost(effects, costed))


def _undecided(effects: Effects) -> Row:
    """Shows the widest gap that there is, from the side of the arm that measured better."""
    comparison = effects.comparison
    gaps = [Win(cell, arm, comparison.baseline, advantage) if advantage.mean > 0 else
            Win(cell, comparison.baseline, arm, advantage.negated())
            for cell in effects.cells for arm, advantage in effects.against_baseline(cell).items()]
    if gaps:
        widest = max(gaps, key=lambda win: (win.advantage.sign(ALPHA), win.advantage.mean))
        how = "leans to" if widest.advantage.sign(ALPHA) else "the widest gap favours"
        return replace(_row(effects, widest, [widest]), arm="",
                       scope=f"no clear winner; {how} {widest.arm}")
    blocks = max(effects.advantage(cell, arm, comparison.baseline).blocks
                 for cell in effects.cells for arm in effects.rivals)
    hopeless, reason = effects.obstacle(tuple(effects.cells), tuple(comparison.arms),
                                        comparison.metric, blocks)
    return Row("", (Outcome.UNTESTABLE if hopeless else Outcome.TOO_FEW).value, detail=reason)


def _over_the_best(effects: Effects, pick: Pick) -> list[Win]:
    """Against the best other arm in each cell, beaten or not, so that a weak peer flatters none."""
    return sorted((min((Win(cell, pick.arm, other, advantage) for other in effects.comparison.arms
                        if other != pick.arm
                        and (advantage := effects.advantage(cell, pick.arm, other)).enough),
                       key=lambda win: win.advantage.mean) for cell in pick.cells),
                  key=lambda win: win.advantage.mean)


def _picked(effects: Effects, pick: Pick, level: float) -> Row:
    """Quotes the median win, and adds the largest."""
    among_peers = bool(effects.comparison.peers)
    wins = _over_the_best(effects, pick) if among_peers else pick.wins
    median, best = wins[(len(wins) - 1) // 2], wins[-1]
    row = _row(effects, median, wins if among_peers else
               [replace(win, over=median.over) for win in wins])
    scope = [prose.where(effects, pick.cells).strip()]
    ahead = sum(win.advantage.sign(level) > 0 for win in wins)
    if pick.tied:
        scope.append(f"tied with {some(pick.tied)}")
    elif ahead < len(wins):
        scope.append(f"unbeaten there, and ahead of all in {ahead}")
    detail = [row.detail]
    if (best != median and best.advantage.sign(level) > 0
            and not effects.has_zero(best.cell, (best.arm, best.over))):
        detail.append(f"up to {spelling.factor(best.advantage.mean)}× better"
                      + f" than {best.over}" * (best.over != median.over))
    return replace(row, scope="; ".join(filter(None, scope)),
                   detail="; ".join(filter(None, detail)),
                   drawback=_drawback(effects, median, level))


def _rows(effects: Effects, level: float) -> list[Row]:
    found = sorted(picks(effects, level), key=lambda pick: pick.cells)
    return [_picked(effects, pick, level) for pick in found] or [_undecided(effects)]


def decide(findings: Findings) -> list[Decision]:
    """By topic. Where nothing says what it decides or tests, every comparison stands for itself."""
    marked = any(comparison.decides for comparison in findings.run.comparisons().values())
    topics: dict[str, list[Decision]] = {}
    for question in findings.questions:
        for effects in (answer.effects for answer in question.answers):
            comparison = effects.comparison
            topic, _, case = map(str.strip, comparison.decides.partition(":"))
            if not topic and (not marked or not question.experiment.annotated):
                topic, case = question.experiment.title, comparison.name
            if topic and effects.rivals:
                topics.setdefault(topic, []).append(
                    Decision(question, topic, case, _rows(effects, findings.level)))
    return [decision for group in topics.values() for decision in group]


def condensed(findings: Findings) -> list[Decision]:
    """Cases of a topic that have no figures for the same reason share a row."""
    found: list[Decision] = []
    for made in decide(findings):
        if found and not made.rows[0].gain and (
                (found[-1].topic, found[-1].rows) == (made.topic, made.rows)):
            made = replace(made, case=f"{found.pop().case}; {made.case}")
        found.append(made)
    return found
