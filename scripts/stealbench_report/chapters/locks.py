"""The ladder of locks: the problem that each step solves, and its price."""

import contextlib

from ..analysis.contrast import Outcome
from ..spelling import counted
from . import figures
from .chapter import Chapter, slow_runs
from .study import Setting, Study, Unmeasured
from .words import gap, interval, number, percent, time, wait

TITLE = "Which lock?"
EXPERIMENTS = ("lock-fairness",)

# The name, the idea and the price of each.
_LADDER = {
    "tas": ("test-and-set", "Write “taken” again and again, until that finds the lock free.",
            "Each write takes the lock's cache line away from the other cores."),
    "ttas": ("read first", "Only read while waiting, so that all cores can share the line.",
             "At each release, all waiters rush to write."),
    "backoff": ("back off", "Wait longer after each failure, which ends the rush.",
                "The thread that has waited longest tries least often."),
    "ticket": ("ticket", "Take a number, so that nobody is overtaken.",
               "Each release disturbs every waiter."),
    "mcs": ("MCS queue", "Form a queue in which each waiter watches its own flag.",
            "As with tickets, everyone waits if the next in line has no CPU."),
    "futex": ("futex", "Sleep in the kernel, and let running threads overtake.",
              "A sleeper can be overtaken again and again."),
    "mutex": ("our mutex", "The same, but overtaking ends after a short while, and the oldest "
              "sleeper gets its turn.", "Several times as much code."),
}
_NAMES = {**{arm: name for arm, (name, _, _) in _LADDER.items()}, "pthread": "C library"}
_SPINNING = ("tas", "ttas", "backoff", "ticket", "mcs")
_THREADS_A_CPU = 8


def _sweep(study: Study) -> list[Setting]:
    return study.sweep("lock-fairness/ladder", "threads", *_NAMES)


def _with(study: Study, threads_a_cpu: int) -> Setting:
    for each in _sweep(study):
        if each.x == threads_a_cpu * study.cpus:
            return each
    raise Unmeasured("too few numbers of threads were measured")


def _answer(chapter: Chapter, study: Study) -> None:
    clocked = study.setting("lock-fairness/arrivals")
    best = min(_SPINNING, key=clocked.mean)
    threads = clocked.key("threads")
    opening = f"When {threads:.0f} threads on {counted(study.cpus, 'CPU')} share a lock"
    waits = (f"the slowest 1% of waits take {wait(clocked.value('pthread'))} with the C library's "
             f"mutex, which sleeps, and {wait(clocked.value(best))} with the best lock that spins")
    chapter.say("A *lock*, or mutex, lets one thread at a time use some data. Each of the classic "
                "locks solves a problem of the one before. The first five spin while they wait, "
                "and the others sleep. We compare them with the C library's `pthread_mutex_t`, "
                "which is a futex lock.")
    chapter.table(["Lock", "The idea", "The price"], list(_LADDER.values()))
    chapter.summary = (
        f"{opening}, this run could not tell whether it is better to sleep or to spin for it."
        if clocked.ratio(best, "pthread").outcome is Outcome.OPEN else f"{opening}, {waits}.")


def _curves(chapter: Chapter, study: Study) -> None:
    sweep, cpus, fitting = _sweep(study), study.cpus, _with(study, 1)

    def picture(name: str, title: str, *arms: str) -> None:
        chapter.picture(name, title, figures.curves(
            figures.threads_axis(cpus),
            figures.Axis("Uses of the lock a second\n(higher is better)", number),
            {_NAMES[arm]: figures.curve(sweep, arm) for arm in arms}))

    ranked = sorted(_NAMES, key=fitting.mean)
    chapter.say(
        f"Each thread holds the lock for {time(fitting.key('cs'))}, then works alone for "
        f"{time(fitting.key('think'))}. With a CPU for each thread, the locks manage from "
        f"{number(fitting.mean(ranked[0]))} uses a second ({_NAMES[ranked[0]]}) to "
        f"{number(fitting.mean(ranked[-1]))} ({_NAMES[ranked[-1]]}).",
        "Reading first, backing off and MCS all calm a crowd of spinning waiters, so they need "
        "more CPUs than these to show their worth." if cpus < 4 else "")
    last, best = sweep[-1], max(_SPINNING, key=sweep[-1].mean)
    lead = last.ratio("pthread", best)
    picture("unordered", "With many more threads than CPUs, locks that sleep win"
            if lead.outcome is Outcome.ABOVE else "Locks that let threads overtake",
            "pthread", "tas", "ttas", "backoff", "futex", "mutex")
    chapter.say(f"With {last.x:.0f} threads, the C library's mutex manages "
                f"{number(last.mean('pthread'))} uses a second, and the best spinning lock "
                f"{number(last.mean(best))}: a factor of {gap(lead)} "
                f"({interval(lead, turned=True)}).",
                "A spinning lock does well until its holder loses the CPU. Then the waiters use "
                "up the time that the holder needs.", slow_runs(lead))
    collapses = last.mean("ticket") < last.mean("pthread") / 10
    chapter.say_also("The two locks that keep a strict order fare far worse." if collapses else
                     "The next figure has the two locks that keep a strict order.")
    picture("ordered", "Spinning in strict order collapses" if collapses else
            "Locks that serve in order", "pthread", "ticket", "mcs")


def _fairness(chapter: Chapter, study: Study) -> None:
    clocked, crowded = study.setting("lock-fairness/arrivals"), _with(study, _THREADS_A_CPU)
    load = clocked.key("rate") * clocked.key("cs") / 1e9
    chapter.say(
        "Speed is not all. In the same test we counted how many different threads get the lock "
        "within a millisecond. That is low if a lock is unfair, and also if it stalls. A second "
        "test imitates a server: requests arrive by the clock, and need the lock for "
        f"{percent(load)} of the time. There we measured the waits, and the CPUs that were busy.",
        slow_runs(clocked.ratio(min(_SPINNING, key=clocked.mean), "pthread")))
    chapter.table(["Lock", "Threads served in an average ms", "Server: p99 wait",
                   "Server: CPUs busy"], [
        [name, number(crowded.mean(arm, "holders")), wait(clocked.value(arm)),
         f"{clocked.mean(arm, 'cpu_cores'):.1f}"] for arm, name in _NAMES.items()])
    if any(clocked.value(arm).cut_off for arm in _NAMES):
        chapter.say("“At least” marks a lock that fell behind: requests still waited when the "
                    "test ended.")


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
    chapter.advise("Use a lock that sleeps; the C library's is a good default. If no thread may "
                   "wait for long, take one that limits overtaking, as ours does. Never use a "
                   "spinning lock where threads can outnumber CPUs.")
