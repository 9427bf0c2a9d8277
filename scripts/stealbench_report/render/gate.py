"""`--fail-on-expect`: the exit status that the `expect` and `require` lines give."""

from ..analysis import verdicts
from ..analysis.changes import UNMET
from ..analysis.contest import State
from ..analysis.findings import Answer, Findings
from ..analysis.verdicts import Verdict
from ..errors import BadInput
from ..spelling import some
from . import sentences


def _broken(answer: Answer) -> list[str]:
    effects, comparison = answer.effects, answer.effects.comparison
    found = []
    for each in (each for line in answer.lines for each in line):
        if each.contrast:
            rows = effects.rows_of(each.contrast.cells, each.contrast.arms)
            if failed := sorted(set(rows["status"]) - {"ok", "skipped"}):
                found.append(f"'{each.line.text}': trials ended as {', '.join(failed)}")
            elif each.verdict in UNMET:
                found.append(f"'{each.line.text}'. {sentences.evidence(effects, each.contrast)}")
    if answer.decision and (cells := answer.decision.cells(State.NONE_QUALIFIES)):
        where = some([comparison.cell_name(cell) for cell in cells])
        found.append("no arm qualifies" + (where and f" at {where}"))
    return list(dict.fromkeys(found))


def _unjudged(answer: Answer) -> list[str]:
    """Lines that lack data. One that is merely too noisy has been judged, and is not broken."""
    judgements = [each for line in answer.lines for each in line]
    if answer.decision:
        judgements += [each for contest in answer.decision.contests if not contest.eligible
                       for each in contest.unmet.values()]
    found = [f"'{each.line.text}' ({each.reason})" for each in judgements
             if each.reason and each.verdict in (Verdict.INCONCLUSIVE, Verdict.UNTESTABLE)]
    if answer.decision and answer.effects.comparison.require:
        found += ["a requirement (nothing was measured)" for each in answer.decision.contests
                  if not (each.eligible or each.unmet or each.failed)]
    return found


def _named(every: list[Findings]) -> list[tuple[str, Answer]]:
    return [(f"{question.experiment.name}/{answer.effects.comparison.name}", answer)
            for findings in every for question in findings.questions for answer in question.answers]


def upset_lines(every: list[Findings]) -> list[str]:
    """Those that rare slow runs overturn. One stall of the machine can, so it is no failure."""
    return [f"{name}: '{line.text}'. {sentences.slow_runs(answer.effects, contrast)}"
            for name, answer in _named(every)
            for line in answer.effects.comparison.expect + answer.effects.comparison.require
            for contrast in verdicts.contrasts(answer.effects, line) if contrast.overturned]


def broken_lines(every: list[Findings]) -> list[str]:
    """Raises BadInput if nothing is broken, but not every line could be judged."""
    answers = _named(every)
    broken = [f"{name}: {text}" for name, answer in answers for text in _broken(answer)]
    unjudged = [f"{name}: {text}" for name, answer in answers for text in _unjudged(answer)]
    if unjudged and not broken:
        raise BadInput(f"cannot judge {some(list(dict.fromkeys(unjudged)))}")
    return broken
