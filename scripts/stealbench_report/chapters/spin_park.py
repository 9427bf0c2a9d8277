"""Whether a waiting thread should spin or sleep: the break-even wait, crowding, idle workers."""

import contextlib
import math

from ..analysis.contrast import Outcome
from . import figures
from .chapter import Chapter, slow_runs
from .machine import wake_up
from .study import Setting, Study, Unmeasured, crossing
from .words import confidence, number, time

TITLE = "Spin or park?"
EXPERIMENTS = ("spin-park",)

_TERMS = ("A thread that finds a lock taken can *spin*, checking it again and again, or *park*, "
          "sleeping until the owner wakes it.")
_NAMES = {"park": "park", "pause": "spin", "adaptive": "spin, then park"}


def _lines(sweep: list[Setting], *arms: str) -> dict[str, figures.Curve]:
    return {_NAMES[arm]: figures.curve(sweep, arm) for arm in arms
            if any(each.has(arm) for each in sweep)}


def _holds(study: Study) -> list[Setting]:
    study.need_two_cpus()
    return study.sweep("spin-park/crossover", "cs", "park", "pause")


def _break_even(sweep: list[Setting]) -> list[float]:
    """With its interval, which ends where the ends of the ratios' intervals cross. NaN unless
    spinning is shown to be cheaper at the start of the sweep, and parking at its end."""
    costs = [each.ratio("pause", "park") for each in sweep]
    if (costs[0].outcome, costs[-1].outcome) != (Outcome.BELOW, Outcome.ABOVE):
        return [math.nan] * 3
    xs = [each.x for each in sweep]
    middle, high, low = (crossing(xs, ys, 1) for ys in zip(*(each.figures() for each in costs)))
    return [middle, min(low, middle), max(high, middle)]


def _no_break_even(sweep: list[Setting]) -> tuple[str, str]:
    """The summary and the figure's title."""
    outcomes = [each.ratio("pause", "park").outcome for each in sweep]
    span = f"from {time(sweep[0].x)} to {time(sweep[-1].x)}"
    if outcomes[-1] is Outcome.BELOW and Outcome.ABOVE not in outcomes:
        return (f"Spinning in a loop never cost more CPU time than sleeping (parking), for waits "
                f"{span}.", "Parking never paid")
    if outcomes[0] is Outcome.ABOVE and Outcome.BELOW not in outcomes:
        return (f"Sleeping (parking) never cost more CPU time than spinning in a loop, for waits "
                f"{span}.", "Spinning never paid")
    return (f"This run could not tell at which wait sleeping (parking) starts to cost less than "
            f"spinning in a loop: {span}, the two do not cross clearly.",
            "The curves do not cross clearly")


def _why(study: Study, even: float) -> str:
    reason = ("Both curves include the holder's work. On top of that, spinning costs as much as "
              "the wait lasts, while parking costs one sleep and one wake-up.")
    try:
        cost = wake_up(study).mean("park")
    except Unmeasured:
        return reason
    if 1 / 2.5 < even / cost < 2.5:
        return f"{reason} So they break even near the cost of a wake-up: {time(cost)} here."
    return (f"{reason} They usually break even near the delay of a wake-up, but here that is "
            f"{time(cost)}: the delay and the CPU time that it costs are not the same thing.")


def _answer(chapter: Chapter, study: Study) -> None:
    sweep = _holds(study)
    short, long = sweep[0], sweep[-1]
    even, low, high = _break_even(sweep)
    summary, title = _no_break_even(sweep) if math.isnan(even) else (
        f"A waiting thread should spin in a loop for up to about {time(even)}, and then sleep "
        "(park): from there on, sleeping costs less CPU time.",
        f"Spinning is cheaper below about {time(even)}")
    chapter.say(_TERMS, "We let two threads share a lock, so that each waits about as "
                "long as the other holds it.")
    chapter.picture("break-even", title, figures.curves(
        figures.Axis("Time for which the lock is held", time),
        figures.Axis("CPU time for each use\n(lower is better)", time, "ns"),
        _lines(sweep, "park", "pause"), {"break-even": even}, [10.0 ** n for n in range(2, 7)]))
    speeds = [number(short.mean(arm, "ops_per_s")) for arm in ("pause", "park")]
    chapter.say(
        f"When the lock is held for {time(short.x)}, spinning threads use it {speeds[0]} times a "
        f"second, and parking ones {speeds[1]} times. At {time(long.x)}, each use costs "
        f"{time(long.mean('pause'))} of CPU time with spinning and {time(long.mean('park'))} with "
        "parking.", slow_runs(short.ratio("pause", "park")))
    if not math.isnan(even):
        within = "" if math.isnan(low + high) else (
            f" ({confidence(short.ratio('pause', 'park'))} {time(low)} to {time(high)})")
        chapter.say_also(f"The two cost the same at {time(even)}{within}. {_why(study, even)}")
    # Parking costs mostly in the kernel, so counts without it would favour parking.
    if study.counts_the_kernel:
        chapter.counters("for each use", {f"{_NAMES[arm].capitalize()}, held for {time(each.x)}": (
            each, arm) for each in (short, long) for arm in ("pause", "park")})
    chapter.summary = chapter.answer("spin_park_break_even_ns", (even, low, high), summary)


