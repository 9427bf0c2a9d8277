"""What a core's second hardware thread adds, and what a waiting one costs."""

import contextlib
import math
from typing import NamedTuple

from ..analysis.contrast import Contrast, Outcome
from ..spelling import listed
from . import figures
from .chapter import Chapter, slow_runs
from .study import Setting, Study, Unmeasured
from .words import factor, percent

TITLE = "SMT on or off?"
EXPERIMENTS = ("smt",)

_KINDS = {"compute": "arithmetic that fills the core", "chain": "a chain of dependent steps",
          "branches": "unpredictable branches", "memory": "pointer chasing",
          "stream": "streaming through memory"}
_POOL = {"sort": "a parallel sort", "tree-search": "a parallel tree search"}
_ANSWERS = ("smt_gain_compute", "smt_gain_memory", "pause_sibling_gain")
# Less than this hardly pays for a second thread.
WORTHWHILE = 1.15


class _Gain(NamedTuple):
    """Throughput over that of one thread. Two cores may not have been measured."""

    work: str
    setting: Setting
    siblings: Contrast
    two_cores: float

    @property
    def value(self) -> float:
        return self.siblings.figures()[0]

    @property
    def share(self) -> float:
        """Each sibling's speed over that of a thread on a core of its own."""
        return self.value / (2 if math.isnan(self.two_cores) else self.two_cores)


def _gain(work: str, setting: Setting) -> _Gain:
    cores = setting.maybe("one-thread").mean / setting.maybe("two-cores").mean
    return _Gain(work, setting, setting.ratio("one-thread", "siblings"), cores)


def _of_kind(study: Study, kind: str) -> _Gain:
    return _gain(_KINDS[kind], study.setting("smt/kinds", kind=kind))


def _gains(study: Study) -> list[_Gain]:
    """Those that were measured, largest first."""
    found = []
    for name, work in {**_KINDS, **_POOL}.items():
        with contextlib.suppress(Unmeasured):
            found.append(_of_kind(study, name) if name in _KINDS else
                         _gain(work, study.setting(f"smt/{name}")))
    return sorted(found, key=lambda each: -each.value)


def _without_siblings(chapter: Chapter, study: Study) -> None:
    chapter.summary = "This run could not measure SMT (two hardware threads on one core): " + (
        "it did not get that far." if study.machine.get("smt") else
        "the CPUs of this virtual machine hardly ever shared a core while the study watched."
        if study.machine.get("hypervisor") and study.cpus > 1 else
        "it is switched off on this machine." if study.machine.get("smt_control") in (
            "off", "forceoff") else "no two of the CPUs that it could use share a core.")
    chapter.say("To get the answer, run `stealbench study smt` on a machine where `lscpu` shows "
                "two threads per core.")
    chapter.lacks(chapter.summary, *_ANSWERS)


def _overview(chapter: Chapter, study: Study, gains: list[_Gain]) -> None:
    most, least = gains[0], gains[-1]
    chapter.summary = (
        f"With a core's second hardware thread (SMT), the core gets {factor(most.value)} times as "
        f"much done on {most.work}" + ("." if most is least else
                                       f", and {factor(least.value)} times on {least.work}."))
    chapter.say(
        "With *SMT* (simultaneous multithreading, or Hyper-Threading), one core runs two threads, "
        "called *siblings*. They share its arithmetic units and caches, so the second gains only "
        "what the first leaves unused.",
        "SMT stayed switched on; for one thread, its sibling was idle." if study.machine.get("smt")
        else "This virtual machine hides its siblings, so we measured whenever timing showed two "
        "of its CPUs on one core. SMT stayed switched on, and an unused sibling waited in a loop. "
        "That slows the single thread, so all gains here are somewhat too high, and can pass 2.")
    chapter.picture("gains", f"SMT gains most on {most.work}", figures.dots(
        figures.Axis("Work done, against one thread", lambda x: f"{x:g}×"),
        {each.work: (each.value, each.two_cores) for each in gains},
        ("second thread, same core", "second core")))
    chapter.say(
        "Each thread pays for sharing. Compared with a thread that has a core to "
        f"itself, a sibling runs at {percent(most.share)} of the speed on {most.work}"
        + ("." if most is least else f", and {percent(least.share)} on {least.work}."),
        *(slow_runs(each.siblings) for each in gains[:1] + gains[1:][-1:]))


