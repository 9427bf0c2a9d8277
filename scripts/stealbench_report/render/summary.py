"""The machine, the warnings and what was not tested, as plain text; the terminal's summary."""

import textwrap
from collections import Counter
from typing import Any

from . import decisions, prose
from .. import spelling
from ..analysis import standings
from ..analysis.findings import Findings
from ..load.model import Run
from ..analysis.standings import Match
from ..analysis.stats import MIN_BLOCKS
from ..analysis.verdicts import Outcome


def hardware(run: Run) -> str:
    facts = run.machine
    parts = [facts.get("cpu_model"), f"{facts.get('cores', '?')} cores",
             "SMT" if facts.get("smt") else "no SMT", facts.get("hypervisor") and "virtual machine",
             "profile" in run.study and f"profile {run.study['profile']}",
             prose.trials(sum(len(each.trials) for each in run.comparisons().values()))]
    return ", ".join(str(part) for part in parts if part)


def machine(run: Run) -> str:
    facts = run.machine
    caches = ", ".join(f"{name.upper()} {spelling.quantity(size, 'bytes')}"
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


def fixes(run: Run) -> list[str]:
    return [f"{str(w.get('what', '')).rstrip('.')}. Fix: {w['fix']}"
            for w in run.machine.get("warnings") or [] if w.get("fix")]


def warnings(run: Run, with_fixes: bool = True) -> list[str]:
    found = [str(w.get("what", "")).rstrip(".")
             + (f". Fix: {w['fix']}" if w.get("fix") and with_fixes else "")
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
    # A timeline shows one repetition, and needs no more.
    if any(each.reps < MIN_BLOCKS and each.plot != ["timeline"] for each in comparisons):
        found.append(f"Comparisons with fewer than {MIN_BLOCKS} repetitions get no verdict")
    return found + list(run.notices)


def peers(findings: Findings) -> str:
    versions = {version for question in findings.questions for answer in question.answers
                for version in prose.versions(answer.effects)}
    return f"Peers: {'; '.join(sorted(versions, key=str.lower))}." if versions else ""


def standing(matches: list[Match]) -> str:
    text = f"{standings.tally(matches)}."
    for word, sign in (("win", 1), ("loss", -1)):
        if (match := standings.extreme(matches, sign)) and match.sign:
            text += f" Largest {word}: {prose.match(match)} ({match.place})."
    return text


def untested(findings: Findings) -> list[str]:
    """What this machine could not run or measure: a line for each reason."""
    titles: dict[str, dict[str, None]] = {}
    for question in findings.questions:
        trials = [answer.effects.comparison.trials for answer in question.answers]
        reasons = [note or "skipped" for each in trials
                   for note in each.loc[each["status"] == "skipped", "note"]]
        reasons += [j.reason for answer in question.answers for verdict in answer.verdicts
                    for j in verdict.judgements if j.outcome is Outcome.UNTESTABLE]
        for reason in reasons:
            titles.setdefault(reason, {})[question.experiment.title] = None
    return [f"{prose.capital(reason)} (affects {'; '.join(names)})"
            for reason, names in titles.items()]


def terminal_summary(findings: Findings) -> str:
    """The decisions come last, where they stay on the screen."""
    lines = [machine(findings.run), *(f"Warning: {w}" for w in warnings(findings.run)), ""]
    for question in findings.questions:
        if tested := [piece for piece in question.pieces if piece.lines]:
            lines += [question.experiment.title,
                      *(f"  {piece.text}: {piece.headline}" for piece in tested), ""]
    for decision in decisions.condensed(findings):
        for row in decision.rows:
            parts = [f"choose {row.arm}{row.scope and f' ({row.scope})'}" if row.arm else row.scope,
                     row.gain or row.detail, row.drawback,
                     row.cpu_cost and f"{row.cpu_cost} the CPU time"]
            lines.append(f"{decision.topic}{decision.case and f' ({decision.case})'}: "
                         f"{'; '.join(filter(None, parts))}")
    if matches := standings.matches(findings):
        lines += ["", f"Against peers: {standing(matches)}"]
    if missing := untested(findings):
        lines += ["", *(f"Not tested: {line}" for line in missing)]
    return wrapped(lines)


def wrapped(lines: list[str]) -> str:
    """For a terminal, which must get no control character from a user's text."""
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(textwrap.fill(line, 100, subsequent_indent="    ") + "\n" for line in printable)