def _crowding(chapter: Chapter, study: Study) -> None:
    sweep = study.sweep("spin-park/oversubscribed", "threads", "park", "pause")
    if len(sweep) < 2 or sweep[0].x != study.cpus:
        raise Unmeasured("too few numbers of threads were measured")
    collapsed = [each for each in sweep[1:] if each.mean("pause") < each.mean("park") / 3
                 and each.ratio("pause", "park").outcome is Outcome.BELOW]
    crowded = collapsed[0] if collapsed else sweep[-1]
    title = ("Spinning did not collapse here" if not collapsed else
             "One thread too many, and spinning in line collapses" if crowded.x == study.cpus + 1
             else "With too many threads, spinning in line collapses")
    chapter.say("That holds while each thread has a CPU." if chapter.blocks else _TERMS,
                "Here we add threads to a lock that serves its waiters strictly in order, and "
                f"is held for {time(crowded.key('cs'))}.")
    chapter.picture("crowding", title, figures.curves(
        figures.threads_axis(study.cpus),
        figures.Axis("Uses of the lock a second\n(higher is better)", number),
        _lines(sweep, "park", "pause", "adaptive")))
    chapter.say(
        f"With a CPU for each thread, spinning manages {number(sweep[0].mean('pause'))} uses a "
        f"second. With {crowded.x:.0f} threads it manages {'only ' * bool(collapsed)}"
        f"{number(crowded.mean('pause'))}, against {number(crowded.mean('park'))} with parking.",
        "When the next in line has no CPU, the others spin on theirs until the kernel gives it "
        "one, which takes milliseconds." if collapsed else "",
        f"Spinning briefly and then parking manages {number(crowded.mean('adaptive'))} there, and "
        f"{number(sweep[-1].mean('adaptive'))} with {sweep[-1].x:.0f} threads."
        if crowded.has("adaptive") and sweep[-1].has("adaptive") else "",
        slow_runs(crowded.ratio("park", "pause")))


def _idle_workers(chapter: Chapter, study: Study) -> None:
    study.need_two_cpus()
    sweep = study.sweep("spin-park/idle-workers", "interval", "park", "pause")
    paces = sweep[:1] + sweep[1:][-1:]
    chapter.say(
        "A pool's idle worker has the same choice while it waits for a task.",
        "Spinning starts the task sooner, and the price is CPU time."
        if paces[-1].ratio("park", "pause").outcome is Outcome.ABOVE else
        "Spinning was not shown to start the task sooner.",
        "A brief spin helps only if the task comes before the spin ends. The table gives the delay "
        "until a task starts, and how many CPUs the worker and the sender keep busy.")
    chapter.table(["An idle worker that", *(f"A task every {time(each.x)}" for each in paces)], [
        [label, *(f"{time(each.mean(arm))}, for {each.mean(arm, 'cpu_cores'):.2f} CPUs"
                  for each in paces)]
        for arm, label in (("pause", "spins"), ("adaptive", "spins briefly, then parks"),
                           ("park", "parks"))])


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("when a waiting thread should stop spinning and sleep",
                      "spin_park_break_even_ns"):
        _answer(chapter, study)
    with chapter.part("what happens with more threads than CPUs"):
        _crowding(chapter, study)
    with chapter.part("what spinning buys an idle worker"):
        _idle_workers(chapter, study)
    with contextlib.suppress(Unmeasured):
        even = _break_even(_holds(study))[0]
        chapter.advise(("Spin briefly, then park." if math.isnan(even) else
                        f"Spin for about {time(even)}, then park. A short wait then costs no "
                        "wake-up, and a long one costs about twice what parking at once would.")
                       + " Spin without end only on a CPU that nothing else needs.")
