"""The fixed forms in which a plain page gives its figures, as plain text."""

import math

from .. import spelling
from ..analysis import verdicts
from ..analysis.contest import State
from ..analysis.contrast import Contrast
from ..analysis.decisions import Decision
from ..analysis.effects import Effects, Value
from ..analysis.findings import Answer
from ..analysis.verdicts import Judgement, Verdict
from ..load.metrics import Metric
from ..spelling import capital, listed, percent


def amount(value: Value, metric: Metric) -> str:
    """Nothing for what was not measured."""
    if math.isnan(value.mean):
        return ""
    if value.few_operations:
        return f"about {spelling.quantity(value.mean, metric.unit, 2)}"
    return "at least " * value.cut_off + metric.quantity(value.mean)


def value(effects: Effects, cell: int, arm: str, metric: str = "") -> str:
    comparison = effects.comparison
    return amount(effects.value(cell, arm, metric), comparison.metrics[metric or comparison.metric])


def ratio(contrast: Contrast) -> str:
    """The first value over the second; nothing if that is not known."""
    figure = contrast.figures()[0]
    if math.isnan(figure) or contrast.has_zero or contrast.both_starved:
        return ""
    if not contrast.is_bound:
        return f"{spelling.factor(contrast.estimate.mean)}×"
    word = "at least" if contrast.may_be_higher else "at most" if contrast.may_be_lower else "about"
    if 0 < figure < 0.001:
        return f"{word} 1/{float(f'{1 / figure:.2g}'):,.0f}"
    return f"{word} {float(f'{figure:.2g}'):,.10g}×"


def interval(contrast: Contrast) -> str:
    """Of a ratio, with the digits that show on which side of the threshold each end lies."""
    if contrast.has_zero or contrast.is_bound or not contrast.estimate.enough:
        return ""

    def spelt(end: float) -> str:
        on_it = abs(end - contrast.threshold) < 1e-6
        return next((text for extra in range(3) if (text := spelling.factor(end, extra))
                     != spelling.factor(contrast.threshold, extra) or on_it),
                    spelling.factor(end, 3))

    return " to ".join(map(spelt, contrast.interval()))


def _at(effects: Effects, cell: int) -> str:
    name = effects.comparison.cell_name(cell)
    return name and f" at {name}"


def _opening(effects: Effects, cell: int, text: str) -> str:
    name = effects.comparison.cell_name(cell)
    return f"At {name}, {text}" if name else capital(text)


def evidence(effects: Effects, contrast: Contrast) -> str:
    """The values behind a contrast, as a sentence; nothing if one of them is missing."""
    if not contrast.estimate.blocks:
        return ""
    comparison, cell = effects.comparison, contrast.cell
    metric, arms = comparison.metrics[contrast.metric], contrast.arms
    values = [value(effects, cell, arm, metric.name) for arm in arms]
    if len(arms) == 1:
        return _opening(effects, cell, f"{metric.label} came to {values[0]} with {arms[0]}.")
    if len(contrast.cells) == 2:
        more, less = ((ratio(effects.ratio(each, arms[0], arms[1], metric.name)) or "unknown")
                      + _at(effects, each) for each in contrast.cells)
        return f"The ratio of {arms[0]} to {arms[1]} in {metric.label} was {more} and {less}."
    if contrast.estimate.mean < 0:  # A ratio above 1 is easier to read.
        turned = effects.ratio(cell, arms[1], arms[0], metric.name)
        return evidence(effects, turned.against(-contrast.threshold))
    text = _opening(effects, cell, f"{metric.label} came to {values[0]} with {arms[0]} and "
                    f"{values[1]} with {arms[1]}")
    if ends := interval(contrast):
        return (f"{text}, a ratio of {ratio(contrast)} "
                f"({spelling.confidence(contrast.level)} interval {ends}).")
    return f"{text}, a ratio of {ratio(contrast)}." if ratio(contrast) else f"{text}."


