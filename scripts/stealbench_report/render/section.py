"""The section of one question: each piece of advice with its verdict, then the folded details."""

from pathlib import Path

from . import details, evidence, prose, simulation
from ..analysis.findings import Answer, Piece, Question
from .markup import badge, escape, small
from ..plots import Plot, omissions
from ..analysis.verdicts import Outcome, Verdict

OPEN_PLOTS = 2


def _line(answer: Answer, verdict: Verdict, named: bool, agreed: bool) -> str:
    """Repeats the verdict only where it adds to that of the piece."""
    brief = verdict.brief()
    plain = verdict.outcomes == {Outcome.HOLDS} or brief == verdict.headline
    brief = "" if plain and agreed else f"{prose.capital(brief)}."
    text = escape(f"{evidence.sentence(answer.effects, verdict)} {brief}")
    return f"*{escape(answer.effects.comparison.name)}.* {text}" if named else text


def _merged(lines: list[str]) -> list[str]:
    """Two bounds on one figure make one line."""
    targets: dict[str, list[str]] = {}
    for line in dict.fromkeys(lines):
        figure, _, target = line.partition(evidence.TARGET)
        targets.setdefault(figure, []).append(target)
    return [figure + evidence.TARGET * any(group) + " and ".join(
        [*(target.removesuffix(".") for target in group[:-1]), group[-1]])
        for figure, group in targets.items()]


def _counters(piece: Piece, seen: set[object], named: bool) -> str:
    """Where the effect is largest, unless an earlier piece showed that place."""
    found = [(answer.effects, judgement.check) for answer, verdict in piece.lines
             for judgement in verdict.judgements if len(judgement.check.arms) == 2]
    if not found:
        return ""
    effects, check = max(found, key=lambda pair: (
        abs(pair[1].estimate.mean) if pair[1].estimate.enough else 0.0))
    place = (effects, check.cells[0], frozenset(check.arms))
    told = {verdict.expectation.metric for answer, verdict in piece.lines
            if answer.effects is effects}
    text = "" if place in seen else evidence.counters(effects, check.cells[0], check.arms, told)
    seen.add(place)
    return small(f"Counters{f' of {effects.comparison.name}' * named}, {text}") if text else ""


def _simulated(piece: Piece) -> str:
    """What the cache simulation says where the machine could not count the misses."""
    return escape(" ".join(simulation.explanation(answer.effects) for answer, verdict in piece.lines
                           if "misses" in verdict.expectation.metric))


def _piece(piece: Piece, seen: set[object], named: bool) -> list[str]:
    agreed = len({verdict.headline for _, verdict in piece.lines}) == 1
    measured = any(verdict.outcomes != {Outcome.UNTESTABLE} for _, verdict in piece.lines)
    lines = _merged([_line(*line, named and measured, agreed) for line in piece.lines])
    return [f"### {escape(piece.text)} {badge(piece.headline) if piece.lines else ''}".rstrip(),
            lines[0] if len(lines) == 1 else "\n".join(f"- {line}" for line in lines),
            _counters(piece, seen, named) if measured else _simulated(piece)]


def _image(plot: Plot, link: str) -> list[str]:
    comparison = plot.effects.comparison
    blocks = [f"![Plot: {Path(plot.file).stem}]({link}/{plot.file})",
              small(f"{comparison.name}: {plot.caption} {prose.keys(plot.effects)}")]
    if plot.trace_file:
        blocks[1] += f" <sub>[Trace events]({link}/{plot.trace_file}), for Perfetto.</sub>"
    return blocks


def _open_plots(question: Question, plots: list[Plot]) -> list[Plot]:
    """The first of each comparison that decides, is only there to be seen, or leads a piece."""
    own = [plot for plot in plots if any(plot.effects is a.effects for a in question.answers)]
    if not question.experiment.annotated:
        return own
    first = {plot.effects: plot for plot in reversed(own)}
    leading = [piece.answers[0].effects for piece in question.pieces]
    chosen = dict.fromkeys(effects for effects in first if effects in leading[:1]
                           or effects.comparison.decides or not effects.comparison.expect)
    for effects in leading:
        if effects in first and len(chosen) < OPEN_PLOTS:
            chosen[effects] = None
    return [first[effects] for effects in chosen]


def _home(answer: Answer, pieces: list[Piece]) -> Piece | None:
    """Where its plot goes: after the last piece that its main metric tests."""
    own = [piece for piece in pieces if any(each is answer for each in piece.answers)]
    main = [piece for piece in own if any(
        each is answer and verdict.expectation.metric == answer.effects.comparison.metric
        for each, verdict in piece.lines)]
    return (main or own)[-1] if own else None


def blocks(question: Question, plots: list[Plot], link: str, level: float) -> list[str]:
    experiment = question.experiment
    found = [f"## {escape(experiment.title)}",
             f"> {escape(experiment.advice)}" if experiment.advice else ""]
    shown = _open_plots(question, plots)
    several = len(question.answers) > 1
    pieces = question.pieces + [
        answer.as_piece() for answer in question.answers if not _home(answer, question.pieces)
        and any(plot.effects is answer.effects for plot in shown)]
    seen: set[object] = set()
    for piece in pieces:
        found += _piece(piece, seen, several and experiment.annotated)
        for effects in (a.effects for a in question.answers if _home(a, pieces) is piece):
            remarks = (prose.crossovers if experiment.annotated else prose.wins)(effects, level)
            found.append(escape(" ".join(remarks)))
            found += [block for plot in shown if plot.effects is effects
                      for block in _image(plot, link)]
    found.append(f"**{'The comparisons, with their own targets' if several else 'Details'}**")
    for answer in question.answers:
        drawn = [plot for plot in plots if plot.effects is answer.effects]
        images = [block for plot in drawn if plot not in shown for block in _image(plot, link)]
        found += details.folded(answer, images + [*map(escape, omissions(answer.effects, drawn))],
                                level, is_open=not several and not experiment.annotated)
    if experiment.command:
        found += ["To repeat it:", "    " + " ".join(experiment.command.splitlines())]
    return found
