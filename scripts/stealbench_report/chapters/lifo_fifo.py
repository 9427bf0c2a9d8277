"""In which order a worker should run its own tasks, and why the cache decides that."""

import contextlib
import math

from ..analysis.contrast import Contrast, Outcome
from . import figures
from .chapter import Chapter, slow_runs
from .study import Setting, Study, Unmeasured
from .words import factor, interval, number, size, times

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
        Outcome.ABOVE: (f"Running the newest task first (LIFO) is {times(gain)} as fast as oldest "
                        "first (FIFO) once the data outgrows the cache.",
                        f"LIFO is {times(gain)} as fast beyond the cache"),
        Outcome.BELOW: (f"Unusually, running the oldest task first (FIFO) is {times(gain)} as fast "
                        "here as newest first (LIFO) once the data outgrows the cache.",
                        f"FIFO is {times(gain)} as fast beyond the cache"),
        Outcome.TIED: ("Running the newest task first (LIFO) or the oldest (FIFO) is equally fast "
                       "here, even when the data outgrows the cache.",
                       "The order makes no difference beyond the cache"),
        Outcome.OPEN: ("This run was too noisy to tell whether it is faster to run the newest task "
                       "first (LIFO) or the oldest (FIFO).", "The curves are too noisy to tell"),
    }[gain.outcome]
    lines = {"one worker": figures.ratios(_sweep(study, "one-worker"), "fifo", "lifo")}
    with contextlib.suppress(Unmeasured):
        every = _sweep(study, "all-workers")
        if (workers := every[0].key("threads")) > 1:
            lines[f"{workers:.0f} workers"] = figures.ratios(every, "fifo", "lifo")
    with contextlib.suppress(Unmeasured):
        lines["one small block"] = figures.ratios(_sweep(study, "control"), "fifo", "lifo")
    chapter.say(
        "In a work-stealing pool, each worker thread keeps a queue of its own tasks. It can take "
        "the newest first (*LIFO*: last in, first out) or the oldest first (*FIFO*). We timed "
        "divide and conquer: each task passes over its part of an array, then hands the two halves "
        "to two new tasks.")
    chapter.picture("gain", title, figures.curves(
        figures.Axis("Size of the array (dotted: cache sizes)", size),
        figures.Axis("FIFO's time over LIFO's\n(above 1, LIFO wins)", lambda x: f"{x:g}×"),
        lines, study.caches, [4.0 ** n for n in range(8, 18)]))
    chapter.say(f"On one worker, FIFO takes {factor(_gain(smallest).figures()[0])} times as long "
                f"as LIFO with {size(smallest.x)} of data, and {factor(gain.figures()[0])} times "
                f"with {size(largest.x)} ({interval(gain)}).", slow_runs(gain))
    chapter.summary = chapter.answer("lifo_gain_beyond_cache", gain.figures(), summary)


def _cause(chapter: Chapter, study: Study) -> None:
    largest, control = _beyond_cache(study), _gain(_beyond_cache(study, "control"))
    gain = _gain(largest)
    text = chapter.answer("lifo_gain_control", control.figures(), (
        "When the same tasks all work on one small block, which always stays in the cache, FIFO "
        f"takes {factor(control.figures()[0])} times as long as LIFO."))
    if gain.outcome is not Outcome.ABOVE:
        chapter.say("LIFO is expected to win because it finishes one half of the data while that "
                    "is still in the cache. This run does not show that.", text)
    else:
        chapter.say(
            "LIFO finishes one half before it starts on the other, so a task finds its data in the "
            "cache, where its parent has just left it. FIFO passes over the whole array at every "
            "level, and by then the data is gone. To check that, we took the cache out of play.",
            text, "So the cache is the cause." if _vanishes(gain, control) else
            "So the cache is not the whole cause here.", slow_runs(control))
    chapter.counters("for each 64 bytes", {"LIFO": (largest, "lifo"), "FIFO": (largest, "fifo")})


def _queues(chapter: Chapter, study: Study) -> None:
    tiny = study.setting("lifo-fifo/fib")
    lifo, fifo = (tiny.mean(arm, "peak_queue") for arm in ("lifo", "fifo"))
    memory = [size(1024 * tiny.mean(arm, "max_rss_kb")) for arm in ("lifo", "fifo")]
    chapter.say("FIFO also needs more room, since a whole level of the tree waits at once."
                if fifo > 2 * lifo else "The order also decides how many tasks wait at once.",
                f"With very small tasks the queue grew to {number(fifo)} tasks under FIFO and "
                f"{number(lifo)} under LIFO, and the program to {memory[1]} against {memory[0]}.")


def _joins(chapter: Chapter, study: Study) -> None:
    joined = _gain(study.setting("lifo-fifo/joins"))
    ratio = factor(joined.figures()[0])
    if abs(joined.estimate.mean) < math.log(1.15):
        chapter.say("The order does not matter to a task that waits for its two children (a "
                    "*join*). It runs them itself, newest first, whatever the pool's order. There "
                    f"FIFO took {ratio} times as long as LIFO.", slow_runs(joined))
    else:
        chapter.say("A task that waits for its two children (a *join*) runs them itself, so the "
                    f"pool's order should not matter to it. Yet here FIFO took {ratio} times as "
                    f"long as LIFO ({interval(joined)}).")


def _steals(chapter: Chapter, study: Study) -> None:
    study.need_two_cpus()
    alone, small, large = (study.setting("lifo-fifo/sort", threads=threads, threshold=threshold)
                           for threads, threshold in (("1", "256"), ("2", "256"), ("2", "4096")))
    one, two, coarse = (factor(_gain(each).figures()[0]) for each in (alone, small, large))
    fifo, lifo, fewer = (round(each.mean(arm, "steals_per_op") * each.key("n")) for each, arm in (
        (small, "fifo"), (small, "lifo"), (large, "fifo")))
    chapter.say(
        "A quicksort spends its time comparing, so the cache matters less to it. There FIFO takes "
        f"{one} times as long on one worker, and {two} times on two.", slow_runs(_gain(small)))
    if (_gain(small).outcome is Outcome.ABOVE and fifo > 3 * lifo
            and _gain(small).estimate.mean > _gain(alone).estimate.mean + math.log(1.05)):
        chapter.say_also(
            "A worker with nothing to do *steals* the other's oldest task. Under LIFO that is a "
            f"large piece, and {number(lifo)} steals finish the sort. Under FIFO only small pieces "
            f"are left, so it takes {number(fifo)}, and each piece must come from the other core's "
            f"cache. With tasks 16 times as large, FIFO steals {number(fewer)} times and takes "
            f"{coarse} times as long.")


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
        Outcome.ABOVE: "Use LIFO for divide and conquer. Use FIFO for independent requests, which "
                       "LIFO can starve.",
        Outcome.BELOW: "Try FIFO for divide and conquer on this machine, if its long queues fit in "
                       "memory.",
        Outcome.TIED: "Choose the order for its other effects: LIFO keeps queues short, and FIFO "
                      "does not starve old tasks.",
        Outcome.OPEN: "Repeat this chapter alone, on an idle machine.",
    }[_gain(_beyond_cache(study)).outcome])
