"""In which order a worker should run its own tasks, and why the cache decides that."""

import contextlib
import math

from ..analysis.contrast import Contrast, Outcome
from . import figures, machine
from .chapter import Chapter, slow_runs
from .study import Setting, Study, Unmeasured
from .words import as_long, interval, number, size, times

TITLE = "LIFO or FIFO?"
EXPERIMENTS = ("lifo-fifo",)

# A cause is shown if taking it away leaves at most this share of the effect, as a logarithm.
LITTLE = 1 / 3


def _gain(setting: Setting) -> Contrast:
    return setting.ratio("fifo", "lifo")


def _sweep(study: Study, name: str) -> list[Setting]:
    return study.sweep(f"lifo-fifo/{name}", "bytes", "lifo", "fifo")


def _beyond_cache(study: Study, name: str = "one-worker") -> Setting:
    largest = _sweep(study, name)[-1]
    if largest.x <= max(study.caches.values(), default=0):
        raise Unmeasured("no data that is larger than the cache was measured")
    return largest


def _vanishes(effect: Contrast, control: Contrast) -> bool:
    return abs(control.estimate.mean) <= LITTLE * abs(effect.estimate.mean)


def _answer(chapter: Chapter, study: Study) -> None:
    largest, smallest = _beyond_cache(study), _sweep(study, "one-worker")[0]
    gain = _gain(largest)
    summary, title = {
        Outcome.ABOVE: ("For divide and conquer on data larger than every cache, running the "
                        f"newest task first (LIFO) is {times(gain)} as fast as oldest first "
                        "(FIFO).",
                        f"LIFO is {times(gain)} as fast beyond the caches"),
        Outcome.BELOW: ("Unusually, on data larger than every cache, running the oldest task first "
                        f"(FIFO) is {times(gain)} as fast here as newest first (LIFO).",
                        f"FIFO is {times(gain)} as fast beyond the caches"),
        Outcome.TIED: ("Running the newest task first (LIFO) or the oldest (FIFO) is equally fast "
                       "here, even on data larger than every cache.",
                       "The order makes no difference beyond the caches"),
        Outcome.OPEN: ("This run was too noisy to tell whether it is faster to run the newest task "
                       "first (LIFO) or the oldest (FIFO).", "The curves are too noisy to tell"),
    }[gain.outcome]
    lines = {"1 worker": figures.ratios(_sweep(study, "one-worker"), "fifo", "lifo")}
    with contextlib.suppress(Unmeasured):
        every = _sweep(study, "all-workers")
        if (workers := every[0].key("threads")) > 1:
            lines[f"{workers:.0f} workers"] = figures.ratios(every, "fifo", "lifo")
    with contextlib.suppress(Unmeasured):
        lines["control"] = figures.ratios(_sweep(study, "control"), "fifo", "lifo")
    chapter.say(
        "A thread pool runs small pieces of work, *tasks*, on a few *worker* threads. Each worker "
        "has a queue of its own, and can take the newest task first (*LIFO*: last in, first out) "
        "or the oldest (*FIFO*). We timed divide and conquer: each task passes over its part of an "
        "array, then hands the two halves to two new tasks.")
    chapter.picture("gain", title, figures.curves(
        figures.Axis("Size of the array (dotted: cache sizes)", size),
        figures.Axis("LIFO's speed against FIFO\n(above 1×, LIFO wins)", lambda x: f"{x:g}×"),
        lines, study.caches, [4.0 ** n for n in range(8, 18)]))
    chapter.say(f"On one worker with {size(smallest.x)} of data, FIFO takes "
                f"{as_long(_gain(smallest))} as LIFO. With {size(largest.x)} it takes "
                f"{as_long(gain)} ({interval(gain)}).", slow_runs(gain))
    chapter.summary = chapter.answer("lifo_gain_beyond_cache", gain.figures(), summary)


