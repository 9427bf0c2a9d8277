"""The page that shows several runs in columns. Each was analysed alone."""

from dataclasses import dataclass

from ..analysis.findings import Answer, Findings
from ..load import setups
from . import conditions, markup, sentences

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
    effects, baseline = answer.effects, answer.effects.comparison.baseline
    contrast = effects.ratio(cell, arm, baseline)
    parts = [sentences.value(effects, cell, arm), sentences.ratio(contrast) * (arm != baseline),
             "typical runs only" * bool(contrast.slow_arm)]
    return ", ".join(filter(None, parts)) or "not measured"


def _comparison(answers: dict[int, Answer]) -> Table:
    comparisons = [answer.effects.comparison for answer in answers.values()]
    first = comparisons[0]
    title = first.decides or first.name
    if difference := setups.plan_difference(comparisons):
        return Table(title, f"Not shown side by side, as {difference}.", [], [])
    arms = dict.fromkeys(arm for comparison in comparisons for arm in comparison.arms)
    rows = [[place, arm, *(_entry(answer, cell, arm)
                           for answer, cell in zip(answers.values(), cells))]
            for place, cells in setups.places(comparisons).items() for arm in arms]
    return Table(title, f"The {first.metrics[first.metric].label}, and its ratio to "
                 f"{first.baseline} in the same run.",
                 ["setting", "alternative", *map(label, answers)], rows)


def _columns(title: str, each: list[dict[str, str]]) -> Table:
    """A row for every name that some run has."""
    return Table(title, "", ["", *map(label, range(len(each)))], [
        [name, *(run.get(name, ABSENT) for run in each)]
        for name in dict.fromkeys(name for run in each for name in run)])


def _choices(findings: Findings) -> dict[str, str]:
    return {f"{question.experiment.title}: {answer.effects.comparison.name}":
            sentences.conclusion(answer)[0]
            + " Rare slow runs change this." * answer.decision.slow_runs
            for question in findings.questions for answer in question.answers
            if answer.decision and answer.decides}


def _verdicts(findings: Findings) -> dict[str, str]:
    return {f"{question.experiment.title}: {piece.text}": sentences.verdict(piece.judgements)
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
        "side_by_side.md", conditions=conditions, folder=folder, target=target,
        runs={label(position): run for position, run in enumerate(runs)},
        summaries=[_columns("Which does best", [*map(_choices, every)]),
                   _columns("Which advice holds", [*map(_verdicts, every)]),
                   _columns("Where the set-ups differ", [
                       {key: values[n] for key, values in differences.items()}
                       for n in range(len(runs))])],
        questions=[(title, [*map(_comparison, answers[name].values())])
                   for name, title in titles.items()])
