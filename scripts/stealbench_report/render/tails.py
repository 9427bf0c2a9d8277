"""Sentences on why the longest waits were long, and on what tracing them cost."""

from ..analysis import tails
from ..analysis.effects import Effects
from ..analysis.findings import Question
from ..analysis.tails import Split
from . import phrases
from .choices import Choice

LEAST_NAMED_SHARE = 0.1
MOST_SPLITS = 8
# A median shows what tracing adds to every request, which the noise of a tail would hide.
COST_METRICS = ("p50_ns", "ops_per_s")


def _causes(effects: Effects, split: Split) -> str:
    metrics = effects.comparison.metrics
    first, *rest = split.ranked()
    return ", ".join(f"{100 * share:.0f}% {metrics[part].label}" for part, share in
                     [first, *(each for each in rest if round(each[1], 2) >= LEAST_NAMED_SHARE)])


def _sentence(effects: Effects, split: Split) -> str:
    where = phrases.joined(split.arm, phrases.at(effects.comparison, split.cell))
    return (f"With {where} they average "
            f"{phrases.value(effects, split.cell, split.arm, tails.WHOLE)}: "
            f"{_causes(effects, split)}.")


def _cost(effects: Effects, split: Split) -> str:
    comparison = effects.comparison
    if not (twin := tails.untraced_twin(effects, split)):
        return ""
    ratios = [effects.ratio(split.cell, split.arm, twin, metric)
              for metric in dict.fromkeys([comparison.metric, *COST_METRICS])
              if metric in (comparison.metric, *comparison.show)]
    figures = [f"{phrases.metric_of(effects, ratio).label} is {phrases.times(ratio)}"
               for ratio in ratios if ratio.estimate.enough and phrases.times(ratio)]
    return f"What tracing costs {split.arm}: {' and '.join(figures)} than without." * bool(figures)


def explanation(effects: Effects) -> str:
    found = tails.splits(effects)[:MOST_SPLITS]
    return phrases.joined("Why the longest waits were long." * bool(found),
                          *(_sentence(effects, split) for split in found),
                          *(_cost(effects, split) for split in found))


def for_first_screen(question: Question) -> list[Choice]:
    """Of the question's first traced comparison: the arms with the longest and shortest tail."""
    for effects in (answer.effects for answer in question.answers):
        if found := tails.splits(effects):
            found.sort(key=lambda each: -effects.value(each.cell, each.arm, tails.WHOLE).mean)
            cause = effects.comparison.metrics[found[0].ranked()[0][0]].label
            return [Choice("Why the longest waits are long", cause,
                           [_sentence(effects, each) for each in found[:1] + found[1:][-1:]])]
    return []
