"""Explains the arms and keys of an experiment."""

import re

from ..load.model import Experiment


def of(experiment: Experiment) -> dict[str, str]:
    """The experiment's own terms, and then the workload's help on each key."""
    found = dict(experiment.terms)
    for comparison in experiment.comparisons:
        for key, meaning in comparison.help.items():
            found.setdefault(key, meaning)
    return {word: meaning.rstrip(".") for word, meaning in found.items() if meaning}


def used_in(text: str, experiment: Experiment) -> dict[str, str]:
    """A key may also be a common word, so it counts only where it is given a value."""
    def named(word: str) -> bool:
        end = r"(?![\w-])" if word in experiment.terms else "="
        return bool(re.search(rf"(?<![\w-]){re.escape(word)}{end}", text))

    return {word: meaning for word, meaning in of(experiment).items() if named(word)}
