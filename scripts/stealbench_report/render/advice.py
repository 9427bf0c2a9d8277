"""A verdict in words: where it applies, the figures behind it, and the counters that explain it."""

import math

from .. import spelling
from ..analysis import verdicts
from ..analysis.contrast import Contrast, direction
from ..analysis.effects import Effects
from ..analysis.significance import Outcome
from ..analysis.verdicts import Judgement, Verdict
from ..load.model import EXPLAINING
from ..spelling import counted, some
from . import phrases
from .phrases import joined

MAX_COUNTERS = 6


def _scope(group: list[Judgement], every: list[Judgement], limit: int) -> str:
    """What tells these judgements from the others: the comparison, the setting or the line."""
    named = len({each.effects for each in every}) > 1
    parts = []
    for effects in dict.fromkeys(each.effects for each in group):
        own = [each for each in group if each.effects is effects]
        others = [each for each in every if each.effects is effects and each not in own]
        cells = [cell for each in own for cell in each.cells]
        shared = any(each.cells == other.cells for each in own for other in others)
        lines = some(list(dict.fromkeys(f"“{each.line.text}”" for each in own)), limit)
        parts.append(joined(f"in {phrases.case(effects.comparison)}" * named,
                            f"for {lines}" * shared,
                            phrases.where(effects.comparison, cells, limit))
                     or f"for {lines}")
    if len(parts) > limit and 2 * len(group) > len(every):
        return f"in {len(group)} of {len(every)} cases"
    rest = len(parts) - limit
    return ", ".join(parts[:limit]) + f" and in {counted(rest, 'more comparison')}" * (rest > 0)


def _reasons(group: list[Judgement]) -> str:
    return phrases.some_reasons([each.reason for each in group if each.reason])


def qualification(judgements: list[Judgement], limit: int = 2) -> str:
    """What the verdict's word leaves out: the boundary, the cause, or what it would take."""
    every = verdicts.deciding(judgements)
    groups = {verdict: group for verdict in (
        Verdict.HOLDS, Verdict.FAILS, Verdict.NO_DIFFERENCE, Verdict.INCONCLUSIVE,
        Verdict.UNTESTABLE) if (group := [each for each in every if each.verdict is verdict])}
    tested = groups.keys() - {Verdict.UNTESTABLE}
    parts = []
    for verdict, group in groups.items():
        why = _reasons(group)
        if verdict is Verdict.INCONCLUSIVE:
            why = phrases.longer([(each.effects, each.contrast) for each in judgements
                                  if each.verdict is verdict and each.contrast])
        if len(groups) == 1 or tested == {verdict}:
            parts.append(why)
        else:
            parts.append(joined(verdict.value, _scope(group, every, limit), why and f"({why})"))
    return joined(*parts, by="; ")


def typical(judgements: list[Judgement]) -> Judgement | None:
    """The median of those that have the verdict of the whole, in the first line that has any."""
    every = [each for each in verdicts.deciding(judgements)
             if each.contrast and each.contrast.estimate.blocks]
    verdict = verdicts.overall(judgements)
    alike = [each for each in every if each.verdict is verdict] or [
        each for each in every if each.verdict is Verdict.HOLDS] or every
    own = sorted((each for each in alike if each.line is alike[0].line),
                 key=lambda each: each.support)
    return own[(len(own) - 1) // 2] if own else None


def typical_figure(judgements: list[Judgement]) -> str:
    found = typical(judgements)
    return phrases.figure(found.effects, found.contrast) if found and found.contrast else ""


def brief_figure(judgements: list[Judgement]) -> str:
    """The target is added where the figure alone would not explain the verdict."""
    found = typical(judgements)
    if not (found and found.contrast):
        return ""
    text = typical_figure(judgements)
    if len(found.cells) < len(found.contrast.arms):
        text = joined(f"{found.contrast.arms[0]}:",
                      phrases.difference(found.effects, found.contrast),
                      phrases.at(found.effects.comparison, found.contrast.cell))
    return joined(text, _target(found) * (found.verdict is not Verdict.HOLDS), by="; ")


def _target(judgement: Judgement) -> str:
    line, contrast = judgement.line, judgement.contrast
    if line.is_bound:
        unit = judgement.effects.comparison.metrics[line.metric].unit
        text = f"{line.kind.replace('_', ' ')} {spelling.quantity(line.value or 0, unit, 6)}"
    elif line.value in (None, 1):
        return ""
    else:
        better, worse = ("higher", "lower")[::direction(line.better) or 1]
        factor = f"{spelling.digits(line.value or 1, 4)}×"
        text = f"{factor} {better}" if line.kind == "beats" else f"at most {factor} {worse}"
    close = contrast and contrast.outcome is Outcome.TIED and not contrast.twins
    return f"the target is {text}" + ", and this is within the margin of it" * bool(close)


def evidence(line: list[Judgement]) -> str:
    """The figure of one `expect` line beside its target; of several, the two extremes."""
    measured = sorted((each for each in line if each.contrast and each.contrast.estimate.blocks),
                      key=lambda each: (list(Verdict).index(each.verdict), each.support))
    if not measured:
        return ""
    ends = list(dict.fromkeys(phrases.figure(each.effects, each.contrast)
                              for each in (measured[0], measured[-1]) if each.contrast))
    text = ends[0]
    if len(ends) > 1:
        text = (f"{text}, and the same elsewhere" if measured[0].support == measured[-1].support
                else f"at worst, {text}; at best, {ends[1]}")
    return phrases.sentence(joined(text, _target(measured[0]), by="; "))


def _other_metrics(effects: Effects, contrast: Contrast) -> list[str]:
    comparison, cell, arms = effects.comparison, contrast.cell, contrast.arms
    parts = []
    for name in dict.fromkeys([*comparison.show, *EXPLAINING]):
        metric = comparison.metrics[name]
        if name == contrast.metric or "ops" in metric.columns[1:] and effects.starved(cell, arms):
            continue
        if not any(math.isnan(effects.value(cell, arm, name).mean) for arm in arms):
            first, second = (phrases.value(effects, cell, arm, name) for arm in arms)
            parts += [f"{metric.label} {first} against {second}"] * (first != second)
    return parts[:MAX_COUNTERS]


def counters(judgements: list[Judgement]) -> str:
    """The other metrics of the two arms, in the setting of the typical figure."""
    found = typical(judgements)
    if not (found and found.contrast and len(found.contrast.arms) == 2):
        return ""
    parts = _other_metrics(found.effects, found.contrast)
    place = joined(" against ".join(found.contrast.arms),
                   phrases.at(found.effects.comparison, found.contrast.cell))
    return f"What may explain it, for {place}: {'; '.join(parts)}." if parts else ""
