"""Figures and settings as plain-text phrases. The templates escape them."""

import math
import re
from typing import Callable

from .. import spelling
from ..analysis.contrast import Contrast
from ..analysis.effects import Effects, Value
from ..analysis.significance import MOST_BLOCKS, Outcome
from ..load.metrics import Metric
from ..load.model import Comparison
from ..spelling import counted, some

MOST_EXTRA_DIGITS = 3


def capital(text: str) -> str:
    """A name such as p99 keeps its case."""
    return text if re.match(r"\w\d|\w+[_=]", text) else text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capital(text).rstrip('.')}." if text else ""


def joined(*parts: str, by: str = " ") -> str:
    return by.join(filter(None, parts))


def percent(share: float) -> str:
    return f"{spelling.digits(100 * share, 4)}%"


def metric_of(effects: Effects, contrast: Contrast) -> Metric:
    return effects.comparison.metrics[contrast.metric]


def amount(value: Value, metric: Metric) -> str:
    if math.isnan(value.mean):
        return ""
    if value.few_operations:
        return f"about {spelling.quantity(value.mean, metric.unit, 1)}"
    return "at least " * value.cut_off + metric.quantity(value.mean)


def value(effects: Effects, cell: int, arm: str, metric: str = "") -> str:
    comparison = effects.comparison
    return amount(effects.value(cell, arm, metric), comparison.metrics[metric or comparison.metric])


def _ends(ends: list[float], threshold: float, spell: Callable[[float, int], str]) -> str:
    """With as many digits as it takes to show on which side of the threshold each end lies."""
    extra = next((n for n in range(MOST_EXTRA_DIGITS) if spell(threshold, n) not in
                  [spell(end, n) for end in ends if abs(end - threshold) > 1e-6]),
                 MOST_EXTRA_DIGITS)
    return f"[{spell(ends[0], extra)}, {spell(ends[1], extra)}]"


def times(contrast: Contrast, with_interval: bool = True) -> str:
    """A ratio as a factor of at least 1: `1.25× [1.18, 1.32] lower`."""
    mean = contrast.estimate.mean
    if math.isnan(mean):
        return ""
    word, turn = ("lower", -1) if mean < 0 else ("higher", 1)
    if contrast.has_zero:
        return word if contrast.outcome in (Outcome.ABOVE, Outcome.BELOW) else ""
    if contrast.is_bound:
        least = contrast.least_factor()
        return f"at least {spelling.digits(least, 2)}× {word}" if least else ""
    ends = sorted(turn * end for end in contrast.interval())
    interval = (_ends(ends, turn * contrast.test.threshold, spelling.factor)
                if contrast.estimate.enough and with_interval else "")
    return joined(f"{spelling.factor(abs(mean))}×", interval, word * (mean != 0))


def own_figure(effects: Effects, contrast: Contrast) -> str:
    """One arm's value, with the interval that is held against its bound."""
    text = value(effects, contrast.cell, contrast.arms[0], contrast.metric)
    _, low, high = contrast.figures()
    if not contrast.estimate.enough or contrast.is_bound or high - low < 1e-4 * max(1, high):
        return text
    unit, threshold = metric_of(effects, contrast).unit, contrast.test.threshold
    ends = _ends([low, high], math.exp(threshold) if contrast.logarithmic else threshold,
                 lambda end, extra: spelling.quantity(end, unit, 3 + extra))
    return text if ends == f"[{text}, {text}]" else f"{text} {ends}"


def figure(effects: Effects, contrast: Contrast) -> str:
    """`p99 is 2 ms with a and 50 ms with b (25× [20, 31] lower, at rate=5000)`"""
    if not contrast.estimate.blocks:
        return ""
    comparison, name = effects.comparison, metric_of(effects, contrast).label
    there = at(comparison, contrast.cell)
    if len(contrast.arms) == 1:
        return joined(f"{name} is {own_figure(effects, contrast)} with {contrast.arms[0]}", there)
    if len(contrast.cells) == 2:
        more, less = map(comparison.cell_name, contrast.cells)
        return (f"the ratio of {contrast.arms[0]} to {contrast.arms[1]} in {name} is "
                f"{times(contrast) or 'no different'} at {more} than at {less}")
    first, second = (f"{value(effects, contrast.cell, arm, contrast.metric)} with {arm}"
                     for arm in contrast.arms)
    word = {Outcome.TIED: "tied", Outcome.OPEN: "unsettled"}.get(contrast.outcome, "")
    ratio = joined(word * (contrast.test.threshold == 0), times(contrast) * (not contrast.has_zero),
                   by=": ")
    aside = joined(ratio, there, by=", ")
    return joined(f"{name} is {first} and {second}", aside and f"({aside})")


