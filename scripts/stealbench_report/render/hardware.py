"""Sentences about the machine under the results: its placement, clock and cache lines."""

from .. import spelling
from ..analysis import placement, unit_costs
from ..analysis.contrast import exponential
from ..analysis.effects import Effects
from ..analysis.findings import Findings, Question
from ..analysis.unit_costs import Cost, median, numbers
from ..load.model import Comparison, Run
from . import phrases

FOUND_BY_TIMING = "siblings found by timing"
MOST_DEPENDENCES = 3
_WHEN = {"siblings": "were siblings", "near": "shared a cache", "apart": "were two cores",
         "far": "were far apart"}


def _time(ns: float) -> str:
    return spelling.quantity(ns, "ns", 2)


def _found_siblings(comparisons: list[Comparison]) -> int:
    return sum(FOUND_BY_TIMING in note for each in comparisons for note in each.measured["note"])


def _dependence(effects: Effects, found: placement.Dependence) -> str:
    comparison = effects.comparison
    metric, own = comparison.metrics[comparison.metric], found.arm == comparison.baseline
    figures = [(metric.quantity(exponential(estimate.mean)) if own else
                f"{spelling.factor(estimate.mean)}×")
               + f" when they {_WHEN[distance]} ({estimate.blocks} repetitions)"
               for distance, estimate in found.by_distance.items()]
    return phrases.capital(phrases.joined(
        f"{metric.label} of {found.arm}", f"against {comparison.baseline}" * (not own),
        phrases.at(comparison, found.cell), f"was {' and '.join(figures)}."))


def dependence(effects: Effects) -> str:
    found = placement.dependences(effects)[:MOST_DEPENDENCES]
    return phrases.joined("This depends on the placement of the virtual CPUs." * bool(found),
                          *(_dependence(effects, each) for each in found))


def _siblings(question: Question) -> list[str]:
    count = _found_siblings(question.experiment.comparisons)
    if not count:
        return []
    return [f"This virtual machine shows no SMT, but its host sometimes runs two of its CPUs on "
            f"one core. The study waited for such moments, and recognised them because a loop of "
            f"multiplications slowed down while the other CPU multiplied too. It kept "
            f"{spelling.counted(count, 'trial')} in which the CPUs were siblings before "
            "each slice, and still so after at least nine in ten.",
            "None of this is “SMT off”. A CPU that a trial leaves idle runs PAUSE, since the host "
            "would otherwise take it away. PAUSE uses some of the core, so the gain from a second "
            "thread is an upper bound. With two-cores, other guests may share either core."]


def _cycles(question: Question) -> list[str]:
    for comparison in question.experiment.comparisons:
        estimated = numbers(comparison.measured, "est_cycles")
        ghz = median(estimated / numbers(comparison.measured, "cpu_ns"))
        if "est_cycles_per_op" in comparison.show and ghz > 0:
            check = median(numbers(comparison.measured, "cycles") / estimated)
            return [f"Estimated cycles are CPU time at the {ghz:.1f} GHz that a chain of dependent "
                    "additions showed beside each trial."
                    + f" The counter found {check:.2f} cycles for each of them." * (check > 0)]
    return []


def _cost(cost: Cost) -> str:
    cycles = f", or {spelling.digits(cost.cycles, 2)} cycles" * (cost.cycles > 0)
    return (f"{cost.name} takes {_time(cost.ns)}{cycles}. That is as long as "
            f"{spelling.digits(cost.moves, 2)} moves of a cache line between the two CPUs.")


def _costs(run: Run, question: Question) -> list[str]:
    """Each stands on the page that measured it, and all of them on that of the moves."""
    own = question.experiment.comparisons
    about_moves = any(each.workload == "core-to-core" for each in own)
    found = [_cost(cost) for cost in unit_costs.costs(run) if about_moves or cost.source in own]
    predicted, measured = unit_costs.wake_up(run), unit_costs.break_even(run)
    if predicted and measured and (predicted.source in own or measured.source in own):
        found.append(f"Parking should start to save CPU time once a wait outlasts a wake-up, which "
                     f"takes {_time(predicted.ns)}. In a fair lock it did so from a critical "
                     f"section of about {_time(measured.ns)}.")
    return found


def explanations(run: Run, question: Question) -> list[str]:
    return _siblings(question) + _cycles(question) + _costs(run, question)


def summary(findings: Findings) -> str:
    """For the first page."""
    titles = [question.experiment.title for question in findings.questions
              if any(placement.dependences(answer.effects) for answer in question.answers)]
    counters = findings.run.machine.get("counters") or {}
    meaning = (counters.get("meanings") or {}).get("cache_misses")
    counts = (counters.get("events") or {}).get("cache_misses") == "counts"
    return phrases.joined(
        "The host hides SMT, so siblings were found by timing; no arm there is “SMT off”."
        * bool(_found_siblings(list(findings.run.comparisons().values()))),
        f"Some figures depend on the placement of the virtual CPUs: {spelling.some(titles)}."
        * bool(titles), f"“Cache misses” are {meaning} on this CPU." * bool(meaning and counts))
