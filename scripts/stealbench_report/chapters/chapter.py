"""A chapter while it is written: its one-sentence answer, its text and figures, its numbers."""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Callable, Iterator, NamedTuple, Sequence

from matplotlib.figure import Figure

from ..analysis.contrast import Contrast
from ..analysis.findings import Question
from ..spelling import file_stem
from . import words
from .study import ABSENT, Setting, Unmeasured


class NamedAnswer(NamedTuple):
    """An entry of `answers` in findings.json. What is unknown is NaN."""

    name: str
    value: float
    low: float
    high: float
    text: str


class Text(NamedTuple):
    """Only our own words may be Markdown. Whatever quotes the run is plain."""

    text: str
    is_markdown: bool = True


class Picture(NamedTuple):
    path: str
    title: str
    draw: Callable[[str], Figure]


class Table(NamedTuple):
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass
class Chapter:
    """`summary` is the answer in one plain sentence, which the first screen repeats."""

    title: str
    questions: list[Question]
    summary: str = ""
    blocks: list[Text | Picture | Table] = field(default_factory=list)
    answers: list[NamedAnswer] = field(default_factory=list)

    @property
    def pictures(self) -> list[Picture]:
        return [block for block in self.blocks if isinstance(block, Picture)]

    @contextlib.contextmanager
    def part(self, question: str, *names: str) -> Iterator[None]:
        """Text that stands or falls together. Without its data, it gives way to one sentence that
        says so, and so do the answers that it `names`. The first part sets the summary."""
        blocks, answers = len(self.blocks), len(self.answers)
        try:
            yield
        except Unmeasured as reason:
            del self.blocks[blocks:], self.answers[answers:]
            text = f"This run could not tell {question}: {str(reason).rstrip('.')}."
            if not self.summary:
                self.summary = text
            elif self.summary.endswith(text.partition(": ")[2]):
                text = self.summary
            elif str(reason) != ABSENT or names:
                self.blocks.append(Text(text, is_markdown=False))
            self.lacks(text, *names)

    def lacks(self, reason: str, *names: str) -> None:
        self.answers += [NamedAnswer(name, math.nan, math.nan, math.nan, reason) for name in names]

    def say(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            self.blocks.append(Text(text))

    def say_also(self, sentence: str) -> None:
        """In the same paragraph. It must be the last thing that its part does."""
        last = self.blocks[-1] if self.blocks else None
        if isinstance(last, Text) and last.is_markdown:
            self.blocks[-1] = Text(f"{last.text} {sentence}")
        else:
            self.say(sentence)

    def advise(self, advice: str) -> None:
        self.say("**What to do.**", advice)

    def picture(self, name: str, title: str, draw: Callable[[str], Figure]) -> None:
        """A figure's title is its answer. `draw` gets it."""
        stem = file_stem(self.questions[0].experiment.name, f"-paper-{name}", ())
        self.blocks.append(Picture(f"plots/{stem}.png", title, draw))

    def table(self, head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.blocks.append(Table(head, rows))

    def answer(self, name: str, figures: Sequence[float], text: str) -> str:
        """`figures` begins with the value and the ends of its interval."""
        self.answers.append(NamedAnswer(name, figures[0], figures[1], figures[2], text))
        return text

    def counters(self, unit: str, rows: dict[str, tuple[Setting, str]],
                 suffix: str = "_per_op") -> None:
        """What the hardware counted in some settings and arms; nothing without counters."""
        columns = {name: label for name, label in _COUNTERS.items()
                   if all(setting.has(arm, name + suffix) for setting, arm in rows.values())}
        if columns.keys() & {"l2_misses", "llc_misses"}:
            columns.pop("cache_misses", None)
        if columns:
            self.table([f"Counted by the CPU, {unit}", *columns.values()], [
                [label, *(words.number(setting.mean(arm, name + suffix)) for name in columns)]
                for label, (setting, arm) in rows.items()])


_COUNTERS = {"cycles": "Cycles", "l2_misses": "L2 misses", "llc_misses": "Last-cache misses",
             "cache_misses": "Cache misses"}


def slow_runs(contrast: Contrast) -> str:
    """A sentence if rare slow runs, which a typical value leaves out, would change this ratio."""
    if not contrast.slow_arm:
        return ""
    typical, average = contrast.figures()[0], contrast.average
    if typical < 1:
        typical, average = 1 / typical, 1 / average
    return (f"That is so in typical runs, but a few runs were far slower: averaged over all of "
            f"them, the factor of {words.factor(typical)} becomes {words.factor(average)}.")
