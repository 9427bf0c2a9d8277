"""Old work that never runs while new work keeps coming."""

import contextlib

from . import figures
from .chapter import Chapter
from .study import Setting, Study, Unmeasured
from .words import number, time, wait

TITLE = "What starves?"
EXPERIMENTS = ("starvation",)

_NAMES = {"fifo-local": "FIFO", "lifo-local": "LIFO", "fifo-outside": "FIFO, from outside",
          "guarded-outside": "from outside, cured"}


def _sweep(study: Study) -> list[Setting]:
    return study.sweep("starvation/growth", "duration", "lifo-local", "fifo-local")


def _starves(setting: Setting, arm: str) -> bool:
    """Whether the longest wait is most of the run."""
    return setting.mean(arm, "unserved") > 0 and setting.mean(arm) > setting.key("duration") / 2


def _answer(chapter: Chapter, study: Study) -> None:
    longest = _sweep(study)[-1]
    lifo, fifo = (longest.mean(arm) for arm in ("lifo-local", "fifo-local"))
    chapter.say("A task *starves* when it is ready to run, but others always go first. We kept a "
                "pool's only worker busy with tasks of 1 µs, each of which queues the next. Then "
                f"we queued {longest.key('victims'):.0f} other tasks, and timed how long they "
                "waited.")
    if _starves(longest, "lifo-local"):
        chapter.summary = (
            "When the newest task runs first (LIFO), an old one waits for as long as new ones keep "
            f"coming: {time(lifo)} in a run of {time(longest.x)}, against {time(fifo)} with FIFO.")
    else:
        chapter.summary = (
            f"Running the newest task first (LIFO) starved nothing here: in a run of "
            f"{time(longest.x)} the longest wait was {time(lifo)}, against {time(fifo)} with FIFO.")


def _timeline(chapter: Chapter, study: Study) -> None:
    starved = _starves(_sweep(study)[-1], "lifo-local")
    chapter.picture("timeline", "Under LIFO, old tasks wait while new ones run" if starved else
                    "Who runs, and who waits", figures.timelines(
                        study.setting("starvation/timeline"),
                        {"lifo": "Newest first (LIFO)", "fifo": "Oldest first (FIFO)"},
                        ("bully", "victim"), "worker",
                        "Grey: thousands of short new tasks. Orange: an old task waits. Blue: it "
                        "runs."))


def _growth(chapter: Chapter, study: Study) -> None:
    sweep = _sweep(study)
    first, last = sweep[0], sweep[-1]
    endless = len(sweep) > 1 and all(_starves(each, "lifo-local") for each in sweep)
    if endless:
        chapter.say(
            "No task here is long. Under LIFO there is simply always a newer one. The wait has no "
            f"bound: it was {time(first.mean('lifo-local'))} when we stopped after "
            f"{time(first.x)}, and {time(last.mean('lifo-local'))} when we stopped after "
            f"{time(last.x)}. By then, {number(last.mean('lifo-local', 'unserved'))} of the "
            f"{last.key('victims'):.0f} waiting tasks had never run.")
    chapter.picture("growth", "A starved task waits for as long as the run lasts" if endless else
                    "The longest wait, by the length of the run", figures.curves(
                        figures.Axis("Length of the run", time),
                        figures.Axis("Longest wait\n(lower is better)", time, "ns"),
                        {name: figures.curve(sweep, arm)
                         for arm, name in _NAMES.items() if last.has(arm)}))
    chapter.counters("in the longest run", {"LIFO": (last, "lifo-local"),
                                            "FIFO": (last, "fifo-local")}, suffix="")


def _outside(chapter: Chapter, study: Study) -> None:
    last = _sweep(study)[-1]
    if _starves(last, "fifo-outside"):
        chapter.say(
            "FIFO is fair only within one queue. A task that another thread submits from outside "
            "goes to a shared queue, and a worker looks there only when its own is empty. Such "
            f"tasks starved under FIFO too, for {wait(last.value('fifo-outside'))}.")
    else:
        chapter.say("Tasks that another thread submits from outside go to a shared queue. Under "
                    f"FIFO they waited for up to {time(last.mean('fifo-outside'))}.")
    if not _starves(last, "guarded-outside"):
        chapter.say_also("The cure is to look at the shared queue at regular intervals, as our "
                         "scheduler for virtual threads does. There the longest wait was "
                         f"{time(last.mean('guarded-outside'))}.")


def write(chapter: Chapter, study: Study) -> None:
    with chapter.part("whether old tasks wait for ever while new ones run"):
        _answer(chapter, study)
    with chapter.part("who ran while they waited"):
        _timeline(chapter, study)
    if chapter.blocks:
        with chapter.part("how the wait grows with the run"):
            _growth(chapter, study)
        with chapter.part("whether tasks from other threads starve"):
            _outside(chapter, study)
    with contextlib.suppress(Unmeasured):
        _sweep(study)
        chapter.advise("If a pool never runs out of work, use FIFO, and make sure that its workers "
                       "look at every queue from time to time.")
