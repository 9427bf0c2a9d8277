"""The page that shows several runs in columns. Each was analysed alone."""

from dataclasses import dataclass

from ..analysis.findings import Answer, Findings
from ..load import setups
from . import choices, conditions, markup, measurements, peers, phrases

ABSENT = "not in the plan"


@dataclass(frozen=True)
class Table:
    """Without rows, `caption` says why."""

    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]


def label(position: int) -> str:
    return f"run-{position + 1}"


def _entry(answer: Answer, cell: int | None, arm: str) -> str:
    if cell is None or arm not in answer.effects.comparison.arms:
        return ABSENT
    value = phrases.value(answer.effects, cell, arm)
    return phrases.joined(value, measurements.versus(answer, cell, arm), by="; ") if value else (
        "not measured")


def _comparison(answers: dict[int, Answer]) -> Table:
    comparisons = [answer.effects.comparison for answer in answers.values()]
    first = comparisons[0]
    title = phrases.joined(first.name, first.claim, by=": ")
    if difference := setups.plan_difference(comparisons):
        return Table(title, f"Not shown side by side, as {difference}.", [], [])
    arms = dict.fromkeys(arm for comparison in comparisons for arm in comparison.arms)
    rows = [[place, arm, *(_entry(answer, cell, arm)
                           for answer, cell in zip(answers.values(), cells))]
            for place, cells in setups.places(comparisons).items() for arm in arms]
    return Table(title, f"Shown: {first.metrics[first.metric].label}, and its ratio to "
                 f"{first.baseline} in the same run.", ["setting", "arm", *map(label, answers)],
                 rows)


def _columns(title: str, each: list[dict[str, str]]) -> Table:
    """A row for every name that some run has."""
    return Table(title, "", ["", *map(label, range(len(each)))], [
        [name, *(run.get(name, ABSENT) for run in each)]
        for name in dict.fromkeys(name for run in each for name in run)])


def _choices(findings: Findings) -> dict[str, str]:
    found = {}
    for decision in (each for question in findings.questions for each in question.decisions):
        choice, = choices.briefly([decision])
        found[f"{decision.topic}: {decision.case}"] = " ".join([f"{choice.answer}.",
                                                                *choice.reasons])
    if findings.matches:
        found["Against peers"] = peers.standing(findings)
    return found


def _verdicts(findings: Findings) -> dict[str, str]:
    return {f"{question.experiment.title}: {piece.text}": piece.verdict.value
            for question in findings.questions for piece in question.advice if piece.lines}


def page(every: list[Findings], folder: str, target: str) -> str:
    """Each run links to the file `target` in its own folder under `folder`."""
    titles: dict[str, str] = {}
    answers: dict[str, dict[str, dict[int, Answer]]] = {}
    for position, findings in enumerate(every):
        for question in findings.questions:
            name = question.experiment.name
            titles.setdefault(name, question.experiment.title)
            for answer in question.answers:
                answers.setdefault(name, {}).setdefault(
                    answer.effects.comparison.name, {})[position] = answer
    runs = [findings.run for findings in every]
    differences = setups.differences(runs)
    return markup.fill(
        "side_by_side.md", conditions=conditions,
        runs=[(label(n), f"{folder}{label(n)}/{target}", run) for n, run in enumerate(runs)],
        summaries=[_columns("Decisions", [*map(_choices, every)]),
                   _columns("Which advice holds", [*map(_verdicts, every)]),
                   _columns("Where the set-ups differ", [
                       {key: values[n] for key, values in differences.items()}
                       for n in range(len(runs))])],
        questions=[(title, [*map(_comparison, answers[name].values())])
                   for name, title in titles.items()])
