"""How a chapter reads its measurements. Whatever the run lacks raises `Unmeasured`."""

import math
import re
from dataclasses import dataclass
from typing import Sequence

from ..analysis.contrast import Contrast
from ..analysis.effects import Effects, Value
from ..analysis.estimator import MIN_BLOCKS
from ..analysis.findings import Findings, Question
from ..spelling import magnitude

UNKNOWN = Value(math.nan, math.nan, math.nan, 0, False, False, math.nan)
ABSENT = "that measurement is not part of this run"


class Unmeasured(Exception):
    """Its text is the reason, and can follow a colon."""


def is_built_in(question: Question) -> bool:
    """A user's file may have the name of one of ours, and anything in it."""
    return question.experiment.command.split()[:3] == [
        "stealbench", "study", question.experiment.name]


@dataclass(frozen=True)
class Setting:
    """One cell of a comparison. `x` is the value of the key that is swept, if any."""

    effects: Effects
    cell: int
    x: float = math.nan

    def key(self, name: str, arm: str = "") -> float:
        """The size of a key's value, as an arm ran with it."""
        comparison = self.effects.comparison
        size = magnitude(comparison.keys_of(arm or comparison.baseline, self.cell).get(name, ""))
        if size is None:
            raise Unmeasured(ABSENT)
        return size

    def maybe(self, arm: str, metric: str = "") -> Value:
        """UNKNOWN unless enough repetitions measured it."""
        comparison = self.effects.comparison
        if arm not in comparison.arms or (metric or comparison.metric) not in comparison.metrics:
            return UNKNOWN
        value = self.effects.value(self.cell, arm, metric)
        return value if value.blocks >= MIN_BLOCKS else UNKNOWN

    def has(self, arm: str, metric: str = "") -> bool:
        return self.maybe(arm, metric) is not UNKNOWN

    def value(self, arm: str, metric: str = "") -> Value:
        if not self.has(arm, metric):
            raise Unmeasured(self._why_not(arm))
        return self.maybe(arm, metric)

    def mean(self, arm: str, metric: str = "") -> float:
        return self.value(arm, metric).mean

    def ratio(self, arm: str, other: str, metric: str = "") -> Contrast:
        for each in (arm, other):
            self.value(each, metric)
        found = self.effects.ratio(self.cell, arm, other, metric)
        if not found.estimate.enough:
            raise Unmeasured("too few repetitions measured both sides")
        return found

    def _why_not(self, arm: str) -> str:
        trials = self.effects.comparison.trials
        rows = trials[(trials["cell"] == self.cell) & (trials["arm"] == arm)]
        failed = rows[rows["status"] != "ok"]
        if len(failed):
            first = failed.iloc[0]
            return (str(first["note"]).split("; ")[0] if first["status"] == "skipped" else
                    f"its trials ended as '{first['status']}'")
        if 0 < rows["rep"].nunique() < MIN_BLOCKS:
            return "it was repeated fewer than three times"
        return ABSENT


class Study:
    """The built-in experiments of a run, and its machine."""

    def __init__(self, findings: Findings) -> None:
        self.questions = {each.experiment.name: each for each in findings.questions
                          if is_built_in(each)}
        self.machine = findings.run.machine

    @property
    def cpus(self) -> int:
        """Those that the run used, which are fewer than all on a CPU with two kinds of core."""
        ranges = re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", str(self.machine.get("cpus_used") or ""))
        return (sum(int(last or first) - int(first) + 1 for first, last in ranges)
                or int(self.machine.get("cpus") or 0))

    @property
    def caches(self) -> dict[str, float]:
        return {name.upper(): size for name, size in (self.machine.get("caches") or {}).items()
                if size}

    @property
    def counts_the_kernel(self) -> bool:
        return bool((self.machine.get("counters") or {}).get("scope") == "all")

    def need_two_cpus(self) -> None:
        if self.cpus == 1:
            raise Unmeasured("it takes two CPUs, and this machine has one")

    def settings(self, path: str, **where: str) -> list[Setting]:
        """The cells of `experiment/comparison` that have these values."""
        experiment, name = path.split("/")
        answers = self.questions[experiment].answers if experiment in self.questions else []
        found = [Setting(answer.effects, cell) for answer in answers
                 if (comparison := answer.effects.comparison).name == name
                 for cell, keys in enumerate(comparison.cells)
                 if where.items() <= {**comparison.fixed, **keys}.items()]
        if not found:
            raise Unmeasured(ABSENT)
        return found

    def setting(self, path: str, **where: str) -> Setting:
        return self.settings(path, **where)[0]

    def sweep(self, path: str, key: str, *arms: str, **where: str) -> list[Setting]:
        """In rising order of `key`, the cells in which all of `arms` were measured."""
        every = self.settings(path, **where)
        measured = {each.key(key): each for each in every if all(map(each.has, arms))}
        if not measured:
            for arm in arms:
                every[0].value(arm)
        return [Setting(each.effects, each.cell, x) for x, each in sorted(measured.items())
                if x > 0]


def crossing(xs: Sequence[float], ys: Sequence[float], level: float) -> float:
    """Where a rising curve passes `level`, on logarithmic axes; NaN if it does not.

    Noise can make it pass several times. Then this is the place that leaves the fewest points on
    the wrong side.
    """
    places = [i for i in range(1, len(xs)) if 0 < ys[i - 1] < level <= ys[i] < math.inf]
    if not places:
        return math.nan
    i = min(places, key=lambda i: sum(y >= level for y in ys[:i]) + sum(y < level for y in ys[i:]))
    share = math.log(level / ys[i - 1]) / math.log(ys[i] / ys[i - 1])
    return float(xs[i - 1] * (xs[i] / xs[i - 1]) ** share)
