"""The first screen, as plain text: the machine, warnings, decisions and what was not tested."""

import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Any

from . import metrics, prose
from .effects import Effects
from .findings import Findings, Question
from .folder import Run
from .stats import MIN_BLOCKS
from .verdicts import Outcome, some


@dataclass(frozen=True)
class Decision:
    case: str
    winner: str
    margin: str = ""
    cpu_cost: str = ""


def machine(run: Run) -> str:
    facts = run.machine
    caches = ", ".join(f"{name.upper()} {metrics.size(size)}"
                       for name, size in (facts.get("caches") or {}).items() if size)
    parts = [facts.get("cpu_model"), facts.get("architecture"),
             f"{facts.get('cores', '?')} cores, {facts.get('cpus', '?')} CPUs",
             "SMT" if facts.get("smt") else "no SMT", caches,
             "emulated" if facts.get("emulated") else facts.get("hypervisor") and "virtual machine",
             facts.get("kernel") and f"kernel {facts['kernel']}", facts.get("compiler")]
    study = [f"{key} {run.study[key]}" for key in ("version", "profile", "seed", "started")
             if key in run.study]
    return f"{'; '.join(str(part) for part in parts if part)}. Run: {', '.join(study)}."


def _share(facts: dict[str, Any], name: str, before: str) -> str:
    tally = facts.get(name) or {}
    span = "during the run" if tally.get("over_run") else before
    return "" if tally.get("share") is None else f"{tally['share']:.1%} {name} {span}"


def conditions(run: Run) -> str:
    """What `stealbench doctor` shows, as it was for this run."""
    facts = run.machine
    counters = facts.get("counters") or {}
    counting = [name for name, state in (counters.get("events") or {}).items() if state == "counts"]
    scope = f" (scope {counters['scope']})" if counters.get("scope") else ""
    names = {"cpus_used": "on CPUs", "governor": "governor", "turbo": "turbo",
             "cpu_quota": "CPU quota", "load": "load average"}
    parts = [f"{name} {facts[key]}" for key, name in names.items() if facts.get(key) is not None]
    parts += [_share(facts, "throttled", "so far"), _share(facts, "stolen", "since boot"),
              f"counting {', '.join(counting)}{scope}" if counting else ""]
    return f"Conditions: {'; '.join(filter(None, parts))}." if any(parts) else ""


def warnings(run: Run) -> list[str]:
    found = [str(w.get("what", "")).rstrip(".") + (f". Fix: {w['fix']}" if w.get("fix") else "")
             for w in run.machine.get("warnings") or []]
    counters = run.machine.get("counters") or {}
    if not any("counter" in warning.lower() for warning in found):
        if not counters.get("available"):
            found.append(f"No hardware counters: {counters.get('reason') or 'no reason given'}")
        elif counters.get("scope") == "user":
            found.append("Counters cover user mode only, which hides the cost of parking")
    found += [f"{name}={value} was set, so the topology may not be the real one"
              for name, value in (run.machine.get("environment") or {}).items()]
    comparisons = [c for experiment in run.experiments for c in experiment.comparisons]
    failed = Counter(s for c in comparisons for s in c.failures()["status"] if s != "skipped")
    found += [f"{prose.trials(count)} ended as '{status}': left out of the figures"
              for status, count in sorted(failed.items())]
    if missing := sum(comparison.missing_trials() for comparison in comparisons):
        found.append(f"The run is partial: {prose.trials(missing)} of the plan did not run")
    if any(comparison.reps < MIN_BLOCKS for comparison in comparisons):
        found.append(f"Comparisons with fewer than {MIN_BLOCKS} repetitions get no verdict")
    return found + list(run.notices)


def peers(findings: Findings) -> str:
    versions = {version for question in findings.questions for answer in question.answers
                for version in prose.versions(answer.effects)}
    return f"Peers: {'; '.join(sorted(versions, key=str.lower))}." if versions else ""


def _placed(effects: Effects, cells: dict[str, list[int]], verb: str) -> list[str]:
    """A phrase for each set of cells, naming the arms that share it."""
    arms: dict[str, list[str]] = {}
    for arm in sorted(cells, key=lambda arm: -len(cells[arm])):
        if cells[arm]:
            arms.setdefault(prose.where(effects, cells[arm]), []).append(arm)
    return [f"{some(group, 4)}{verb}{place}" for place, group in arms.items()]


def _decision(effects: Effects, level: float) -> Decision:
    """Who wins where, and the median win of the arm that wins most: not its best."""
    comparison = effects.comparison
    case = f"{comparison.name}: {metrics.label(comparison.metric, comparison.op)}"
    wins = effects.wins(level)
    won = {arm: [win.cell for win in wins if win.arm == arm] for arm in comparison.arms}
    phrases = _placed(effects, won, "") or ["no clear winner"]
    if 0 < len(wins) < len(comparison.cells):
        phrases.append("no clear winner elsewhere")
    if len(effects.rivals) > 1:
        lost = {arm: [cell for cell in effects.cells
                      if effects.advantage(cell, arm, comparison.baseline).sign(level) < 0]
                for arm in effects.rivals}
        phrases += _placed(effects, lost, f" behind {comparison.baseline}")[:2]
    if not wins:
        return Decision(case, "; ".join(phrases))
    leader = max(won, key=lambda arm: len(won[arm]))
    leading = sorted((win for win in wins if win.arm == leader), key=lambda win: win.advantage.mean)
    win = leading[(len(leading) - 1) // 2]
    return Decision(case, "; ".join(phrases),
                    f"{leader} {prose.margin(effects, win)}{prose.at(effects, win.cell)}"
                    f"{prose.ties(effects, win, level)}", prose.cpu_cost(effects, win))


def decisions(question: Question, level: float) -> list[Decision]:
    """One for each comparison that has enough blocks somewhere."""
    return [_decision(effects, level) for effects in (answer.effects for answer in question.answers)
            if any(effects.against_baseline(cell) for cell in effects.cells)]


def untested(findings: Findings) -> list[str]:
    """What this machine could not run or measure: a line for each question and reason."""
    lines = []
    for question in findings.questions:
        names: dict[str, dict[str, None]] = {}
        for answer in question.answers:
            comparison = answer.effects.comparison
            skipped = comparison.trials[comparison.trials["status"] == "skipped"]
            reasons = [note or "skipped" for note in skipped["note"]]
            reasons += [j.reason for verdict in answer.verdicts for j in verdict.judgements
                        if j.outcome is Outcome.UNTESTABLE]
            part = "" if len(skipped) == len(comparison.trials) else "part of "
            for reason in reasons:
                names.setdefault(reason, {})[part + comparison.name] = None
        lines += [f"{question.experiment.title} ({', '.join(where)}): {reason}"
                  for reason, where in names.items()]
    return lines


def terminal_summary(findings: Findings) -> str:
    lines = [machine(findings.run), *(f"Warning: {w}" for w in warnings(findings.run)), ""]
    for question in findings.questions:
        lines.append(f"{question.experiment.title}: {question.verdict}")
        for made in decisions(question, findings.level):
            cost = f", with {made.cpu_cost} the CPU time" if made.cpu_cost else ""
            margin = f" Typically {made.margin}{cost}." if made.margin else ""
            lines.append(f"  {made.case}. Best: {made.winner}.{margin}")
    if missing := untested(findings):
        lines += ["", *(f"Not tested: {line}" for line in missing)]
    return wrapped(lines)


def wrapped(lines: list[str]) -> str:
    """For a terminal, which must get no control character from a user's text."""
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(textwrap.fill(line, 100, subsequent_indent="    ") + "\n" for line in printable)