def _by_limit(chapter: Chapter, study: Study, name: str, kind: str, because: str) -> None:
    gain = _of_kind(study, kind)
    chapter.say_also(chapter.answer(name, gain.siblings.figures(), (
        f"{because}. With both siblings, {factor(gain.value)} times as much gets done.")))


def _waiting(chapter: Chapter, study: Study) -> None:
    beside = study.setting("smt/waiting")
    pause = beside.ratio("spin", "pause")
    text = chapter.answer("pause_sibling_gain", pause.figures(), (
        f"Beside a sibling that waits with PAUSE, a thread works {factor(pause.figures()[0])} "
        "times as fast as beside one that waits in a bare loop."))
    others = [f"Beside one that {verb}, it works {factor(beside.mean('spin') / beside.mean(arm))} "
              "times as fast." for arm, verb in (("yield", "yields"), ("park", "sleeps"))
              if beside.has(arm)]
    chapter.say("A sibling that only waits still uses the core.", text, *others,
                "So put PAUSE in every waiting loop." if pause.outcome is Outcome.ABOVE else
                "So PAUSE was not shown to help here.", slow_runs(pause))


def _switched_off(chapter: Chapter, study: Study) -> None:
    off = study.setting("smt/switched-off", kind="compute").ratio("siblings-idle", "smt-off")
    chapter.say(f"With SMT switched off in the kernel, arithmetic ran {factor(off.figures()[0])} "
                "times as fast as with the siblings left idle.")


def _advice(gains: list[_Gain]) -> str:
    both, one = ([each.work for each in gains if (each.value >= WORTHWHILE) == pays]
                 for pays in (True, False))
    return ((f"Use both threads of each core for {listed(both)}. " * bool(both) if one else
             "For the most work in all, use both threads of each core: every kind of work gained. ")
            + f"One thread for each core is enough for {listed(one)}. " * bool(one)
            + "Leave a sibling idle wherever one thread's speed matters more than the total.")


def write(chapter: Chapter, study: Study) -> None:
    gains, waiting = _gains(study), False
    with contextlib.suppress(Unmeasured):
        waiting = all(map(study.setting("smt/waiting").has, ("spin", "pause")))
    if not gains and not waiting:
        _without_siblings(chapter, study)
        return
    with chapter.part("what a core's second hardware thread (SMT) adds"):
        if not gains:
            raise Unmeasured("two CPUs shared a core too seldom")
        _overview(chapter, study, gains)
    with chapter.part("what SMT adds to arithmetic", "smt_gain_compute"):
        _by_limit(chapter, study, "smt_gain_compute", "compute",
                  "One thread of dense arithmetic can keep the core's units busy")
    with chapter.part("what SMT adds to pointer chasing", "smt_gain_memory"):
        _by_limit(chapter, study, "smt_gain_memory", "memory",
                  "One that chases pointers leaves them idle while it waits for memory")
    if gains:
        chapter.counters("for each step", {
            f"{each.work.capitalize()}, {label}": (each.setting, arm)
            for each in gains[:1] + gains[1:][-1:]
            for arm, label in (("one-thread", "one thread"), ("siblings", "both siblings"))})
    with chapter.part("what a waiting sibling costs", "pause_sibling_gain"):
        _waiting(chapter, study)
    with chapter.part("what switching SMT off gains"):
        _switched_off(chapter, study)
    if gains:
        chapter.advise(_advice(gains))
