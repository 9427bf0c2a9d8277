"""Measured effects as plain-text phrases. Whoever lays them out escapes them."""

import re
from collections import Counter

from .. import spelling
from ..analysis.effects import HARDWARE, Effects, Win
from ..analysis.standings import Match
from ..analysis.stats import ALPHA, Estimate
from ..spelling import some

_VERSION = re.compile(r"Java \S+|[A-Za-z][\w -]* \d+(\.\d+)+\S*( \(.*\))?")
_ALL_COUNTERS = ("counters: ", f"{' '.join(HARDWARE)}: ")


def ratio(estimate: Estimate) -> str:
    """`1.25× [1.18, 1.32]`"""
    if estimate.blocks == 0:
        return ""
    if not estimate.enough:
        return f"{spelling.factor(estimate.mean)}× (no interval)"
    low, high = map(spelling.factor, estimate.interval(ALPHA))
    return f"{spelling.factor(estimate.mean)}× [{low}, {high}]"


def times(estimate: Estimate) -> str:
    """A ratio as a factor of at least 1: `1.25× [1.18, 1.32] lower`."""
    lower = estimate.mean < 0
    return f"{ratio(estimate.negated() if lower else estimate)} {'lower' if lower else 'higher'}"


def difference(effects: Effects, cell: int, arms: tuple[str, ...], metric: str) -> str:
    """Of the first arm from the second. With a 0 among the values, it has only a direction."""
    estimate = effects.ratio(cell, arms[0], arms[1], metric)
    return times(estimate).split()[-1] if effects.has_zero(cell, arms, metric) else times(estimate)


def match(found: Match) -> str:
    return (f"{found.metric_name} of {found.arms[0]} "
            f"{difference(found.effects, found.cell, found.arms, found.metric)} "
            f"than {found.arms[1]}")


def capital(text: str) -> str:
    """A name such as p99 keeps its case."""
    return text if re.match(r"\w\d", text) else text[:1].upper() + text[1:]


def at(effects: Effects, cell: int) -> str:
    name = effects.comparison.cell_name(cell)
    return f" at {name}" if name else ""


def where(effects: Effects, cells: list[int]) -> str:
    """A set of cells by the values of one key, if one key tells them from the rest."""
    comparison = effects.comparison
    if len(cells) == len(comparison.cells):
        return " throughout" if len(cells) > 1 else ""
    for key in comparison.varying_keys():
        values = list(dict.fromkeys(comparison.cells[cell].get(key, "") for cell in cells))
        if sum(cell.get(key, "") in values for cell in comparison.cells) == len(cells):
            return f" at {key}={', '.join(values)}"
    if len(cells) > 2:
        return f" in {len(cells)} of {len(comparison.cells)} settings"
    return f" at {' and at '.join(map(comparison.cell_name, cells))}"


def both_values(effects: Effects, cell: int, arms: tuple[str, ...], metric: str) -> str:
    return " against ".join(effects.quantity(effects.value(cell, arm, metric)[0], metric)
                            for arm in arms)


def margin(effects: Effects, win: Win) -> str:
    arms = (win.arm, win.over)
    if effects.has_zero(win.cell, arms):
        values = both_values(effects, win.cell, arms, effects.comparison.metric)
        return f"{values} for {win.over}"
    return f"{ratio(win.advantage)} over {win.over}"


def ties(effects: Effects, win: Win, level: float) -> str:
    arms = effects.level_with(win, level)
    return f"; level there with {some(arms)}" if arms else ""


def cpu_cost(effects: Effects, win: Win) -> str:
    """The winner's CPU time for each operation, as a multiple of the loser's."""
    cost = effects.ratio(win.cell, win.arm, win.over, "cpu_ns_per_op")
    return f"{spelling.factor(cost.mean)}×" if cost.enough else ""


