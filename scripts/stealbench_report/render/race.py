"""REPORT.md for the race: one table of our runtime against the best peer at each kind of work."""

from collections import Counter
from typing import NamedTuple

from .. import spelling
from ..analysis.findings import Findings, Question
from ..analysis.standings import Match, Standing
from ..chapters import words
from ..chapters.study import is_built_in
from . import conditions, markup, pages, sentences, terminal

_PEERS = {"java": "Java", "go": "Go", "rayon": "Rayon", "tbb": "oneTBB", "openmp": "OpenMP",
          "parking-lot": "parking_lot", "epoll": "an epoll loop", "tbb-static": "oneTBB, tuned",
          "tbb-dynamic": "oneTBB, tuned", "openmp-dynamic": "OpenMP, tuned",
          "java-8-carriers": "Java, 8 threads", "go-8-carriers": "Go, 8 threads",
          "java-bulkhead": "Java, two pools", "java-barging": "Java", "java-fair": "Java"}
LOSSES_ON_TERMINAL = 7
_ORDER = (Standing.BEHIND, Standing.AHEAD, Standing.TIED, Standing.INCONCLUSIVE)


class Row(NamedTuple):
    question: Question
    match: Match
    work: str
    setting: str
    measure: str
    ours: str
    peer: str
    result: str


def is_race(findings: Findings) -> bool:
    return bool(findings.questions) and all(
        is_built_in(each) and any(comparison.ours for comparison in each.experiment.comparisons)
        for each in findings.questions)


def _result(match: Match) -> str:
    contrast = match.contrast
    ratio = words.gap(contrast) if contrast.estimate.enough else ""
    size = "" if contrast.has_zero or not ratio else f", {'over ' * contrast.is_bound}{ratio}×"
    leaning = f"{size} {'better' if match.advantage > 0 else 'worse'}" * bool(size)
    word = {Standing.AHEAD: f"Win{size}", Standing.BEHIND: f"Loss{size}", Standing.TIED: "Tie",
            Standing.INCONCLUSIVE: f"Too noisy to call{leaning}"}[match.standing]
    return word + (f"; {contrast.slow_arm} has rare slow runs" if contrast.slow_arm else "")


def _row(question: Question, match: Match) -> Row:
    effects, contrast = match.effects, match.contrast
    comparison, (ours, peer) = effects.comparison, contrast.arms
    values = [sentences.value(effects, contrast.cell, arm, contrast.metric) for arm in (ours, peer)]
    return Row(question, match, comparison.claim or comparison.name,
               comparison.cell_name(contrast.cell), comparison.metrics[contrast.metric].label,
               values[0] + f" ({ours})" * (len(comparison.ours) > 1),
               f"{values[1]} ({_PEERS.get(peer, peer)})", _result(match))


def rows(findings: Findings) -> list[Row]:
    """Losses first. The best peer is the one that we do worst against, tuned or not."""
    best: dict[object, Row] = {}
    for question in findings.questions:
        for match in (each for each in question.matches if not each.only_shown):
            contrast = match.contrast
            key = (match.effects, contrast.cell, contrast.metric, contrast.arms[0])
            if key not in best or match.advantage < best[key].match.advantage:
                best[key] = _row(question, match)
    return sorted(best.values(), key=lambda row: _ORDER.index(row.match.standing))


def _score(found: list[Row]) -> str:
    if not found:
        return "No peer was measured."
    count = Counter(row.match.standing for row in found)
    return (f"Of {spelling.counted(len(found), 'contest')} with the best peer, we lose "
            f"{count[Standing.BEHIND]}, win {count[Standing.AHEAD]} and tie "
            f"{count[Standing.TIED]}. The other {count[Standing.INCONCLUSIVE]} were too noisy to "
            "call.")


def _absent(findings: Findings) -> list[str]:
    """The peers that never ran."""
    comparisons = findings.run.comparisons().values()
    planned = {each.keys_of(peer).get("impl", peer) for each in comparisons for peer in each.peers}
    ran = {impl for each in comparisons for impl in each.measured.get("impl", [])}
    return sorted({_PEERS.get(peer, peer) for peer in planned - ran})


def page(findings: Findings, folder: str = "") -> str:
    found = rows(findings)
    return markup.fill("race.md", run=findings.run, conditions=conditions, rows=found,
                       score=_score(found), absent=spelling.listed(_absent(findings)),
                       paths=pages.paths(findings), folder=folder)


def first_screen(findings: Findings) -> str:
    found = rows(findings)
    losses = [f"- {row.result}: {f'{row.work} {row.setting}'.strip()}; {row.measure} {row.ours} "
              f"against {row.peer}" for row in found if row.match.standing is Standing.BEHIND]
    return terminal.wrapped([conditions.machine(findings.run), _score(found), "",
                             *losses[:LOSSES_ON_TERMINAL]])
