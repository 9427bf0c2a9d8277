"""What long computations do to the slowest requests, and what each cure costs."""

import contextlib
import math

from matplotlib.figure import Figure

from ..analysis.contrast import Outcome
from ..load import side_files
from ..plots import percentiles
from . import figures
from .chapter import Chapter, slow_runs
from .study import ABSENT, Setting, Study, Unmeasured, crossing
from .words import number, percent, time, wait

TITLE = "What wrecks the tail?"
EXPERIMENTS = ("tail-latency",)

HARMLESS_NS = 1e6
_CURES = {
    "hogs": ("None", ""),
    "bulkhead": ("A separate pool for the computations", "You must know which work is long"),
    "8-carriers": ("Eight OS threads, not two", "Fails once computations hold all eight"),
    "os-threads": ("An OS thread for everything", "OS threads are slow to start, and large"),
    "guarded": ("Spare OS threads (our default)", "One more thread, to watch the others"),
    "nudged": ("Spares, and interrupting the computations", "The library needs a Unix signal"),
}


def _cures(study: Study) -> Setting:
    return study.setting("tail-latency/cures")


def _guarded(study: Study) -> Setting:
    """Runs of format 1 and 2 measured our default beside the peers."""
    cures = _cures(study)
    return cures if "guarded" in cures.effects.comparison.arms else study.setting(
        "tail-latency/runtimes")


def _percentiles(study: Study) -> figures.Draw:
    lines = {"ours, no computations": (_cures(study), "no-hogs"),
             "ours, run as in Java": (_cures(study), "hogs")}
    with contextlib.suppress(Unmeasured):
        peers = study.setting("tail-latency/others")
        lines.update({"Java": (peers, "java"), "Go": (peers, "go")})
    curves = {name: percentiles.curve(found) for name, (setting, arm) in lines.items()
              if (found := side_files.histograms(setting.effects.comparison).get(
                  (setting.cell, arm)))}
    curves = {name: curve for name, curve in curves.items() if len(curve[0])}
    if not curves:
        raise Unmeasured(ABSENT)

    def draw(title: str) -> Figure:
        return percentiles.draw(title, "Percentile",
                                "Time for a request\n(lower is better)", curves)

    return draw


def _answer(chapter: Chapter, study: Study) -> None:
    cures = _cures(study)
    harm, hogs, calm = cures.ratio("hogs", "no-hogs"), cures.value("hogs"), cures.mean("no-hogs")
    length, wrecked = time(cures.key("hog", "hogs")), harm.outcome is Outcome.ABOVE
    chapter.say(
        "The *tail* is the slowest requests. Its usual measure is *p99*, the time that the slowest "
        "1% exceed. Each request here is a *virtual thread*: a light thread that a library runs on "
        "a few threads of the operating system (OS), in our case two. Requests of "
        f"{time(cures.key('service'))} arrive at random, {number(cures.key('rate'))} a second. Two "
        f"more virtual threads compute for {length} at a time, and nothing interrupts them.")
    with contextlib.suppress(Unmeasured):
        chapter.picture("percentiles", "Two long computations hold up the short requests"
                        if wrecked else "The time for a request", _percentiles(study))
    chapter.say(slow_runs(harm))
    chapter.summary = chapter.answer("hog_p99_jdk_ns", hogs, (
        f"When two computations of {length} hold all of a server's threads, the slowest 1% of its "
        f"short requests take {wait(hogs)}, up from {time(calm)}." if wrecked else
        f"Two computations of {length} were not shown to delay short requests: the slowest 1% took "
        f"{wait(hogs)} beside them, and {time(calm)} without."))


def _peers(chapter: Chapter, study: Study) -> None:
    peers = study.setting("tail-latency/others")
    found = [sentence.format(wait(peers.value(arm))) for arm, sentence in (
        ("java", "Java never interrupts a virtual thread either, and its p99 is {}."),
        ("go", "Go interrupts a goroutine after about 10 ms, and its p99 is {}."))
        if peers.has(arm)]
    if found:
        chapter.say("We gave the same load to other runtimes, with their default options.", *found,
                    "`make race` also tries them tuned for it.")


def _timeline(chapter: Chapter, study: Study) -> None:
    if _cures(study).ratio("hogs", "no-hogs").outcome is not Outcome.ABOVE:
        return
    traced = study.setting("tail-latency/timeline")
    chapter.say("The requests are not slow. They are stuck: while the computations hold both OS "
                "threads, nothing else can run. Here is one run with shorter computations and "
                "fewer requests. Below it is the same load with a third OS thread, started as a "
                "spare.")
    chapter.picture("timeline", "A request waits until a computation ends", figures.timelines(
        traced, {"jdk": "Two OS threads", "guarded": "With a spare"}, ("hog", "request"),
        "thread", "Grey: a computation. Orange: a request waits. Blue: it runs."))


