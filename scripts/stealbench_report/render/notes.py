"""What a reader must know beside one comparison's figures, as plain sentences."""

import re
from collections import Counter

from .. import spelling
from ..analysis import tails
from ..analysis.effects import Effects
from ..analysis.findings import Answer
from ..analysis.standings import Standing
from ..analysis.verdicts import Verdict
from ..load.model import HARDWARE, Comparison
from ..spelling import counted, listed, some
from . import measurements, sentences

MOST_OF_A_KIND = 6
LEAST_NAMED_SHARE = 0.095
_VERSION = re.compile(r"Java \S+|[A-Za-z][\w -]* \d+(\.\d+)+\S*( \(.*\))?")
# What trials note about counters and the like is said once, for the whole run.
_SAID_ELSEWHERE = ("counters: ", f"{' '.join(HARDWARE[:6])}: ", "user mode only: ",
                   "simulated only once")


def _parts(comparison: Comparison) -> list[str]:
    return sorted({part.strip() for note in set(comparison.measured["note"])
                   for part in note.split("; ") if part})


def versions(comparison: Comparison) -> list[str]:
    return [part for part in _parts(comparison) if _VERSION.fullmatch(part)]


def _place(comparison: Comparison, cell: int, arm: str) -> str:
    return " at ".join(filter(None, (arm, comparison.cell_name(cell))))


def _remarks(comparison: Comparison) -> list[str]:
    asked = measurements.asked(comparison)
    return [f"Trials noted: {part}." for part in _parts(comparison)
            if not (_VERSION.fullmatch(part) or part.startswith(_SAID_ELSEWHERE)
                    or re.fullmatch(r"impl=\S+ ignores .*", part)
                    or (withheld := re.fullmatch(r"(\w+) needs \d+ samples", part))
                    and withheld[1] not in asked)]


def _gaps(comparison: Comparison) -> list[str]:
    found = []
    for (status, note), rows in comparison.failures.groupby(["status", "note"]):
        places = {_place(comparison, *each) for each in zip(rows["cell"], rows["arm"])}
        found.append(f"{counted(len(rows), 'trial')} of {some(sorted(places))} ended as "
                     f"'{status}'{note and ': '}{note.rstrip('.')}.")
    if missing := comparison.missing_trials:
        found.append(f"{counted(missing, 'trial')} of the plan did not run.")
    shown = measurements.shown(comparison)
    if absent := [comparison.metrics[name].label for name in measurements.asked(comparison)
                  if shown and name not in shown]:
        found.append(f"Not measured: {listed(absent)}.")
    if measurements.withheld(comparison):
        found.append("Counters are left out: they miss the kernel, where a parked thread "
                     "does much of its work. To count it, run: sudo sysctl "
                     "kernel.perf_event_paranoid=1")
    return found


def _ruled_out(answer: Answer) -> list[str]:
    return [f"Ruled out: {_place(answer.effects.comparison, contest.cell, arm)} "
            f"{'breaks' if each.verdict is Verdict.FAILS else 'is not shown to meet'} "
            f"“{each.line.text}”."
            for contest in (answer.decision.contests if answer.decision else [])
            for arm, each in contest.unmet.items()]


def _starved(effects: Effects) -> list[str]:
    comparison = effects.comparison
    return [f"At {comparison.cell_name(cell)}, work starved with every alternative."
            for cell in effects.cells if effects.starves(cell) and len(effects.cells) > 1]


def _standing(answer: Answer) -> list[str]:
    found = []
    for tuned, peers in ((False, "best peer"), (True, "best tuned peer")):
        if count := Counter(each.standing for each in answer.matches if each.tuned == tuned):
            found.append(f"Against the {peers}, ours is ahead in {count[Standing.AHEAD]} of "
                         f"{counted(count.total(), 'measurement')}, behind in "
                         f"{count[Standing.BEHIND]} and level in {count[Standing.TIED]}.")
    return found


def _causes(effects: Effects) -> list[str]:
    comparison, found = effects.comparison, []
    for cell, arm, shares in tails.splits(effects):
        causes = [f"{share:.0%} {comparison.metrics[part].label}"
                  for part, share in sorted(shares.items(), key=lambda each: -each[1])
                  if share >= min(LEAST_NAMED_SHARE, max(shares.values()))]
        found.append(f"The longest waits with {_place(comparison, cell, arm)} average "
                     f"{sentences.value(effects, cell, arm, tails.WHOLE)}: {', '.join(causes)}.")
    return found


def _simulation(comparison: Comparison) -> list[str]:
    geometry = next(filter(None, comparison.trials.get("sim_cache", [])), "")
    sizes = [spelling.quantity(float(size), "bytes")
             for size in re.findall(r"(?:D1|LL)=([0-9]+)", geometry)]
    return [f"Simulated misses are not measured: they are Valgrind's, for one worker with caches "
            f"of {listed(sizes)} and no prefetching."] * bool(sizes)


def of(answer: Answer) -> list[str]:
    comparison = answer.effects.comparison
    twins = [f"The alternatives {twin} and {arm} are the same configuration."
             for twin, arm in comparison.same_as.items()]
    found = []
    for kind in (_ruled_out(answer), _starved(answer.effects), _standing(answer),
                 _causes(answer.effects), twins, _gaps(comparison), _simulation(comparison),
                 _remarks(comparison)):
        rest = len(kind) - MOST_OF_A_KIND
        found += kind[:MOST_OF_A_KIND] + [f"There are {rest} more like that."] * (rest > 0)
    return found


def setup(comparison: Comparison) -> str:
    """What all arms and cells have in common, as it would be typed."""
    keys = {**comparison.fixed, **comparison.cells[0]}
    return " ".join([comparison.workload, *(f"{key}={value}" for key, value in keys.items()
                                            if key not in comparison.varying_keys())])
