"""Where the set-ups of runs differ: the machine, the build and the plan."""

from typing import Any

from .model import Comparison, Run

# Shards merge only if these agree. Nodes of one kind differ a little in the other facts.
_KIND = ("cpu_model", "architecture", "packages", "cores", "cpus", "core_kinds", "smt", "caches",
         "hypervisor", "emulated", "kernel", "compiler", "environment")
_CONDITIONS = ("cpus_used", "governor", "turbo", "smt_control", "cpu_quota")
PLAN = ("version", "revision", "profile", "events")


def spelt(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in sorted(value.items())]
    if isinstance(value, list):
        return " ".join(map(str, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)


def machine_kind(run: Run) -> tuple[str, ...]:
    return tuple(spelt(run.machine.get(key)) for key in _KIND)


def _facts(run: Run) -> dict[str, str]:
    machine = run.machine
    facts = {key: machine.get(key) for key in (*_KIND, *_CONDITIONS)}
    facts["memory (GiB)"] = round((machine.get("memory_bytes") or 0) / 2 ** 30)
    facts["counter scope"] = (machine.get("counters") or {}).get("scope") or None
    facts.update({key: run.study.get(key) for key in (*PLAN, "seed")})
    return {key: spelt(value) for key, value in facts.items()}


def differences(runs: list[Run]) -> dict[str, list[str]]:
    """Each fact that is not the same everywhere, with its value in each run."""
    facts = [_facts(run) for run in runs]
    return {key: [each[key] for each in facts] for key in facts[0]
            if len({each[key] for each in facts}) > 1}


def plan_difference(comparisons: list[Comparison]) -> str:
    """Why comparisons of one name do not measure the same thing; empty if they do."""
    for field in ("workload", "op", "metric", "better", "baseline"):
        values = [getattr(comparison, field) for comparison in comparisons]
        if len(set(values)) > 1:
            return f"the plans differ in {field}: {' against '.join(map(spelt, values))}"
    return ""


def places(comparisons: list[Comparison]) -> dict[str, list[int | None]]:
    """Each setting by name, and its cell in each comparison: indexes differ between machines."""
    settings = [[{**each.fixed, **cell} for cell in each.cells] for each in comparisons]
    every = [setting for group in settings for setting in group]
    keys = [key for key in dict.fromkeys(key for setting in every for key in setting)
            if len({setting.get(key) for setting in every}) > 1]
    return {" ".join(f"{key}={setting[key]}" for key in keys if key in setting):
            [group.index(setting) if setting in group else None for group in settings]
            for setting in every}