def difference(effects: Effects, contrast: Contrast, with_interval: bool = True) -> str:
    """The shorter form: `p99 25× [20, 31] lower than b`."""
    name, other = metric_of(effects, contrast).label, contrast.arms[1]
    if contrast.has_zero or not times(contrast).endswith("er"):
        first, second = (value(effects, contrast.cell, arm, contrast.metric)
                         for arm in contrast.arms)
        return f"{name} {first} against {second} with {other}"
    return f"{name} {times(contrast, with_interval)} than {other}"


def at(comparison: Comparison, cell: int) -> str:
    name = comparison.cell_name(cell)
    return name and f"at {name}"


def _by_one_key(comparison: Comparison, cells: list[int], key: str) -> str:
    values = list(dict.fromkeys(comparison.cells[cell].get(key, "") for cell in cells))
    if sum(cell.get(key, "") in values for cell in comparison.cells) != len(cells):
        return ""
    if key in comparison.numeric_keys() and len(values) > 1:
        rising = sorted({cell[key] for cell in comparison.cells},
                        key=lambda text: (spelling.magnitude(text), text))
        if set(rising[:len(values)]) == set(values):
            return f"up to {key}={rising[len(values) - 1]}"
        if set(rising[-len(values):]) == set(values):
            return f"from {key}={rising[-len(values)]}"
    return f"at {key}={', '.join(values)}"


def where(comparison: Comparison, cells: list[int], limit: int = 2) -> str:
    """A set of cells, by the boundary in one key if that tells them from the rest."""
    cells = sorted(set(cells))
    if len(cells) in (0, len(comparison.cells)):
        return ""
    # Keys that change together are all named, since any of them may be the cause.
    if texts := [text for key in comparison.varying_keys()
                 if (text := _by_one_key(comparison, cells, key))]:
        return joined(texts[0], *(text.removeprefix("at ") for text in texts[1:]
                                  if texts[0].startswith("at ") and text.startswith("at ")))
    others = [cell for cell in range(len(comparison.cells)) if cell not in cells]
    if len(others) <= limit < len(cells):
        return f"except {where(comparison, others, limit)}"
    if len(cells) > limit:
        return (f"in {len(cells)} of {len(comparison.cells)} settings, such as "
                f"{comparison.cell_name(cells[0])}")
    return f"at {' and at '.join(map(comparison.cell_name, cells))}"


def case(comparison: Comparison) -> str:
    return f"“{comparison.decides.partition(':')[2].strip() or comparison.name}”"


def longer(contrasts: list[tuple[Effects, Contrast]]) -> str:
    """What it would take to settle these contrasts, which are open."""
    obstacles = [effects.obstacle(contrast) for effects, contrast in contrasts]
    efforts: dict[tuple[Effects, int], tuple[int, float]] = {}
    for (effects, contrast), obstacle in zip(contrasts, obstacles):
        if not obstacle:
            place = (effects, contrast.cell)
            efforts[place] = max(efforts.get(place, (0, 0.0)), effects.effort(contrast))
    reasons = list(dict.fromkeys(obstacle.reason for obstacle in obstacles if obstacle))
    if efforts:
        blocks = max(blocks for blocks, _ in efforts.values())
        time = spelling.quantity(sum(time for _, time in efforts.values()), "ns", 1)
        about = "over" if blocks > 0.9 * MOST_BLOCKS else "about"
        reasons.append(f"needs {about} {counted(int(float(f'{blocks:.2g}')), 'more repetition')}, "
                       f"which is {time} of measuring")
    return some_reasons(reasons)


def some_reasons(reasons: list[str]) -> str:
    """Of several that begin alike, such as "no SMT: ...", the last says it for all."""
    return some(list({reason.split(":")[0]: reason for reason in reasons}.values()), 2)
