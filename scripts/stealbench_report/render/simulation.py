"""Explains the `sim_*` columns, which Valgrind's cache simulation fills for one-worker arms."""

import re

from .. import spelling
from ..analysis.effects import Effects
from ..analysis.verdicts import Judgement, Verdict
from ..load.model import SIMULATED_MISSES
from . import phrases


def _geometry(text: str) -> str:
    return " and ".join(
        f"{'an L1d' if level == 'D1' else 'a last level'} of "
        f"{spelling.quantity(float(size), 'bytes')} ({ways} ways, {line}-byte lines)"
        for level, size, ways, line in re.findall(r"(D1|LL)=([0-9]+),([0-9]+),([0-9]+)", text))


def _contrast(effects: Effects, cell: int) -> str:
    parts = [f"{misses} for {arm}" for arm in effects.comparison.arms
             if (misses := phrases.value(effects, cell, arm, SIMULATED_MISSES))]
    return phrases.joined(" against ".join(parts), phrases.at(effects.comparison, cell)) * (
        len(parts) > 1)


def explanation(effects: Effects) -> str:
    caches = [text for text in effects.comparison.trials.get("sim_cache", []) if text]
    if not caches:
        return ""
    text = (f"Simulated, not measured: Valgrind ran one iteration on one worker, with "
            f"{_geometry(caches[0])}. It knows no prefetching and no traffic between cores.")
    if contrasts := [found for cell in effects.cells if (found := _contrast(effects, cell))]:
        text += f" Last-level misses per {effects.comparison.op}: {'; '.join(contrasts)}."
    return text


def in_place_of_counters(judgements: list[Judgement]) -> str:
    """What the simulation says where the machine could not count the misses."""
    return phrases.joined(*map(explanation, dict.fromkeys(
        each.effects for each in judgements
        if each.verdict is Verdict.UNTESTABLE and "misses" in each.line.metric)))
