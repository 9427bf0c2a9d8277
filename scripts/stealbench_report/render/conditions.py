"""The machine, the warnings, what was not tested and the error rate, as plain text."""

from collections import Counter
from typing import Any

from .. import spelling
from ..analysis.estimator import MIN_BLOCKS
from ..analysis.findings import Findings
from ..analysis.significance import Outcome
from ..analysis.verdicts import Verdict
from ..load.model import Run
from ..spelling import counted
from . import notes, phrases

_STATES = {"shortened": "The run was shortened to fit its time budget",
           "interrupted": "The run was interrupted", "failed": "The run ended with an error",
           "running": "The run had not finished"}


def hardware(run: Run) -> str:
    facts = run.machine
    parts = [facts.get("cpu_model"), f"{facts.get('cores', '?')} cores",
             "SMT" if facts.get("smt") else "no SMT", facts.get("hypervisor") and "virtual machine",
             "profile" in run.study and f"profile {run.study['profile']}",
             counted(sum(len(each.trials) for each in run.comparisons().values()), "trial")]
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
    study = [f"{key} {run.study[key]}"
             for key in ("version", "revision", "profile", "seed", "started")
             if run.study.get(key) is not None]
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


def machine_warnings(run: Run) -> list[str]:
    found = [str(each.get("what", "")).rstrip(".") + (f". Fix: {each['fix']}" if each.get("fix")
                                                      else "")
             for each in run.machine.get("warnings") or []]
    counters = run.machine.get("counters") or {}
    if not any("counter" in warning.lower() for warning in found):
        if not counters.get("available"):
            found.append(f"No hardware counters: {counters.get('reason') or 'no reason given'}")
        elif counters.get("scope") == "user":
            found.append("Counters cover user mode only, which hides the cost of parking")
    return found + [f"{name}={value} was set, so the topology may not be the real one"
                    for name, value in (run.machine.get("environment") or {}).items()]


def alerts(run: Run) -> list[str]:
    """What is amiss with the run itself. Every page says so at its top."""
    comparisons = run.comparisons().values()
    found = [state] if (state := _STATES.get(str(run.study.get("state")))) else []
    failed = Counter(s for c in comparisons for s in c.failures["status"] if s != "skipped")
    found += [f"{counted(count, 'trial')} ended as '{status}': left out of the figures"
              for status, count in sorted(failed.items())]
    if missing := sum(comparison.missing_trials for comparison in comparisons):
        found.append(f"The run is partial: {counted(missing, 'trial')} of the plan did not run")
    # A timeline shows one repetition, and needs no more.
    if any(each.least_reps < MIN_BLOCKS and "timeline" not in each.plot
           for each in comparisons):
        found.append(f"Comparisons with fewer than {MIN_BLOCKS} repetitions settle nothing")
    return found + list(run.notices)


def warnings(run: Run) -> list[str]:
    return machine_warnings(run) + alerts(run)


def peer_versions(run: Run) -> list[str]:
    return sorted({version for comparison in run.comparisons().values()
                   for version in notes.versions(comparison)}, key=lambda text: text.lower())


def untested(findings: Findings) -> list[str]:
    """What this machine could not run or measure: a line for each reason."""
    titles: dict[str, dict[str, None]] = {}
    for question in findings.questions:
        trials = [answer.effects.comparison.trials for answer in question.answers]
        reasons = [note or "skipped" for each in trials
                   for note in each.loc[each["status"] == "skipped", "note"]]
        reasons += [each.reason for answer in question.answers for line in answer.lines
                    for each in line if each.verdict is Verdict.UNTESTABLE]
        for reason in reasons:
            titles.setdefault(reason, {})[question.experiment.title] = None
    return [f"{phrases.capital(reason)} (affects {'; '.join(names)})"
            for reason, names in titles.items()]


def error_rate(findings: Findings) -> str:
    tests = [test for answer in findings.answers for test in answer.tests]
    settled = sum(test.outcome is not Outcome.OPEN for test in tests)
    looks = sorted({answer.effects.looks for answer in findings.answers}, reverse=True)
    levels = " or ".join(f"{100 - float(spelling.digits(100 * findings.level / each, 2)):.10g}%"
                         for each in looks)
    controls = findings.controls
    differ = sum(each.outcome in (Outcome.ABOVE, Outcome.BELOW) for each in controls)
    return phrases.joined(
        f"Of {counted(len(tests), 'test')}, {settled} settled. At most "
        f"{phrases.percent(findings.run.level)} of the settled ones are expected to be wrong, "
        f"which takes {levels} intervals." * bool(tests),
        f"As a check, each baseline was also measured against itself, and differed in {differ} of "
        f"{counted(len(controls), 'setting')}." * bool(controls))
