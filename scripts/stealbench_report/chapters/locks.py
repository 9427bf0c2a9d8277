"""The ladder of locks: the problem that each step solves, and its price."""

import contextlib

from ..analysis.contrast import Outcome
from . import figures
from .chapter import Chapter, slow_runs
from .study import Setting, Study, Unmeasured
from .words import number, percent, time, times, wait

TITLE = "Which lock?"
EXPERIMENTS = ("lock-fairness",)

# The name, the idea and the price of each.
_LADDER = {
    "tas": ("test-and-set", "Write “taken” until it was free before.",
            "Every try takes the cache line from the other cores."),
    "ttas": ("read first", "Only read while waiting, so the line stays in every cache.",
             "All waiters rush at each release."),
    "backoff": ("back off", "Stay away longer after each failure, which ends the rush.",
                "Whoever has waited longest tries least often."),
    "ticket": ("ticket", "Take a number, so that nobody is overtaken.",
               "All wait if the next in line has no CPU."),
    "mcs": ("MCS queue", "Queue up, and each watch a word of its own, so a release disturbs one.",
            "The same: all wait for the next in line."),
    "futex": ("futex", "Sleep in the kernel, which frees the CPU for the holder.",
              "A wake-up is slow, and running threads overtake the sleeper."),
    "pthread": ("pthread", "The C library's mutex, which is a futex lock.", "The same."),
    "mutex": ("our mutex", "Sleep, but give each waiter a turn with the lock.",
              "More code, and more CPU time."),
}
_NAMES = {arm: name for arm, (name, _, _) in _LADDER.items()}
_SPINNING = ("tas", "ttas", "backoff", "ticket", "mcs")
_THREADS_A_CPU = 8


def _sweep(study: Study) -> list[Setting]:
    return study.sweep("lock-fairness/ladder", "threads", *_LADDER)


def _with(study: Study, threads_a_cpu: int) -> Setting:
    for each in _sweep(study):
        if each.x == threads_a_cpu * study.cpus:
            return each
    raise Unmeasured("too few numbers of threads were measured")


def _answer(chapter: Chapter, study: Study) -> None:
    crowded = _with(study, _THREADS_A_CPU)
    best = max(_SPINNING, key=crowded.mean)
    lead = crowded.ratio("pthread", best)
    chapter.say("A *lock*, or mutex, lets one thread at a time use some data. Each of the classic "
                "locks solves a problem of the one before. The first five spin while they wait, "
                "and the others sleep.")
    chapter.table(["Lock", "The idea", "The price"], list(_LADDER.values()))
    chapter.say(slow_runs(lead))
    chapter.summary = {
        Outcome.ABOVE: "With eight threads for each CPU, the C library's mutex, which sleeps, gets "
                       f"{times(lead)} as much done as the best lock that only spins.",
        Outcome.BELOW: "Even with eight threads for each CPU, the best lock that only spins gets "
                       f"{times(lead)} as much done here as the C library's mutex, which sleeps.",
    }.get(lead.outcome, "With eight threads for each CPU, this run could not tell the C library's "
          "mutex, which sleeps, from the best lock that only spins.")


def _curves(chapter: Chapter, study: Study) -> None:
    sweep, cpus, fitting = _sweep(study), study.cpus, _with(study, 1)

    def picture(name: str, title: str, *arms: str) -> None:
        chapter.picture(name, title, figures.curves(
            figures.threads_axis(cpus),
            figures.Axis("Uses of the lock a second\n(higher is better)", number),
            {_NAMES[arm]: figures.curve(sweep, arm) for arm in arms}))

    ranked = sorted(_LADDER, key=fitting.mean)
    chapter.say(
        f"Each thread holds the lock for {time(fitting.key('cs'))}, then works alone for "
        f"{time(fitting.key('think'))}. With a CPU for each thread, the locks manage from "
        f"{number(fitting.mean(ranked[0]))} uses a second ({_NAMES[ranked[0]]}) to "
        f"{number(fitting.mean(ranked[-1]))} ({_NAMES[ranked[-1]]}).",
        "Reading first, backing off and MCS all calm a crowd of spinning waiters, so it takes more "
        "CPUs than these to show their worth." if cpus < 4 else "")
    fades = sweep[-1].mean("tas") < sweep[-1].mean("pthread") / 1.5
    picture("unordered", "Once threads outnumber CPUs, locks that sleep win" if fades else
            "Locks that let threads overtake", "pthread", "tas", "ttas", "backoff", "futex",
            "mutex")
    collapses = sweep[-1].mean("ticket") < sweep[-1].mean("pthread") / 10
    picture("ordered", "Spinning in strict order collapses" if collapses else
            "Locks that serve in order, beside pthread's", "pthread", "ticket", "mcs")
    chapter.say("A spinning thread can use up the very CPU that the lock's holder needs, or in an "
                "ordered lock, the next in line." if fades or collapses else "")


def _fairness(chapter: Chapter, study: Study) -> None:
    clocked = study.setting("lock-fairness/arrivals")
    crowded = _with(study, int(clocked.key("threads") / study.cpus))
    load = clocked.key("rate") * clocked.key("cs") / 1e9
    chapter.say(
        f"Speed is not all. The table is for {crowded.x:.0f} threads. Its second column shows how "
        "fair a lock is: how many different threads get it within a millisecond when all want it. "
        "For the last two, requests arrive by the clock, as in a server, and keep the lock busy "
        f"{percent(load)} of the time.")
    chapter.table(["Lock", "Threads served in 1 ms", "99% of waits within", "CPUs in use"], [
        [name, number(crowded.mean(arm, "holders")), wait(clocked.value(arm)),
         f"{clocked.mean(arm, 'cpu_cores'):.1f}"] for arm, name in _NAMES.items()])


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("how the classic locks compare"):
        _answer(chapter, study)
    if not chapter.blocks:
        return
    with chapter.part("how the locks scale"):
        _curves(chapter, study)
    with chapter.part("how fair the locks are"):
        _fairness(chapter, study)
    if study.counts_the_kernel:
        with contextlib.suppress(Unmeasured):
            chapter.counters("for each use", {name: (_with(study, 1), arm)
                                              for arm, name in _NAMES.items()})
    chapter.advise("Use a lock that sleeps, such as the C library's. Take a spin lock only where "
                   "each thread has a CPU to itself, and a fair one only if you have seen a thread "
                   "starve.")
