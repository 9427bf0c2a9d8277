"""A decision in words: what to do, what that costs, and when it changes."""

import math
from collections import Counter
from dataclasses import dataclass

from ..analysis.contest import Contest, State, contenders, pairs
from ..analysis.contrast import Contrast
from ..analysis.decisions import Decision, Loss, Pick
from ..analysis.effects import Effects
from ..analysis.fallback import Fallback
from ..analysis.verdicts import Verdict
from ..spelling import magnitude, some
from . import phrases
from .phrases import joined, sentence

# How long a list of settings or losses may be, on the first screen and on a question's page.
BRIEF, FULL = 1, 4
# The first screen names a loss in other conditions only if it is larger than this.
NOTABLE_LOSS = math.log(1.5)


@dataclass(frozen=True)
class Choice:
    """`answer` is set in bold after the case, and `reasons` are sentences."""

    case: str
    answer: str
    reasons: list[str]


def _loss(loss: Loss, here: Effects | None, with_interval: bool) -> str:
    comparison = loss.effects.comparison
    elsewhere = loss.effects is not here
    return joined(phrases.difference(loss.effects, loss.contrast, with_interval),
                  f"in {phrases.case(comparison)}" * elsewhere,
                  phrases.at(comparison, loss.contrast.cell))


def _gain(decision: Decision, pick: Pick) -> str:
    effects = decision.effects
    if pick.lead:
        return phrases.figure(effects, pick.lead)
    metric = effects.comparison.metrics[effects.comparison.metric]
    return joined(f"{metric.label} is {phrases.value(effects, pick.cell, pick.arm)} with "
                  f"{pick.arm}", phrases.at(effects.comparison, pick.cell))


def _drawbacks(decision: Decision, pick: Pick, costs: list[Loss], failures: list[Loss],
               with_interval: bool) -> list[str]:
    who = "it" if len(decision.picks) == 1 else pick.arm
    return [f"{opening}: " + "; ".join(_loss(loss, decision.effects, with_interval)
                                       for loss in losses)
            for opening, losses in ((f"what {who} gives up", costs),
                                    (f"where {who} loses", failures)) if losses]


def _lapse(decision: Decision, pick: Pick) -> str:
    """Names the words among the settings that differ there; a size seldom explains it."""
    if not pick.lapse:
        return ""
    effects, contrast = pick.lapse
    own, there = decision.effects.comparison.fixed, effects.comparison
    keys = " ".join(f"{key}={value}" for key, value in there.fixed.items()
                    if own.get(key) != value and magnitude(value) is None)
    return joined(f"the lead is gone in {phrases.case(there)}", keys and f"with {keys}",
                  phrases.at(there, contrast.cell), f"({phrases.times(contrast)})")


def _as_good(decision: Decision, pick: Pick) -> list[str]:
    """The other arms that are unbeaten in all of a pick's cells, or in most."""
    if pick.equals or pick.rivals:
        return [joined(f"tied with {pick.arm}: {some(pick.equals)}" * bool(pick.equals),
                       f"not told apart from {pick.arm}: {some(pick.rivals)}" * bool(pick.rivals),
                       by="; ")]
    counts = Counter(arm for cell in pick.cells for arm in decision.contests[cell].unbeaten)
    return [f"{arm} is also unbeaten in {count} of those {len(pick.cells)} settings"
            for arm, count in counts.most_common() if count < len(pick.cells) < 2 * count]


def _notable(losses: list[Loss]) -> list[Loss]:
    return [loss for loss in losses if loss.size > NOTABLE_LOSS]


def _pick_briefly(decision: Decision, pick: Pick, told: set[tuple[Effects, str]]) -> list[str]:
    """`told` holds the comparisons and arms whose losses the reader has seen, and gains these."""
    failures = [each for each in _notable(pick.failures)
                if (each.effects, pick.arm) not in told][:1]
    told.update((each.effects, pick.arm) for each in pick.failures if failures)
    return [_gain(decision, pick), *_drawbacks(decision, pick, pick.costs[:2], failures, False),
            _lapse(decision, pick) * (not failures), *_as_good(decision, pick)[:1]]


def _pick_fully(decision: Decision, pick: Pick) -> list[str]:
    found = [_gain(decision, pick), *_as_good(decision, pick),
             *_drawbacks(decision, pick, pick.costs, pick.failures[:FULL], True),
             _lapse(decision, pick)]
    if not pick.costs:
        found.append(f"{pick.arm} is not shown to give up anything where it is chosen")
    if pick.rivals:
        found.append(f"to tell {pick.arm} from {some(pick.rivals)}: " + (
            phrases.longer([(decision.effects, pair) for cell in pick.cells
                            for pair in decision.contests[cell].open_pairs])))
    return found


