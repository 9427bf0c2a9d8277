"""What stands behind a verdict, as plain text: the figures, and the counters that explain them."""

import math

from ..load.model import EXPLAINING
from . import prose
from ..analysis.effects import Effects
from ..analysis.stats import average
from ..analysis.verdicts import Check, Verdict

MAX_COUNTERS = 6
TARGET = "; the target is "


def _target(effects: Effects, verdict: Verdict) -> str:
    line = verdict.expectation
    if line.kind in ("at_least", "at_most"):
        return f"{line.kind.replace('_', ' ')} {effects.quantity(line.value or 0, line.metric)}"
    if line.value is None:
        return ""
    better, worse = ("higher", "lower")[::1 if effects.higher_is_better(line.metric)
                                        else -1]
    if line.kind == "beats":
        return f"{line.value:.3g}× {better}"
    return f"no {worse}" if line.value == 1 else f"at most {line.value:.3g}× {worse}"


def _figure(effects: Effects, verdict: Verdict, check: Check, alone: bool) -> str:
    metric, cell = verdict.expectation.metric, check.cells[0]
    if len(check.arms) == 1:
        arm = effects.comparison.arms.index(check.arms[0])
        value, low, high = (effects.quantity(x, metric) for x in effects.sample(
            metric, lifted=False).value(cell, arm, trimmed=False))
        text = value if low == high else f"{value} [{low}, {high}]"
    elif len(check.cells) > 1:
        text = prose.ratio(check.estimate)
    elif effects.has_zero(cell, check.arms, metric):
        text = prose.both_values(effects, cell, check.arms, metric)
    else:
        text = prose.difference(effects, cell, check.arms, metric)
        if alone:
            text += f", {prose.both_values(effects, cell, check.arms, metric)}"
    return f"{text} ({check.place})" if check.place else text


def _mean(effects: Effects, verdict: Verdict, checks: list[Check]) -> str:
    """Of an expectation with a factor: in each cell, the advantage over the best other arm."""
    line = verdict.expectation
    if line.kind not in ("beats", "matches") or line.value is None:
        return ""
    least: dict[int, Check] = {}
    for check in sorted(checks, key=lambda check: check.estimate.mean):
        least.setdefault(check.cells[0], check)
    estimates = [check.estimate for cell, check in least.items()
                 if not effects.has_zero(cell, check.arms, line.metric)]
    if len(estimates) < 2:
        return ""
    planned = len({judgement.check.cells for judgement in verdict.judgements})
    part = f" of the {planned}" if len(estimates) < planned else ""
    rival = ", against the best other arm in each" if len({c.arms for c in checks}) > 1 else ""
    mean = average(estimates)
    ratio = mean if effects.higher_is_better(line.metric) else mean.negated()
    return f" Geometric mean over {len(estimates)}{part} settings{rival}: {prose.times(ratio)}."


def sentence(effects: Effects, verdict: Verdict) -> str:
    """The measured figure beside its target; of several, the least and the most favourable."""
    line, comparison = verdict.expectation, effects.comparison
    checks = [j.check for j in verdict.judgements if j.check.estimate.enough]
    if not checks:
        return ""
    name = comparison.metrics[line.metric].label
    if line.kind in ("at_least", "at_most"):
        checks.sort(key=lambda check: effects.value(check.cells[0], line.arm, line.metric)[0],
                    reverse=line.kind == "at_most")
        subject = f"{name} of {line.arm}"
    else:
        checks.sort(key=lambda check: check.estimate.mean)
        opponents = comparison.opponents(line)
        subject = (f"the gain of {line.arm} in {name}, {line.key}={line.more} over "
                   f"{line.key}={line.less}" if line.kind == "gains" else
                   f"{name}, {line.arm} against "
                   f"{opponents[0] if len(opponents) == 1 else f'the {line.other}'}")
    first, last = (_figure(effects, verdict, check, len(checks) == 1)
                   for check in (checks[0], checks[-1]))
    figures = first if len(checks) == 1 else f"from {first} to {last}"
    if len(checks) > 1 and len(ends := {text.split(" (")[0] for text in (first, last)}) == 1:
        figures = f"{ends.pop()} throughout"
    target = _target(effects, verdict)
    return (f"{prose.capital(subject)}: {figures}{target and TARGET + target}."
            f"{_mean(effects, verdict, checks)}")


def counters(effects: Effects, cell: int, arms: tuple[str, ...], told: set[str]) -> str:
    """The other metrics of two arms, without those that are `told`, equal or not measured."""
    comparison = effects.comparison
    parts = []
    for metric in dict.fromkeys([*comparison.show, *EXPLAINING]):
        if metric.endswith("_per_op") and effects.starved(cell, arms):
            continue
        values = [effects.value(cell, arm, metric)[0] for arm in arms]
        differ = len({effects.quantity(value, metric) for value in values}) > 1
        if differ and metric not in told and not any(map(math.isnan, values)):
            parts.append(f"{comparison.metrics[metric].label} "
                         f"{prose.both_values(effects, cell, arms, metric)}")
    return (f"{' against '.join(arms)}{prose.at(effects, cell)}: "
            f"{'; '.join(parts[:MAX_COUNTERS])}." if parts else "")
