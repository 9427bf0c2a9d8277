"""The table of common advice: each piece, its verdict, and the figure that decides it."""

import math
from typing import NamedTuple

from .. import spelling
from ..analysis import verdicts
from ..analysis.findings import Advice, Question
from ..analysis.verdicts import Judgement, Verdict
from . import words
from .study import Study

_VERDICTS = {Verdict.HOLDS: "True", Verdict.FAILS: "False", Verdict.DEPENDS: "Partly",
             Verdict.NO_DIFFERENCE: "No difference", Verdict.INCONCLUSIVE: "Could not tell",
             Verdict.UNTESTABLE: "Not tested"}

# By comparison and `expect` line. {0} is the value of the line's first arm, and {1} of its second.
# A line without words adds nothing to what its neighbours say.
FIGURES = {
    "levels: l1 beats l2 by 2x": "A load takes {0} from L1 and {1} from L2.",
    "levels: l2 beats l3 by 2x": "",
    "levels: l3 beats memory by 2x": "It takes {0} from L3 and {1} from memory.",
    "stolen-data: owner beats thief":
        "Reading fresh data in order takes {1} for 64 bytes on another core, {0} on the same.",
    "sharing: private beats shared by 2x":
        "An addition takes {1} on a shared variable, {0} on a thread's own.",
    "sharing: shared matches adjacent within 1.25x":
        "{1} on separate variables in one cache line, {0} on the same variable.",
    "alone: add beats fence": "{1} for a store and a fence, {0} for an atomic addition.",
    "spin-lock: ttas beats tas": "{0} for each use if it reads first, {1} if not.",
    "distance: siblings beats same-cache": "{0} within a core, {1} to the next.",
    "distance: same-cache beats same-socket": "{0} under one last cache, {1} to another.",
    "distance: same-cache beats other-socket": "{1} to another socket.",
    "one-core: one-core beats two-cores":
        "{0} while two CPUs shared a core, and {1} between two cores.",
    "steps: pause beats yield": "PAUSE takes {0}, and a yield {1}.",
    "steps: yield beats park": "Parking, to let another thread on the same CPU run, takes {1}.",
    "steps: est_cycles_per_op: pause at least 10": "{0} cycles.",
    "steps: est_cycles_per_op: pause at most 100": "",
    "ladder: call beats task-fenced by 5x":
        "{1} with the usual kind of task queue, against {0} for a call.",
    "ladder: task beats task-fenced by 2x":
        "{1} with the fence, and {0} in our queue, which does without.",
    "one-worker: lifo beats fifo where bytes=4*l3":
        "Beyond the caches, 64 bytes take {0} with LIFO and {1} with FIFO.",
    "control: fifo matches lifo within 1.2x where bytes=4*l3":
        "With the data always in the cache, they take {1} and {0}.",
    "fib: peak_queue: lifo beats fifo": "{0} tasks against FIFO's {1}.",
    "crossover: pause beats park where cs=100ns":
        "With a lock held for 100 ns, a use costs {0} of CPU time, and {1} with parking.",
    "crossover: park beats pause where cs=300us":
        "Held for 300 µs, a use costs {0}, and {1} with spinning.",
    "oversubscribed: park beats pause where threads=4*cpus":
        "With four threads a CPU, a lock that keeps order gets {0} uses a second, and {1} with "
        "spinning.",
    "kinds: siblings gains more with kind=memory than kind=compute":
        "A step of pointer chasing goes from {1} to {0}, and one of arithmetic from {3} to {2}.",
    "waiting: pause beats spin": "Work takes {0} beside PAUSE, and {1} beside a bare loop.",
    "cures: no-hogs beats hogs by 10x": "p99 rises from {0} to {1}.",
    "cures: bulkhead beats hogs by 10x": "p99 falls from {1} to {0}.",
    "hog-length: jdk at most 2ms where hog=1ms":
        "At 1 ms, p99 is {0}. We count up to 2 ms as harmless.",
    "more-carriers: 8-carriers at least 25ms": "p99 is {0} with 8 threads and 16 computations.",
    "growth: unserved: lifo-local at least 1": "{0} of 10 tasks never ran.",
    "growth: unserved: fifo-local at most 0": "{0} of 10 starved in a worker's own queue.",
    "growth: unserved: fifo-outside at most 0": "{0} of 10 starved in the shared one.",
    "barging: barging beats fair where threads=4*cores":
        "{0} uses a second, against {1} in strict order.",
    "barging: max_ns: fair beats barging where threads=4*cores":
        "The longest wait is {1}, against {0} in strict order.",
    "barging: max_ns: respinning beats barging where threads=4*cores":
        "The longest wait is {0}, against {1}.",
    "tiny-tasks: pool beats shared-queue":
        "Together, the workers finish a tiny task every {0}, against {1}.",
    "large-tasks: pool beats shared-queue":
        "With large tasks, sorting takes {0} an element against {1}.",
    "scan-start: steal_conflicts_per_op: random beats fixed":
        "{0} tasks meet a collision, against {1}.",
    "threshold: threshold-1024 beats threshold-1":
        "Sorting takes {1} an element in tasks of one, {0} in tasks of 1,024.",
    "threshold: threshold-1024 beats single-task":
        "Sorting takes {1} an element as a single task, {0} in tasks of 1,024.",
    "join-order: newest beats oldest":
        "Summing takes {0} an element, against {1} for oldest first.",
    "completers: completer beats join": "Summing takes {0} an element, against {1} with joins.",
    "parallel-loop: serial beats common where work=500ns": "A loop of {0} takes {1} in parallel.",
    "parallel-loop: common beats serial where work=65us": "One of {1} takes {0}.",
    "sleeping: no-sleepers beats unmanaged by 2x": "p99 rises from {0} to {1}.",
    "sleeping: managed beats unmanaged by 2x": "p99 falls from {1} to {0}.",
    "computing: no-long-tasks beats shared by 2x": "p99 rises from {0} to {1}.",
    "computing: separate beats shared": "A separate pool for them brings it to {0}.",
    "sleepers: jdk-lock beats jdk-pinned by 8x":
        "20 threads that each sleep 50 ms finish in {1} if pinned, and in {0} if not.",
    "waits: jdk at least 256": "{0} OS threads, with calls of 100 ms and a limit of 256.",
    "reads: peak_threads: unlimited at least 8": "From 2 OS threads to {0}.",
    "reads: ctx_involuntary_per_op: cap-of-8 beats unlimited":
        "{1} forced switches for each read, against {0} with 8 threads.",
    "reads: cache_misses_per_op: cap-of-8 beats unlimited":
        "{1} misses for each read, against {0} with 8 threads.",
    "reads: cap-of-8 beats unlimited":
        "A read costs {1} of CPU time, and {0} with at most 8 threads.",
    "reads: 8-permits beats unlimited": "It costs {0} if a semaphore admits 8 reads at a time.",
    "min-runnable: min-2 beats min-1":
        "p99 is {0}, against {1} if the pool waits until none is left.",
}

