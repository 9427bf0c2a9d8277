"""Turns folders into runs: the shards of a study on one kind of machine become one run.

A comparison lies in one shard, so merging lists comparisons together and never pools trials.
"""

from dataclasses import replace
from pathlib import Path

from . import setups
from ..errors import BadInput
from .model import Experiment, Run
from .folder import load
from ..spelling import some


def _index(run: Run) -> int:
    return int(run.study["shard"]["index"])


def _is_copy(first: Run, second: Run) -> bool:
    if (first.study, first.machine) != (second.study, second.machine):
        return False
    return all(a.trials["wall_ns"].tolist() == b.trials["wall_ns"].tolist()
               for a, b in zip(first.comparisons().values(), second.comparisons().values()))


def load_distinct(folders: list[Path]) -> list[Run]:
    runs: list[Run] = []
    for folder in folders:
        run = load(folder)
        for earlier in runs:
            if folder.samefile(earlier.folder):
                raise BadInput(f"{folder} is given twice")
            if _is_copy(earlier, run):
                raise BadInput(f"{folder} is a copy of {earlier.folder}; give only one of them")
        runs.append(run)
    return runs


def _plan(run: Run) -> dict[str, str]:
    plan = {key: setups.spelt(run.study.get(key)) for key in (*setups.PLAN, "seed")}
    plan["the number of shards"] = str(run.study["shard"]["count"])
    plan.update({f"the title of {each.name}": f"'{each.title}'" for each in run.experiments})
    return plan


def _check_pair(first: Run, second: Run) -> None:
    both = f"{first.folder} and {second.folder}"
    ours, theirs = _plan(first), _plan(second)
    for key, value in ours.items():
        if theirs.get(key, value) != value:
            raise BadInput(f"{both} are shards of different plans: {key} is {value} in one and "
                           f"{theirs[key]} in the other")
    if _index(first) == _index(second):
        raise BadInput(f"{both} overlap: both are shard {_index(first)} of "
                       f"{first.study['shard']['count']}. Give one, or use 'stealbench compare'")
    if shared := sorted(first.comparisons().keys() & second.comparisons().keys()):
        raise BadInput(f"{both} overlap, so their plans differ: both hold "
                       f"{some(['/'.join(name) for name in shared])}")


def _notices(shards: list[Run], others: list[Run]) -> tuple[str, ...]:
    count = shards[0].study["shard"]["count"]
    absent = set(range(1, count + 1)) - set(map(_index, shards))
    elsewhere = absent & {_index(run) for run in others if _plan(run).get("the number of shards")
                          == str(count)}
    found = [f"The run is partial: of {count} shards, {what}: {some(list(map(str, indexes)), 20)}"
             for what, indexes in (("these are missing", sorted(absent - elsewhere)),
                                   ("these ran on another kind of machine", sorted(elsewhere)))
             if indexes]
    if len(shards) > 1:
        found.append(f"Merged from {len(shards)} shards; the conditions shown are those of shard "
                     f"{_index(shards[0])}")
        found += [f"The shards differ in {key}: {some(list(dict.fromkeys(values)), 5)}"
                  for key, values in setups.differences(shards).items()]
    return tuple(found)


def _merge(shards: list[Run], others: list[Run]) -> Run:
    shards = sorted(shards, key=_index)
    for position, shard in enumerate(shards):
        for earlier in shards[:position]:
            _check_pair(earlier, shard)
    experiments: dict[str, Experiment] = {}
    for part in (experiment for shard in shards for experiment in shard.experiments):
        whole = experiments.setdefault(part.name, replace(part, comparisons=[]))
        whole.comparisons.extend(part.comparisons)
    warnings = {str(warning): warning
                for shard in shards for warning in shard.machine.get("warnings") or []}
    return replace(shards[0], machine={**shards[0].machine, "warnings": list(warnings.values())},
                   experiments=list(experiments.values()), notices=_notices(shards, others))


def gather(folders: list[Path]) -> list[Run]:
    """In the order given. A whole study is a run of its own, even beside one of a like machine."""
    runs = load_distinct(folders)
    shards = [run for run in runs if run.study.get("shard")]
    groups: dict[object, list[Run]] = {}
    for run in runs:
        key = setups.machine_kind(run) if run.study.get("shard") else run.folder
        groups.setdefault(key, []).append(run)
    return [_merge(group, shards) if group[0].study.get("shard") else group[0]
            for group in groups.values()]
