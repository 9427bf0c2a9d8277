"""What several test files share, beside the fixture in conftest.py."""

import csv
import os

import pytest


def run(stealbench, *arguments, **options):
    done = stealbench("run", *arguments, "--reps", "1", "--csv", **options)
    return list(csv.DictReader(done.stdout.splitlines()))


def require(row):
    """An absent peer skips the test, or fails it under STEALBENCH_REQUIRE_PEERS."""
    if row["status"] == "skipped" and not os.environ.get("STEALBENCH_REQUIRE_PEERS"):
        pytest.skip(row["note"])
    assert row["status"] == "ok", row["note"]


def answering(lines):
    """A shell script that stands in for a peer, and answers every command with `lines`."""
    return f"echo done; while read -r command; do printf '{lines}\\ndone\\n'; done"


def describe(stealbench, cores, kinds=()):
    """Writes machine.xml. `cores` lists each core's CPUs, `kinds` each kind's, slowest first."""

    def mask(cpus):
        bits = sum(1 << cpu for cpu in cpus)
        return ",".join(f"{bits >> shift & 0xffffffff:#010x}"
                        for shift in reversed(range(0, bits.bit_length(), 32)))

    def element(kind, index, cpus, inside=""):
        return (f'<object type="{kind}" os_index="{index}" cpuset="{mask(cpus)}" nodeset="0x1" '
                f'complete_cpuset="{mask(cpus)}" complete_nodeset="0x1">{inside}</object>')

    cpus = [cpu for core in cores for cpu in core]
    body = element("NUMANode", 0, cpus) + "".join(
        element("Core", index, core, "".join(element("PU", cpu, [cpu]) for cpu in core))
        for index, core in enumerate(cores))
    ranks = "".join(f'<cpukind cpuset="{mask(kind)}" forced_efficiency="{rank}"/>'
                    for rank, kind in enumerate(kinds))
    (stealbench.folder / "machine.xml").write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">'
        f'{element("Machine", 0, cpus, body)}{ranks}</topology>')
    return "machine.xml"