_SIBLINGS = "It needs a core with two hardware threads."
_SPIN_LOCK = "A spin lock should read before it tries to write"
# What a piece of advice needs, where a machine may lack it.
_NEEDS = {
    _SPIN_LOCK: "It is about many waiters, so it needs four cores.",
    "A grown pool costs cache misses": "It needs hardware counters.",
    "Moving a cache line costs more the further it goes": "It needs CPUs at different distances.",
    "SMT helps memory-bound work more than compute-bound work": _SIBLINGS,
    "PAUSE gives a spinner's share of the core to its sibling": _SIBLINGS,
}


class Row(NamedTuple):
    """All plain text."""

    question: Question
    advice: str
    verdict: str
    figure: str


def _amounts(judgement: Judgement) -> list[str]:
    """The values that it rests on; none if any is missing."""
    contrast, effects = judgement.contrast, judgement.effects
    if not contrast or not contrast.estimate.enough:
        return []
    unit = effects.comparison.metrics[contrast.metric].unit
    values = [effects.value(cell, arm, contrast.metric)
              for cell in contrast.cells for arm in contrast.arms]
    if any(math.isnan(value.mean) for value in values):
        return []
    # Two digits would hide a small difference, and round a count such as 256.
    count = 3 if len(values) == 1 and not unit or 0 < abs(contrast.estimate.mean) < 0.15 else 2
    return ["at least " * value.cut_off + (
        words.number(value.mean, count) if unit in ("", "per_s") else
        spelling.quantity(value.mean, unit, count)) for value in values]


def _figure(advice: Advice) -> str:
    worded, bare = [], []
    for line in advice.lines:
        weakest = verdicts.weakest(line)
        if amounts := _amounts(weakest):
            key = f"{weakest.effects.comparison.name}: {weakest.line.text}"
            worded.append(spelling.capital(FIGURES.get(key, "").format(*amounts)))
            bare.append(f"{' against '.join(amounts[:2])}.")
    # A stored run can have lines that today's experiments lack.
    return " ".join(filter(None, worded)) or "".join(bare[:1])


def _row(question: Question, advice: Advice) -> Row:
    verdict, figure = _VERDICTS[advice.verdict], _figure(advice)
    if not figure and advice.text in _NEEDS:
        verdict, figure = _VERDICTS[Verdict.UNTESTABLE], _NEEDS[advice.text]
    elif advice.verdict is Verdict.UNTESTABLE:
        figure = f"{spelling.capital(verdicts.weakest(advice.judgements).reason.rstrip('.'))}."
    elif not figure:
        figure = "Too few repetitions measured it."
    if advice.slow_runs:
        verdict, figure = f"{verdict} in typical runs", f"{figure} Rare slow runs change that."
    return Row(question, advice.text, verdict, figure)


def rows(study: Study) -> list[Row]:
    found = []
    for name, question in study.questions.items():
        found += [_row(question, each) for each in question.advice
                  if question.experiment.annotated and each.lines]
        if name == "atomics" and all(each.name != "spin-lock"
                                     for each in question.experiment.comparisons):
            found.append(Row(question, _SPIN_LOCK, _VERDICTS[Verdict.UNTESTABLE],
                             _NEEDS[_SPIN_LOCK]))
    return found