def _barred(decision: Decision, limit: int) -> list[str]:
    """Why an arm cannot be the choice, with its worst figure."""
    effects, comparison = decision.effects, decision.effects.comparison
    found = []
    for arm in comparison.arms:
        if failed := [each for each in decision.contests if arm in each.failed]:
            found.append(joined(f"{arm} has trials that ended as '{failed[0].failed[arm]}'",
                                phrases.where(comparison, [each.cell for each in failed])))
        unmet = [each.unmet[arm] for each in decision.contests if arm in each.unmet]
        if unmet := [each for each in unmet if each.verdict is Verdict.FAILS] or unmet:
            worst = min(unmet, key=lambda each: each.support)
            assert worst.contrast
            verb = "breaks" if worst.verdict is Verdict.FAILS else "is not shown to meet"
            why = joined(phrases.own_figure(effects, worst.contrast), phrases.longer(
                [(effects, worst.contrast)]) if worst.verdict is Verdict.INCONCLUSIVE
                else worst.reason, by="; ")
            found.append(joined(f"{arm} {verb} “{worst.line.text}”", phrases.where(
                comparison, [each.cells[0] for each in unmet]), f"({why})"))
    shown = 3 * limit
    rest = [f"and {len(found) - shown} more"] * (len(found) > shown)
    return [f"ruled out: {'; '.join(found[:shown] + rest)}"] if found else []


def _widest(effects: Effects, contests: list[Contest]) -> Contrast | None:
    """From the side of the arm that measured better."""
    better = effects.comparison.better
    every = [pair if pair.advantage(better) >= 0 else effects.ratio(pair.cell, *pair.arms[::-1])
             for each in contests for pair in pairs(effects, each.cell, each.eligible)
             if pair.estimate.blocks]
    return max(every, key=lambda pair: pair.advantage(better)) if every else None


def _why_not(decision: Decision, state: State) -> str:
    effects = decision.effects
    contests = [each for each in decision.contests if each.state is state]
    if state is State.TIED:
        return ("the arms are the same configuration" if len(contenders(effects)) == 1 else
                f"the arms are within {phrases.percent(effects.comparison.margin)}")
    if state is State.NONE_QUALIFIES:
        return ""
    return phrases.longer([(effects, pair) for each in contests for pair in each.open_pairs])


def _words(state: State) -> str:
    return "no arm qualifies" if state is State.NONE_QUALIFIES else str(state.value)


def _describe(decision: Decision, reasons: list[str], limit: int) -> Choice:
    """Adds to the `reasons` of its picks what became of the other cells and arms."""
    effects, comparison = decision.effects, decision.effects.comparison
    places = [phrases.where(comparison, pick.cells, limit + 1) for pick in decision.picks]
    answers = [joined(pick.arm, place) for pick, place in zip(decision.picks, places)]
    if len(answers) > 1 and places[0].startswith(("except", "in ")) and (
            len(decision.cells(State.CHOSEN)) == len(decision.contests)):
        answers = [*answers[1:], f"otherwise {decision.picks[0].arm}"]
    states = [state for state in State if state is not State.CHOSEN and decision.cells(state)]
    if answers:
        answer = f"choose {'; '.join(answers)}"
    else:
        state = states.pop(0)
        answer = joined(_words(state), phrases.where(comparison, decision.cells(state), limit))
        widest = _widest(effects, [each for each in decision.contests if each.state is state])
        reasons += [_why_not(decision, state),
                    f"at the widest gap, {phrases.figure(effects, widest)}" if widest else ""]
    for state in states:
        why = _why_not(decision, state) * (limit > BRIEF or state is State.UNTESTABLE)
        reasons.append(joined(_words(state), phrases.where(
            comparison, decision.cells(state), limit), why and f"({why})"))
    if comparison.require and answers:
        reasons.insert(0, f"required: {'; '.join(line.text for line in comparison.require)}")
    return Choice(phrases.capital(decision.case), answer,
                  [_sentence(text, comparison.arms) for text in reasons + _barred(decision, limit)
                   if text])


def fully(decision: Decision) -> Choice:
    return _describe(decision, [text for pick in decision.picks
                                for text in _pick_fully(decision, pick)], FULL)


def briefly(decisions: list[Decision]) -> list[Choice]:
    """For decisions that are read together. Where one chooses another arm, it tells of a loss."""
    told = {(each.effects, arm) for each in decisions for arm in each.effects.comparison.arms
            if any(pick.arm != arm for pick in each.picks) and arm in each.choose}
    return [_describe(each, [text for pick in each.picks[:2]
                             for text in _pick_briefly(each, pick, told)], BRIEF)
            for each in decisions]


def with_cautions(decision: Decision) -> Choice:
    """The shortest form that is still safe to follow: no gain, but what each pick costs."""
    return _describe(decision, [text for pick in decision.picks[:2] for text in _drawbacks(
        decision, pick, pick.costs[:2], _notable(pick.failures)[:1], False)], BRIEF)


def of_fallback(fallback: Fallback) -> Choice:
    (arm, worst), *others = fallback.worst.items()
    own = (f"Its worst loss in {fallback.settings} settings is the mildest: "
           f"{_loss(worst, None, False)}." if worst
           else f"It is not shown to lose in any of {fallback.settings} settings.")
    rest = [f"{other}, {phrases.times(loss.contrast, False) or 'no ratio'}"
            for other, loss in others if loss]
    return Choice(f"If in doubt ({fallback.workload} workload)", f"choose {arm}",
                  [own, *[f"The others' worst: {'; '.join(rest[:3])}."] * bool(rest)])


def _sentence(text: str, arms: list[str]) -> str:
    """An arm's label keeps its case."""
    return f"{text}." if text.startswith(tuple(f"{arm} " for arm in arms)) else sentence(text)