def _cause(chapter: Chapter, study: Study) -> None:
    largest, control = _beyond_cache(study), _gain(_beyond_cache(study, "control"))
    gain = _gain(largest)
    text = chapter.answer("lifo_gain_control", control.figures(), (
        "In a control, the same tasks all work on one small block that always stays in the cache, "
        f"and there FIFO takes {as_long(control)} as LIFO."))
    if gain.outcome is not Outcome.ABOVE:
        chapter.say("LIFO is expected to win because it finishes one half of the data while that "
                    "is still in the cache. This run does not show that.", text)
    else:
        chapter.say(
            "LIFO finishes one half before it starts on the other, so a task finds its data in the "
            "cache, where its parent has just left it. FIFO passes over the whole array at every "
            "level, so the data must come from memory each time.",
            machine.cost(study, "memory/levels", "memory", "A lone load from there takes {}, "
                         "though the CPU hides much of that by fetching ahead."), text,
            "So the cache is the cause." if _vanishes(gain, control) else
            "So the cache is not the whole cause here.", slow_runs(control))
    chapter.counters("for each 64 bytes", {"LIFO": (largest, "lifo"), "FIFO": (largest, "fifo")})


def _queues(chapter: Chapter, study: Study) -> None:
    tiny = study.setting("lifo-fifo/fib")
    lifo, fifo = (tiny.mean(arm, "peak_queue") for arm in ("lifo", "fifo"))
    memory = [size(1024 * tiny.mean(arm, "max_rss_kb")) for arm in ("lifo", "fifo")]
    chapter.say("FIFO also needs more room, since all the tasks of a level wait at once."
                if fifo > 2 * lifo else "The order also decides how many tasks wait at once.",
                f"With very small tasks, the queue held {number(fifo)} of them under FIFO and "
                f"{number(lifo)} under LIFO. The program used {memory[1]} of memory against "
                f"{memory[0]}.")


def _joins(chapter: Chapter, study: Study) -> None:
    joined = _gain(study.setting("lifo-fifo/joins"))
    chapter.say("Those tasks end without waiting for their children. A task that does wait for "
                "them (a *join*) runs them itself, newest first.",
                "So it gets LIFO's order whatever the pool is set to: with joins, FIFO took "
                f"{as_long(joined)} as LIFO." if abs(joined.estimate.mean) < math.log(1.15) else
                "So the pool's order should not matter to it. Yet with joins, FIFO took "
                f"{as_long(joined)} as LIFO here ({interval(joined)}).", slow_runs(joined))


def _steals(chapter: Chapter, study: Study) -> None:
    study.need_two_cpus()
    alone, small, large = (study.setting("lifo-fifo/sort", threads=threads, threshold=threshold)
                           for threads, threshold in (("1", "256"), ("2", "256"), ("2", "4096")))
    fifo, lifo = (round(small.mean(arm, "steals_per_op") * small.key("n"))
                  for arm in ("fifo", "lifo"))
    one, two = _gain(alone), _gain(small)
    chapter.say("A quicksort spends most of its time comparing, not waiting for memory. On one "
                f"worker FIFO takes {as_long(one)} as LIFO, and on two it takes {as_long(two)}.",
                slow_runs(two))
    if (two.outcome is Outcome.ABOVE and fifo > 3 * lifo
            and two.estimate.mean > one.estimate.mean + math.log(1.05)):
        chapter.say_also(" ".join([
            "The difference is in *stealing*: a worker with nothing to do takes the other's oldest "
            f"task. Under LIFO that is a large piece, and a sort needs {number(lifo)} steals. "
            f"Under FIFO only small pieces are left, and it needs {number(fifo)}. Each brings data "
            "that lies in the other core's cache.",
            "The gap closes if the sort stops splitting at larger pieces."
            if _vanishes(two, _gain(large)) else "Larger pieces did not close the gap."]))


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("whether the newest or the oldest task should run first",
                      "lifo_gain_beyond_cache"):
        _answer(chapter, study)
    if not chapter.blocks:
        chapter.lacks(chapter.summary, "lifo_gain_control")
        return
    with chapter.part("whether the cache is the cause", "lifo_gain_control"):
        _cause(chapter, study)
    with chapter.part("how long the queues grow"):
        _queues(chapter, study)
    with chapter.part("whether the order matters to tasks that wait for their children"):
        _joins(chapter, study)
    with chapter.part("what a second worker changes"):
        _steals(chapter, study)
    chapter.advise({
        Outcome.ABOVE: "For divide and conquer, use LIFO or let tasks join their children. For "
                       "independent requests, use FIFO: LIFO can starve them.",
        Outcome.BELOW: "Try FIFO for divide and conquer on this machine, if its long queues fit in "
                       "memory.",
        Outcome.TIED: "Choose the order for its other effects: LIFO keeps queues short, and FIFO "
                      "does not starve old tasks.",
        Outcome.OPEN: "Repeat this chapter alone, on an idle machine.",
    }[_gain(_beyond_cache(study)).outcome])
