"""Our arms against the peers. A *match* is one metric in one cell, against the best peer there.

A peer is *tuned* if an earlier arm has the same `impl`, since the first stands for its defaults.
Default and tuned peers have separate matches, so that neither hides the other.
"""

from dataclasses import dataclass
from enum import Enum

from .contrast import Contrast, Outcome
from .effects import Effects

# Two metrics whose ratios are this close, such as time and throughput, tell of one loss.
SAME_LOSS = 0.005


class Standing(Enum):
    """Against several peers, the one that is listed first here counts."""

    BEHIND = "behind"
    INCONCLUSIVE = "inconclusive"
    TIED = "tied"
    AHEAD = "ahead"


@dataclass(frozen=True)
class Match:
    effects: Effects
    contrast: Contrast
    better: str
    tuned: bool
    # Its metric is in `show`, and is neither the main one nor one that a line contests.
    only_shown: bool

    @property
    def standing(self) -> Standing:
        if self.contrast.outcome is Outcome.TIED:
            return Standing.TIED
        return {1: Standing.AHEAD, -1: Standing.BEHIND, 0: Standing.INCONCLUSIVE}[
            self.contrast.sign(self.better)]

    @property
    def advantage(self) -> float:
        return self.contrast.advantage(self.better)


def _tuned(effects: Effects) -> set[str]:
    comparison = effects.comparison
    kinds = {peer: comparison.keys_of(peer).get("impl", peer) for peer in comparison.peers}
    defaults = {kind: peer for peer, kind in reversed(kinds.items())}
    return set(kinds) - set(defaults.values())


def _contested(effects: Effects) -> dict[tuple[str, str], tuple[str, str | None]]:
    """By metric and peer: the arm of ours that is first expected to face it, and the direction."""
    comparison = effects.comparison
    found: dict[tuple[str, str], tuple[str, str | None]] = {}
    for line in comparison.expect:
        for peer in comparison.opponents(line):
            if line.arm in comparison.ours and peer in comparison.peers:
                found.setdefault((line.metric, peer), (line.arm, line.better))
    for peer in comparison.peers:
        found.setdefault((comparison.metric, peer), (comparison.ours[0], comparison.better))
    return found


def meetings(effects: Effects) -> list[Match]:
    """With each peer in turn, in the contested metrics and in those that are only shown."""
    comparison = effects.comparison
    pairings, tuned = _contested(effects), _tuned(effects)
    contested = {metric for metric, _ in pairings}
    for metric in comparison.show:
        for peer in comparison.peers:
            pairings.setdefault((metric, peer), (pairings[comparison.metric, peer][0],
                                                 comparison.metrics[metric].better))
    return [Match(effects, effects.ratio(cell, arm, peer, metric), better, peer in tuned,
                  metric not in contested)
            for cell in effects.cells for (metric, peer), (arm, better) in pairings.items()
            if better]


def matches(effects: Effects) -> list[Match]:
    """A metric that is only shown makes a match where we lose in it, and never adds a win."""
    groups: dict[tuple[int, str, str, bool], list[Match]] = {}
    for each in meetings(effects):
        contrast = each.contrast
        if not ((obstacle := effects.obstacle(contrast)) and obstacle.hopeless):
            groups.setdefault((contrast.cell, contrast.metric, contrast.arms[0], each.tuned),
                              []).append(each)
    found: list[Match] = []
    for group in groups.values():
        match = min(group, key=lambda each: (list(Standing).index(each.standing), each.advantage))
        if not match.only_shown or match.standing is Standing.BEHIND and not _told(match, found):
            found.append(match)
    return found


def _told(loss: Match, found: list[Match]) -> bool:
    return any(each.standing is Standing.BEHIND and each.contrast.cell == loss.contrast.cell
               and each.contrast.arms == loss.contrast.arms
               and abs(each.advantage - loss.advantage) < SAME_LOSS for each in found)
