"""What things cost here: the units in which the other chapters explain their results."""

import contextlib
import math

from . import figures
from .chapter import Chapter
from .study import Setting, Study, Unmeasured
from .words import number, size, time

TITLE = "This machine"
EXPERIMENTS = ("memory", "wait-cost")

_SOURCES = {"cycles_per_op": "counted by the hardware", "est_cycles_per_op": "estimated from times"}
# The comparison and the arm that measure each.
_COSTS = {
    "A load from the first cache (L1)": ("memory/levels", "l1"),
    "A load from the second cache (L2)": ("memory/levels", "l2"),
    "A load from the third cache (L3)": ("memory/levels", "l3"),
    "A load from memory": ("memory/levels", "memory"),
    "An atomic addition that no other core disturbs": ("atomics/alone", "add"),
    "Moving a cache line (64 bytes) to another core": ("core-to-core/map", "core-to-core"),
    "PAUSE, the instruction that slows a waiting loop down": ("wait-cost/steps", "pause"),
    "A yield: offering the CPU to other threads": ("wait-cost/steps", "yield"),
    "A wake-up: until a sleeping thread runs on another core": ("wait-cost/wake-up", "park"),
    "A fork in our pool: queuing a task (a small piece of work) and then running it": (
        "fork-cost/ladder", "task"),
    "A steal: another thread takes that task and runs it": ("fork-cost/steal", "steal"),
}


def wake_up(study: Study) -> Setting:
    study.need_two_cpus()
    return study.setting("wait-cost/wake-up")


def cost(study: Study, path: str, arm: str, sentence: str) -> str:
    """Another chapter's sentence with one of the costs in it; nothing if that is not known."""
    try:
        return sentence.format(time(study.setting(path).mean(arm)))
    except Unmeasured:
        return ""


def _cycles(setting: Setting, arm: str) -> str:
    """The metric that has them: counted where there are counters, and else estimated."""
    return "cycles_per_op" if setting.has(arm, "cycles_per_op") else "est_cycles_per_op"


def _loads(chapter: Chapter, study: Study) -> None:
    levels = study.setting("memory/levels")
    l1, l2 = (levels.value(arm, _cycles(levels, arm)) for arm in ("l1", "l2"))
    memory = levels.value("memory")
    chapter.summary = chapter.answer("memory_ns", memory, (
        f"Reading data takes {time(levels.mean('l1'))} from the nearest cache, and "
        f"{time(memory.mean)} from main memory."))
    chapter.say(
        "A CPU keeps the data that it used last in small, fast memories called *caches*.",
        chapter.answer("l1_cycles", l1, f"One read, or load, takes {number(l1.mean)} cycles of the "
                       "CPU's clock from the first cache."),
        chapter.answer("l2_cycles", l2, f"From the second it takes {number(l2.mean)}."))


def _curve(chapter: Chapter, study: Study) -> None:
    # The workload rounds its size down to a power of two.
    loads = {2.0 ** math.floor(math.log2(each.x)): each.value("load")
             for each in study.sweep("memory/sizes", "bytes", "load")}
    slowest, fastest = loads[max(loads)].mean, loads[min(loads)].mean
    chapter.picture("loads", "Loads slow down as data outgrows each cache"
                    if slowest > 2 * fastest else "The size of the data matters little here",
                    figures.curves(
                        figures.Axis("Size of the data (dotted: cache sizes)", size),
                        figures.Axis("Time for one load\n(lower is better)", time, "ns"),
                        {"": loads}, study.caches, [2.0 ** (3 * n + 2) for n in range(4, 12)]))
    last = max(study.caches.values(), default=0)
    inside = [x for x in loads if x <= last / 2]
    if inside and slowest > 2 * fastest and loads[inside[-1]].mean > slowest / 2:
        chapter.say(f"The last cache acts smaller than its {size(last)}: at {size(inside[-1])} a "
                    f"load already takes {time(loads[inside[-1]].mean)}.",
                    "That is common in a virtual machine, which shares this cache with others."
                    if study.machine.get("hypervisor") else "")


def _table(chapter: Chapter, study: Study) -> None:
    rows, clock, source = [], math.nan, ""
    for label, (path, arm) in _COSTS.items():
        with contextlib.suppress(Unmeasured):
            setting = study.setting(path)
            each, metric = setting.mean(arm), _cycles(setting, arm)
            # Elsewhere a count would cover a second thread, or might miss the kernel.
            if (path == "memory/levels" or arm == "pause") and setting.has(arm, metric):
                clock = setting.mean(arm, metric) / each
                source = _SOURCES[metric]
            rows.append([label, time(each), "" if math.isnan(clock) else number(each * clock)])
    if rows:
        chapter.say("The other chapters explain their results with these costs.",
                    source and f"The CPU runs at {clock:.1f} GHz; its cycles are {source}.")
        chapter.table(["What", "Time", "Cycles"], rows)


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("what a load costs", "l1_cycles", "l2_cycles", "memory_ns"):
        _loads(chapter, study)
    with chapter.part("how the cost of a load grows with the data"):
        _curve(chapter, study)
    _table(chapter, study)
    with chapter.part("what PAUSE costs", "pause_cycles"):
        steps = study.setting("wait-cost/steps")
        pause = steps.value("pause", _cycles(steps, "pause"))
        chapter.say(chapter.answer("pause_cycles", pause, (
            f"A thread that waits in a loop with PAUSE checks again every {number(pause.mean)} "
            "cycles.")))
    with chapter.part("what a wake-up costs", "wakeup_ns"):
        parked = wake_up(study).value("park")
        chapter.say_also(chapter.answer("wakeup_ns", parked, (
            f"A thread that sleeps runs again {time(parked.mean)} after another wakes it.")))
