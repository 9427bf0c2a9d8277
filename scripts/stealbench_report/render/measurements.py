"""The table of all that one comparison measured."""

from dataclasses import dataclass

import numpy as np

from ..analysis.findings import Answer
from ..analysis.significance import Outcome
from ..load.model import EXPLAINING, LONGEST_WAIT, THROUGHPUT, Comparison
from . import phrases


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    not_measured: list[str]


def _has(comparison: Comparison, metric: str) -> bool:
    return not np.isnan(comparison.values(metric)).all()


def asked(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys([comparison.metric, *(
        line.metric for line in comparison.expect + comparison.require), *comparison.show]))


def shown(comparison: Comparison) -> list[str]:
    """Where there are waits to weigh, throughput stands beside them."""
    extra = [THROUGHPUT] * _has(comparison, LONGEST_WAIT) + list(EXPLAINING)
    return [name for name in dict.fromkeys(asked(comparison) + extra) if _has(comparison, name)]


def versus(answer: Answer, cell: int, arm: str) -> str:
    """An arm's ratio to the baseline. Only a ratio that the study tests gets a word."""
    effects, comparison = answer.effects, answer.effects.comparison
    if arm == comparison.baseline:
        return "baseline"
    contrast = effects.ratio(cell, arm, comparison.baseline)
    if contrast.twins:
        return "the same configuration"
    word = "tied" if contrast.outcome is Outcome.TIED else {1: "better", -1: "worse", 0: ""}[
        contrast.sign(comparison.better)]
    tested = any(test.identity == contrast.identity for test in answer.tests
                 if test.cell == cell)
    return phrases.joined(phrases.times(contrast), word * tested, by=": ")


def table(answer: Answer) -> Table:
    effects, comparison = answer.effects, answer.effects.comparison
    measured = shown(comparison)
    others = [name for name in measured if name != comparison.metric]
    keys = comparison.varying_keys()
    rows = [[*(comparison.cells[cell].get(key, "") * (arm == comparison.arms[0]) for key in keys),
             arm, phrases.value(effects, cell, arm), versus(answer, cell, arm),
             *(phrases.value(effects, cell, arm, name) for name in others),
             str(effects.value(cell, arm).blocks)]
            for cell in effects.cells for arm in comparison.arms]
    labels = {name: metric.label for name, metric in comparison.metrics.items()}
    return Table([*keys, "arm", labels[comparison.metric], f"against {comparison.baseline}",
                  *(labels[name] for name in others), "repetitions"], rows * bool(measured),
                 [labels[name] for name in asked(comparison) if name not in measured])
