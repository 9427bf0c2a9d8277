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
_P99 = figures.Axis("Time for 99% of requests\n(lower is better)", time, "ns")
_CURES = {
    "hogs": ("None", ""),
    "bulkhead": ("A separate pool for the computations", "You must know which work is long"),
    "8-carriers": ("Eight OS threads in place of two", "Fails with eight computations"),
    "guarded": ("Spare OS threads (our default)", "A thread that watches the others"),
    "nudged": ("Spares, and interrupting the computations", "It takes a signal from your program"),
}


def _cures(study: Study) -> Setting:
    return study.setting("tail-latency/cures")


def _guarded(study: Study) -> Setting:
    """Runs of format 1 and 2 measured our default beside the peers."""
    cures = _cures(study)
    return cures if "guarded" in cures.effects.comparison.arms else study.setting(
        "tail-latency/runtimes")


def _percentiles(study: Study) -> figures.Draw:
    lines = {"no computations": (_cures(study), "no-hogs"), "no cure": (_cures(study), "hogs")}
    with contextlib.suppress(Unmeasured):
        lines["our default"] = (_guarded(study), "guarded")
        peers = study.setting("tail-latency/others")
        lines.update({"Java": (peers, "java"), "Go": (peers, "go")})
    curves = {name: percentiles.curve(found) for name, (setting, arm) in lines.items()
              if (found := side_files.histograms(setting.effects.comparison).get(
                  (setting.cell, arm)))}
    curves = {name: curve for name, curve in curves.items() if len(curve[0])}
    if not curves:
        raise Unmeasured(ABSENT)

    def draw(title: str) -> Figure:
        return percentiles.draw(title, "Share of requests within that time",
                                "Time for a request\n(lower is better)", curves)

    return draw


def _answer(chapter: Chapter, study: Study) -> None:
    cures = _cures(study)
    harm, hogs, calm = cures.ratio("hogs", "no-hogs"), cures.value("hogs"), cures.mean("no-hogs")
    length, wrecked = time(cures.key("hog", "hogs")), harm.outcome is Outcome.ABOVE
    chapter.say(
        "The *tail* is the slowest requests; we give the time within which 99% of them finish. "
        "Each request here is a *virtual thread*, a light thread that a library runs on a few "
        f"threads of the operating system (OS). Requests of {time(cures.key('service'))} arrive at "
        f"random, {number(cures.key('rate'))} a second, on two OS threads. Two more virtual "
        f"threads compute for {length} at a time. As in Java, nothing interrupts them.")
    with contextlib.suppress(Unmeasured):
        chapter.picture("percentiles", "Two long computations hold up the short requests"
                        if wrecked else "The time for a request", _percentiles(study))
    chapter.say(slow_runs(harm))
    chapter.summary = chapter.answer("hog_p99_jdk_ns", hogs, (
        f"Two computations of {length} that never give up their threads raise the time for 99% of "
        f"short requests from {time(calm)} to {wait(hogs)}." if wrecked else
        f"Two computations of {length} were not shown to delay short requests: 99% of those took "
        f"up to {wait(hogs)} beside them, and {time(calm)} without."))


def _timeline(chapter: Chapter, study: Study) -> None:
    if _cures(study).ratio("hogs", "no-hogs").outcome is not Outcome.ABOVE:
        return
    traced = study.setting("tail-latency/timeline")
    chapter.say("The requests are not slow. They are stuck: while the computations hold both OS "
                "threads, nothing else can run. Here is one run with shorter computations and "
                "fewer requests.")
    chapter.picture("timeline", "A request waits until a computation ends", figures.timelines(
        traced, {"jdk": "No cure", "guarded": "With a spare OS thread"}, ("hog", "request"),
        "thread", "Grey: a computation. Orange: a request waits. Blue: it runs."))


