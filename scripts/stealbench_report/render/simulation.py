"""Explains the `sim_*` columns, which Valgrind's cache simulation fills for one-worker arms."""

import math
import re

from .. import spelling
from . import prose
from ..analysis.effects import Effects

_MISSES = "sim_ll_misses_per_op"


def _geometry(text: str) -> str:
    return " and ".join(
        f"{'an L1d' if level == 'D1' else 'a last level'} of "
        f"{spelling.quantity(int(size), 'bytes')} "
        f"({ways} ways, {line}-byte lines)"
        for level, size, ways, line in re.findall(r"(D1|LL)=(\d+),(\d+),(\d+)", text))


def _contrast(effects: Effects, cell: int) -> str:
    misses = {arm: effects.value(cell, arm, _MISSES)[0] for arm in effects.comparison.arms}
    parts = [f"{effects.quantity(value, _MISSES)} for {arm}"
             for arm, value in misses.items() if not math.isnan(value)]
    return " against ".join(parts) + prose.at(effects, cell) if len(parts) > 1 else ""


def explanation(effects: Effects) -> str:
    caches = [text for text in effects.comparison.trials.get("sim_cache", []) if text]
    if not caches:
        return ""
    text = (f"Simulated, not measured: Valgrind ran one iteration on one worker, with "
            f"{_geometry(caches[0])}. It knows no prefetching and no traffic between cores.")
    if contrasts := [found for cell in effects.cells if (found := _contrast(effects, cell))]:
        text += f" Last-level misses per {effects.comparison.op}: {'; '.join(contrasts)}."
    return text