def _lengths(chapter: Chapter, study: Study) -> None:
    sweep = study.sweep("tail-latency/hog-length", "hog", "jdk")
    tails = [each.mean("jdk") for each in sweep]
    limit = crossing([each.x for each in sweep], tails, HARMLESS_NS)
    follows = 1 / 2 < tails[-1] / sweep[-1].x < 3
    chapter.say("How long is too long? We varied the length of the computations.")
    chapter.picture("lengths", "The tail is about as long as one computation" if follows else
                    "The tail, by the length of a computation", figures.curves(
                        figures.Axis("Length of one computation", time),
                        figures.Axis("p99\n(lower is better)", time, "ns"),
                        {"": figures.curve(sweep, "jdk")}, {"p99 of 1 ms": limit},
                        [10.0 ** n for n in range(5, 10)]))
    chapter.say(
        "A computation is harmless only if it is shorter than the delay that you can accept."
        * follows,
        f"For a p99 of {time(HARMLESS_NS)}, it must be under about {time(limit)}."
        if not math.isnan(limit) else
        f"Computations of up to {time(sweep[-1].x)} kept p99 under {time(HARMLESS_NS)}."
        if max(tails) < HARMLESS_NS else
        f"No length kept p99 under {time(HARMLESS_NS)}: it was {time(tails[0])} even beside "
        f"computations of {time(sweep[0].x)}.")


def _default(chapter: Chapter, study: Study) -> None:
    guarded = _guarded(study).value("guarded")
    chapter.say("For long computations there are several cures. Our own scheduler, by default, "
                "notices an OS thread that is held for long and starts a spare.",
                chapter.answer("hog_p99_guarded_ns", guarded,
                               f"With spare threads, p99 is {wait(guarded)}."))


def _prices(chapter: Chapter, study: Study) -> None:
    cures = _cures(study)
    before = cures.mean("hogs", "hog_cores")
    if before <= 0:
        raise Unmeasured("the computations got nothing done")
    chapter.table(["Cure", "p99", "p99 without the sender's delay", "Speed of the computations",
                   "Other price"], [
        [name, wait(cures.value(arm)), time(cures.maybe(arm, "p99_from_issue_ns").mean),
         percent(cures.mean(arm, "hog_cores") / before), price]
        for arm, (name, price) in _CURES.items() if cures.has(arm)])
    if cures.has("os-threads"):
        chapter.say("No cure can make a CPU free. The thread that sends the requests must wait for "
                    "one too, so it is sometimes late. The first p99 includes that delay, as a "
                    "user would see it, and the second leaves it out. The row for OS threads shows "
                    "what the kernel achieves with no scheduler of ours in the way.")
    chapter.counters("for each request, with the computations", {
        name: (cures, arm) for arm, name in (("hogs", "No cure"), ("guarded", "Spare OS threads"))})


def _defences(chapter: Chapter, study: Study) -> None:
    cures, yielding = _cures(study), study.setting("tail-latency/yielding")
    rows = {name: (setting.mean(having), setting.mean(lacking))
            for name, setting, having, lacking in (
                ("Start a spare thread", cures, "guarded", "no-spares"),
                ("Let requests in between\ncomputations that yield", yielding, "guarded", "jdk"),
                ("Ask the kernel to favour\nthreads that wake", cures, "guarded", "os-threads"),
                ("Interrupt computations\n(off by default)", cures, "nudged", "guarded"))}
    chapter.say("The next figure shows p99 with and without each defence of our scheduler. It "
                "starts spare threads. It lets requests in between computations that yield to each "
                f"other and never rest, which we tested with ones of {time(yielding.key('hog'))}. "
                "It asks the kernel to favour threads that wake, which we set against plain OS "
                "threads. And on request, it interrupts computations.",
                "Requests that still wait after a second are given up, so a dot near there means "
                "“never”." * (cures.value("no-spares").cut_off or yielding.value("jdk").cut_off))
    chapter.picture("defences", "What each defence buys", figures.dots(
        figures.Axis("p99 (lower is better)", time, "ns"), rows, ("with it", "without")))


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("what long computations do to short requests", "hog_p99_jdk_ns"):
        _answer(chapter, study)
    measured = bool(chapter.blocks)
    if measured:
        with chapter.part("how Java and Go fare"):
            _peers(chapter, study)
        with chapter.part("where the requests wait"):
            _timeline(chapter, study)
        with chapter.part("how short a harmless computation is"):
            _lengths(chapter, study)
    with chapter.part("what spare threads achieve", "hog_p99_guarded_ns"):
        _default(chapter, study)
    if measured:
        with chapter.part("what the cures cost"):
            _prices(chapter, study)
        with chapter.part("what each defence buys"):
            _defences(chapter, study)
        chapter.advise("Keep long computations off the threads that serve requests, or cut them "
                       "into short pieces. If you cannot tell which work is long, use a scheduler "
                       "that starts spare threads.")