def _lengths(chapter: Chapter, study: Study) -> None:
    sweep = study.sweep("tail-latency/hog-length", "hog", "jdk")
    tails = [each.mean("jdk") for each in sweep]
    limit = crossing([each.x for each in sweep], tails, HARMLESS_NS)
    follows = 1 / 2 < tails[-1] / sweep[-1].x < 3
    chapter.say("How long is too long? We varied the length of the computations.")
    chapter.picture("lengths", "Without a cure, the tail is as long as one computation" if follows
                    else "The tail, by the length of a computation", figures.curves(
                        figures.Axis("Length of one computation", time), _P99,
                        {"our default": figures.curve(sweep, "guarded"),
                         "no cure": figures.curve(sweep, "jdk")},
                        ticks=[10.0 ** n for n in range(5, 10)]))
    chapter.say(
        f"Short computations are harmless: below about {time(limit)}, they leave 99% of requests "
        f"under {time(HARMLESS_NS)}." if not math.isnan(limit) else
        f"Computations of up to {time(sweep[-1].x)} left 99% of requests under {time(HARMLESS_NS)}."
        if max(tails) < HARMLESS_NS else
        f"No length was harmless: even beside computations of {time(sweep[0].x)}, the time for 99% "
        f"of requests was {time(tails[0])}.")


def _default(chapter: Chapter, study: Study) -> None:
    guarded = _guarded(study).value("guarded")
    chapter.say("For long ones there are several cures. Our own scheduler, by default, notices an "
                "OS thread that is held for long and starts a spare.",
                chapter.answer("hog_p99_guarded_ns", guarded, (
                    f"With spare threads, the time for 99% of requests is {wait(guarded)}.")))


def _prices(chapter: Chapter, study: Study) -> None:
    cures = _cures(study)
    before = cures.mean("hogs", "hog_cores")
    if before <= 0:
        raise Unmeasured("the computations got nothing done")
    chapter.table(["Cure", "99% of requests within", "The computations' speed", "Other price"], [
        [name, wait(cures.value(arm)), percent(cures.mean(arm, "hog_cores") / before), price]
        for arm, (name, price) in _CURES.items() if cures.has(arm)])
    chapter.counters("for each request, with the computations", {
        name: (cures, arm) for arm, name in (("hogs", "No cure"), ("guarded", "Spare OS threads"))})


def _floor(chapter: Chapter, study: Study) -> None:
    cures = _cures(study)
    near = cures.mean("guarded") < 1.5 * cures.mean("os-threads")
    chapter.say(
        "What remains is the wait for a CPU, which the computations keep busy." if near else
        "Some of what remains is our scheduler's own delay.",
        "With plain OS threads for everything, and no scheduler of ours, 99% of requests take up "
        f"to {wait(cures.value('os-threads'))}. All these times count from when a request was due, "
        "and the thread that sends it can be late too. Counted from when it was sent, our default "
        f"takes {time(cures.mean('guarded', 'p99_from_issue_ns'))} and plain threads "
        f"{time(cures.mean('os-threads', 'p99_from_issue_ns'))}.")


def _defences(chapter: Chapter, study: Study) -> None:
    cures = _cures(study)
    rows = {"Start a spare thread": (cures.mean("guarded"), cures.mean("no-spares")),
            "Interrupt computations\n(optional)": (cures.mean("nudged"), cures.mean("guarded"))}
    with contextlib.suppress(Unmeasured):
        busy = study.setting("starvation/policy")
        rows["Look at the shared queue\nwhile busy (next chapter)"] = (
            busy.mean("guarded"), busy.mean("jdk"))
    chapter.picture("defences", "What each defence of our scheduler buys", figures.dots(
        figures.Axis("Wait of the slowest work (lower is better)", time, "ns"), rows,
        ("with it", "without")))


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("what long computations do to short requests", "hog_p99_jdk_ns"):
        _answer(chapter, study)
    measured = bool(chapter.blocks)
    if measured:
        with chapter.part("where the requests wait"):
            _timeline(chapter, study)
        with chapter.part("how short a harmless computation is"):
            _lengths(chapter, study)
    with chapter.part("what spare threads achieve", "hog_p99_guarded_ns"):
        _default(chapter, study)
    if measured:
        with chapter.part("what the cures cost"):
            _prices(chapter, study)
        with chapter.part("how plain threads compare"):
            _floor(chapter, study)
        with chapter.part("what each defence buys"):
            _defences(chapter, study)
        chapter.advise("Keep long computations off the threads that serve requests, or cut them "
                       "into short pieces. If you cannot tell which work is long, use a scheduler "
                       "that starts spare threads.")