def wins(effects: Effects, level: float) -> list[str]:
    """A sentence for each arm that wins somewhere, then the worst loss and the crossovers."""
    comparison = effects.comparison
    found = effects.wins(level)
    measured = [cell for cell in effects.cells if effects.against_baseline(cell)]
    name = comparison.metrics[comparison.metric].label
    sentences: list[str] = []
    for arm, count in Counter(win.arm for win in found).most_common():
        best = max((win for win in found if win.arm == arm), key=lambda win: win.advantage.mean)
        scope = f" in {count} of {len(measured)} settings" if len(measured) > 1 else ""
        cost = cpu_cost(effects, best)
        opening = f"{arm} leads" if sentences else f"On {name}, {arm} leads"
        sentences.append(f"{opening}{scope}, by {'up to ' * (count > 1)}"
                         f"{margin(effects, best)}{at(effects, best.cell)}"
                         f"{f', using {cost} the CPU time' if cost else ''}"
                         f"{ties(effects, best, level)}.")
    if measured and not found:
        sentences.append(f"On {name}, no arm is detectably better than {comparison.baseline}.")
    return sentences + _worst_loss(effects, found, level) + crossovers(effects, level)


def _worst_loss(effects: Effects, told: list[Win], level: float) -> list[str]:
    losses = [Win(cell, effects.comparison.baseline, arm, advantage.negated())
              for cell in effects.cells for arm, advantage in effects.against_baseline(cell).items()
              if advantage.sign(level) < 0]
    worst = max(losses, key=lambda loss: loss.advantage.mean, default=None)
    if worst is None or worst in told:
        return []
    return [f"The largest loss is that of {worst.over}{at(effects, worst.cell)}: "
            f"{worst.arm} wins by {margin(effects, worst)}."]


def crossovers(effects: Effects, level: float) -> list[str]:
    comparison = effects.comparison
    places: dict[str, list[str]] = {}
    for key, before, after in effects.crossovers(level):
        low, high = (comparison.cells[win.cell][key] for win in (before, after))
        change = f"from {before.arm} to {after.arm} between {key}={low} and {key}={high}"
        places.setdefault(change, []).append(comparison.cell_name(before.cell, without=key))
    name = comparison.metrics[comparison.metric].label
    return [f"Crossover in {name}{f' at {some(shared)}' if shared[0] else ''}: "
            f"the lead passes {change}."
            for change, shared in places.items()]


def keys(effects: Effects) -> str:
    comparison = effects.comparison
    return " ".join(f"“{key}”: {comparison.help[key].rstrip('.')}."
                    for key in comparison.varying_keys() if comparison.help.get(key))


def gaps(effects: Effects) -> list[str]:
    """The trials that gave no measurement, and why."""
    comparison = effects.comparison
    sentences = []
    for (status, note), rows in comparison.failures().groupby(["status", "note"]):
        places = [f"{arm}{at(effects, cell)}" for arm, cell in zip(rows["arm"], rows["cell"])]
        where = "all" if len(rows) == len(comparison.trials) else some(sorted(set(places)))
        sentences.append(f"{status}, {trials(len(rows))} ({where}){f': {note}' if note else ''}")
    if comparison.missing_trials():
        sentences.append(f"not run, {trials(comparison.missing_trials())} of the plan")
    return sentences


def _note_parts(effects: Effects) -> list[str]:
    rows = effects.comparison.trials
    notes = set(rows.loc[rows["status"] == "ok", "note"])
    return sorted({part.strip() for note in notes for part in note.split("; ") if part})


def versions(effects: Effects) -> list[str]:
    return [part for part in _note_parts(effects) if _VERSION.fullmatch(part)]


def notes(effects: Effects, shown: list[str]) -> list[str]:
    """What the trials noted, except what the first screen says or no column here depends on."""
    comparison = effects.comparison
    counted = (comparison.values("cycles_per_op") >= 0).any()
    found = []
    if (comparison.measured()["ops"] == "0").any():
        found.append("a trial without an operation counts as one with at "
                     "least one, which flatters the arm")
    for part in _note_parts(effects):
        withheld = re.fullmatch(r"(\w+) needs \d+ samples", part)
        if not (_VERSION.fullmatch(part) or (part.startswith(_ALL_COUNTERS) and not counted)
                or part.startswith(("user mode only: ", "simulated only once"))
                or part == "no operation fell inside the window"
                or (withheld and withheld[1] not in shown)):
            found.append(part)
    return found


def trials(count: int) -> str:
    return f"{count} trial{'s' * (count != 1)}"
