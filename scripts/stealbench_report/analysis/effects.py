"""What one comparison measured: advantages, the winner of each cell, and crossovers.

An *advantage* is a log ratio turned so that positive is better, whichever way the metric points.
"""

from dataclasses import dataclass

from ..load.model import Comparison
from .stats import MIN_BLOCKS, Estimate, Sample

HARDWARE = ("cycles", "instructions", "cache_references", "cache_misses", "l1d_misses",
            "branch_misses")


@dataclass(frozen=True)
class Win:
    cell: int
    arm: str
    over: str
    advantage: Estimate


class Effects:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.cells = range(len(comparison.cells))
        self.rivals = [arm for arm in comparison.arms if arm != comparison.baseline]
        self._samples: dict[tuple[str, bool], Sample] = {}

    def sample(self, metric: str = "", lifted: bool = True) -> Sample:
        comparison = self.comparison
        key = (metric or comparison.metric, lifted)
        if key not in self._samples:
            self._samples[key] = Sample(comparison.values(key[0]),
                                        comparison.arms.index(comparison.baseline))
        return self._samples[key]

    def value(self, cell: int, arm: str, metric: str = "") -> tuple[float, float, float]:
        return self.sample(metric).value(cell, self.comparison.arms.index(arm))

    def ratio(self, cell: int, arm: str, other: str, metric: str = "") -> Estimate:
        index = self.comparison.arms.index
        return self.sample(metric).contrast(cell, index(arm), index(other))

    def advantage(self, cell: int, arm: str, other: str, metric: str = "") -> Estimate:
        ratio = self.ratio(cell, arm, other, metric)
        higher = self.higher_is_better(metric or self.comparison.metric)
        return ratio if higher else ratio.negated()

    def higher_is_better(self, metric: str) -> bool:
        return self.comparison.metrics[metric].better == "higher"

    def quantity(self, value: float, metric: str) -> str:
        return self.comparison.metrics[metric].quantity(value)

    def has_zero(self, cell: int, arms: tuple[str, ...], metric: str = "") -> bool:
        """Whether a ratio of these arms is of shifted values, and so no figure to quote."""
        return any(self.sample(metric).has_zero(cell, self.comparison.arms.index(arm))
                   for arm in arms)

    def starved(self, cell: int, arms: tuple[str, ...]) -> bool:
        """Whether work went unserved, which makes an arm's few operations look dear."""
        return any(self.value(cell, arm, "unserved")[0] > 0 for arm in arms)

    def against_baseline(self, cell: int) -> dict[str, Estimate]:
        """The advantage of each rival that has enough blocks."""
        found = {arm: self.advantage(cell, arm, self.comparison.baseline) for arm in self.rivals}
        return {arm: advantage for arm, advantage in found.items() if advantage.enough}

    def winner(self, cell: int, level: float) -> Win | None:
        """The best arm that beats the baseline, or the baseline if it beats them all."""
        rivals = self.against_baseline(cell)
        baseline = self.comparison.baseline
        ranked = sorted(rivals, key=lambda arm: -rivals[arm].mean)
        for arm in ranked:
            if rivals[arm].sign(level) > 0:
                return Win(cell, arm, baseline, rivals[arm])
        if ranked and all(advantage.sign(level) < 0 for advantage in rivals.values()):
            return Win(cell, baseline, ranked[0], rivals[ranked[0]].negated())
        return None

    def level_with(self, win: Win, level: float) -> list[str]:
        """The other arms that beat the baseline and cannot be told from the winner."""
        return [arm for arm, advantage in self.against_baseline(win.cell).items()
                if arm != win.arm and advantage.sign(level) > 0
                and self.advantage(win.cell, win.arm, arm).sign(level) == 0]

    def wins(self, level: float) -> list[Win]:
        return [win for cell in self.cells if (win := self.winner(cell, level))]

    def crossovers(self, level: float) -> list[tuple[str, Win, Win]]:
        """Successive winners along a numeric key, each beating the other on its own side."""
        found: list[tuple[str, Win, Win]] = []
        sweeps = [(key, cells) for key in self.comparison.numeric_keys()
                  for cells in self.comparison.sweeps(key).values()]
        for key, cells in sweeps:
            wins = [win for cell in cells if (win := self.winner(cell, level))]
            for position, after in enumerate(wins[1:], 1):
                before = self._last_lead(wins[:position], after, level)
                if before and not any(b is before for _, b, _ in found):
                    found.append((key, before, after))
        return found

    def _last_lead(self, earlier: list[Win], after: Win, level: float) -> Win | None:
        for before in reversed(earlier):
            if before.arm == after.arm:
                continue
            if self.advantage(before.cell, before.arm, after.arm).sign(level) > 0:
                overtaken = self.advantage(after.cell, after.arm, before.arm).sign(level) > 0
                return before if overtaken else None
        return None

    def _unmeasured(self, metric: str, note: str) -> str:
        """With the part of a trial's note that is about this metric, or else with all of it."""
        columns = set(self.comparison.metrics[metric].columns)
        parts = note.split("; ")
        for part in parts:
            if part.startswith("counters: ") and columns & set(HARDWARE):
                return f"no hardware {part}"
        why = next((part for part in parts if any(name in part for name in columns)), note)
        return f"{self.comparison.metrics[metric].label} was not measured{why and ': '}{why}"

    def obstacle(self, cells: tuple[int, ...], arms: tuple[str, ...], metric: str,
                 blocks: int) -> tuple[bool, str]:
        """Why these arms have too few blocks, and whether more repetitions could not help."""
        trials = self.comparison.trials
        trials = trials[trials["cell"].isin(cells) & trials["arm"].isin(arms)]
        failed = trials[trials["status"] != "ok"]
        skipped = failed[failed["status"] == "skipped"]
        if len(skipped) and blocks == 0:
            return True, skipped["note"].iloc[0] or "skipped"
        if len(failed):
            row = failed.iloc[0]
            return False, f"{row['arm']}: {row['status']}"
        for _, rows in trials.groupby("arm"):
            if not (self.comparison.metrics[metric].compute(rows) >= 0).any():
                return True, self._unmeasured(metric, rows["note"].iloc[0])
        return False, f"{blocks} of the {MIN_BLOCKS} repetitions needed" if blocks else "not run"
