"""The machine, the warnings and the method of a run, as plain text."""

from collections import Counter

from .. import spelling
from ..analysis.contrast import Outcome
from ..analysis.estimator import MIN_BLOCKS
from ..analysis.findings import Findings
from ..load.model import Run
from ..spelling import counted
from . import notes

_STATES = {"shortened": "The run was shortened to fit its time budget",
           "interrupted": "The run was interrupted", "failed": "The run ended with an error",
           "running": "The run had not finished"}


def stamp(run: Run) -> str:
    """For every title and picture."""
    return "emulated: not a measurement" if run.machine.get("emulated") else ""


def machine(run: Run) -> str:
    facts = run.machine
    kind = "an emulated machine" if facts.get("emulated") else (
        "a virtual machine" if facts.get("hypervisor") else "a machine")
    cores = f"{facts.get('cores', '?')} core{'s' * (facts.get('cores') != 1)}"
    smt = "with SMT" if facts.get("smt") else (
        "which shows no SMT" if facts.get("hypervisor") else "without SMT")
    return (f"Measured on {kind} with {cores} of {facts.get('cpu_model') or 'an unknown CPU'}, "
            f"{smt}.")


def conditions(run: Run) -> str:
    """What someone needs who wants to repeat the run."""
    facts = {**run.machine, **run.study}
    names = {"cpus_used": "on CPUs", "governor": "governor", "turbo": "turbo",
             "cpu_quota": "CPU quota", "load": "load average", "kernel": "kernel",
             "compiler": "built with", "version": "stealbench", "revision": "revision",
             "profile": "profile", "seed": "seed"}
    parts = [f"{name} {facts[key]}" for key, name in names.items() if facts.get(key) is not None]
    caches = [f"{name.upper()} {spelling.quantity(size, 'bytes')}"
              for name, size in (run.machine.get("caches") or {}).items() if size]
    return f"Conditions: {', '.join([*parts, *caches, *peer_versions(run)])}."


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
    meaning = (counters.get("meanings") or {}).get("cache_misses")
    if meaning and (counters.get("events") or {}).get("cache_misses") == "counts":
        found.append(f"“Cache misses” are {meaning} on this CPU")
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
    if any(each.least_reps < MIN_BLOCKS and "timeline" not in each.plot for each in comparisons):
        found.append(f"Comparisons with fewer than {MIN_BLOCKS} repetitions settle nothing")
    return found + list(run.notices)


def warnings(run: Run) -> list[str]:
    return machine_warnings(run) + alerts(run)


def peer_versions(run: Run) -> list[str]:
    return sorted({version for comparison in run.comparisons().values()
                   for version in notes.versions(comparison)}, key=lambda text: text.lower())


def self_check(findings: Findings) -> str:
    """The outcome of the A/A checks; nothing if there were none."""
    controls = findings.controls
    differ = sum(each.outcome in (Outcome.ABOVE, Outcome.BELOW) for each in controls)
    return (f"As a check, an alternative was also measured against itself. It seemed to differ in "
            f"{differ} of {counted(len(controls), 'such check')}; chance alone does that in up to "
            "one of twenty.") * bool(controls)