def slow_runs(effects: Effects, contrast: Contrast) -> str:
    """Nothing unless an arm's rare slow runs change the answer."""
    if not contrast.slow_arm:
        return ""
    metric = effects.comparison.metrics[contrast.metric]
    means = [f"{metric.quantity(effects.value(cell, arm, metric.name).average)} with {arm}"
             for cell in contrast.cells for arm in contrast.arms]
    where = " and".join(_at(effects, cell) for cell in contrast.cells)
    return (f"Rare slow runs of {contrast.slow_arm} change the answer{where}: in the "
            f"{'harmonic ' * (metric.unit == 'per_s')}mean of all runs, {metric.label} came to "
            f"{listed(means)}.")


def _largest_upset(found: list[tuple[Effects, Contrast]]) -> str:
    ranked = sorted(found, key=lambda each: abs(each[1].untrimmed - each[1].estimate.mean))
    return slow_runs(*ranked[-1]) if ranked else ""


def verdict(judgements: list[Judgement]) -> str:
    if all(each.contrast and each.contrast.both_starved for each in judgements):
        return "work starved in both"
    word = str(verdicts.overall(judgements).value)
    return f"{word} in typical runs" if any(each.slow_runs for each in judgements) else word


def grounds(judgements: list[Judgement]) -> str:
    """What a verdict rests on: where it holds, and the figures that support it least."""
    deciding = verdicts.deciding(judgements)
    weakest = verdicts.weakest(deciding)
    held = sum(each.verdict is Verdict.HOLDS for each in deciding)
    found = [f"It holds in {held} of {len(deciding)} cases." * (0 < held < len(deciding))]
    if weakest.contrast:
        found.append(evidence(weakest.effects, weakest.contrast))
    if hindered := [each for each in deciding if each.reason]:
        first, reason = hindered[0], f"{hindered[0].reason.rstrip('.')}."
        found.append(_opening(first.effects, first.cells[0], reason)
                     if first.cells and hindered != deciding else capital(reason))
    found.append(_largest_upset([(each.effects, each.contrast) for each in judgements
                                 if each.contrast and each.contrast.slow_arm]))
    return " ".join(filter(None, found))


def _winners(decision: Decision) -> str:
    if len(decision.picks) > 1:
        return "Which does best depends on the setting."
    arms, won, settings = listed(decision.choose), decision.picks[0].cells, decision.contests
    where = f" in {len(won)} of {len(settings)} settings" * (len(settings) > 1)
    if any(settings[cell].unmet or settings[cell].failed for cell in won):
        return f"The best of those that qualify{where}: {arms}."
    return f"Best or joint best{where}: {arms}." if where else f"The best: {arms}."


def _range(effects: Effects) -> str:
    """For where nothing can be ranked."""
    comparison = effects.comparison
    label = comparison.metrics[comparison.metric].label
    ranked = sorted((mean, cell, arm) for cell in effects.cells for arm in comparison.arms
                    if not math.isnan(mean := effects.value(cell, arm).mean))
    ends = [f"{value(effects, cell, arm)} with {arm}{_at(effects, cell)}"
            for _, cell, arm in ranked[:1] + ranked[1:][-1:]]
    if not ends:
        return f"Nothing was measured for {label}."
    return f"{capital(label)} {'came to' if len(ends) == 1 else 'ranged from'} {' to '.join(ends)}."


def conclusion(answer: Answer) -> tuple[str, str]:
    """A comparison's answer, and the figures behind it."""
    effects, decision = answer.effects, answer.decision
    if not decision:
        return _range(effects), ""
    if decision.state is State.CHOSEN:
        words = _winners(decision)
    elif all(map(effects.starves, effects.cells)):
        words = "Work starved with every alternative."
    else:
        words = {
            State.NONE_QUALIFIES: "No alternative qualifies.",
            State.INCONCLUSIVE: "This run could not tell which is best.",
            State.TIED: f"The alternatives are within {percent(effects.comparison.margin)} of "
                        "each other.",
            State.UNTESTABLE: "This run could not compare the alternatives."}[decision.state]
    figures = [evidence(effects, pick.lead) for pick in decision.picks[:2] if pick.lead]
    upset = _largest_upset([(effects, each) for each in decision.upset])
    return words, " ".join(filter(None, [*(figures or [_range(effects)]), upset]))
