"""`--events`, and what the counters say where they work."""

import csv
import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BRIEF = ("--profile", "smoke", "--reps", "1")


def one_row(stealbench, *arguments, **options):
    done = stealbench("run", *arguments, *BRIEF, "--csv", **options)
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert row["status"] == "ok"
    return row


def require(row, column):
    if not row[column]:
        pytest.skip(f"{column} is not counted here: {row['note']}")


def test_each_event_is_a_column_and_reaches_the_report(stealbench):
    stealbench("run", "fib", "n=15", "impl=pool,serial", *BRIEF, "--out", "out",
               "--events", "task-clock, r01c2", "--events", "migrations:u,Cycles")
    assert stealbench.plan()["events"] == ["task-clock", "r01c2", "migrations:u"]
    for row in stealbench.rows("run"):
        require(row, "task-clock")
        assert int(row["task-clock"]) > 0
        assert row["r01c2"] or "r01c2" in row["note"]
        assert row["migrations:u"] == ""
        assert "migrations:u: opened but stayed 0" in row["note"]
    report = (stealbench.out / "REPORT.md").read_text()
    assert "| task-clock per " in report
    assert "| migrations:u per " not in report


@pytest.mark.parametrize("name, message", [
    ("page-fautls", "did you mean 'page-faults'"),
    ("perf::task-clok", "did you mean 'perf::task-clock'"),
    ("cyclse:u", "did you mean 'cycles'"),
    ("task-clock:x", "invalid event attribute"),
    ("r01zz", "unknown event 'r01zz'"),
    ("cs", "perf::cs"),
    (",".join(f"r{code:x}" for code in range(1, 28)), "the limit is 34"),
])
def test_a_bad_event_is_refused_before_anything_runs(stealbench, name, message):
    done = stealbench("study", "spin-park", "--events", name, "--out", "out", status=2)
    assert message in done.stderr
    assert not stealbench.out.exists()


def drop_privilege():
    """Root then gains no capability from exec. Any other user has none to lose."""
    set_securebits, no_root = 28, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(set_securebits, no_root, 0, 0, 0) != 0:
        for capability in range(64):
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)  # PR_CAPBSET_DROP


def test_an_unprivileged_user_is_told_the_scope_and_the_reason(stealbench):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    row = one_row(stealbench, "fib", "n=15", "--events", "task-clock,page-faults:k",
                  prepare=drop_privilege)
    require(row, "task-clock")
    if paranoid < 2:
        assert row["counter_scope"] == "all"
        return
    assert (row["counter_scope"], row["page-faults:k"]) == ("user", "")
    assert f"user mode only: kernel.perf_event_paranoid is {paranoid}" in row["note"]
    assert "page-faults:k: forbidden by kernel.perf_event_paranoid" in row["note"]


def test_spinning_and_parking_are_not_compared_on_counts_of_user_mode(stealbench):
    def table(*keys):
        return stealbench("run", "fib", *keys, *BRIEF, "--events", "task-clock:u").stdout

    row = one_row(stealbench, "fib", "n=15", "--events", "task-clock:u")
    if row["counter_scope"] != "user":
        pytest.skip("the kernel is counted here, or nothing is")
    assert "task-clock:u/op" in table("n=15,16")
    waits = table("n=15", "wait=spin,park")
    assert "task-clock:u/op" not in waits and "the counters are left out" in waits


@pytest.mark.parametrize("column", ["l1d_misses", "cache_misses"])
def test_a_chase_through_memory_misses_far_more_than_one_within_l1(stealbench, column):
    require(one_row(stealbench, "sort", "n=1e5", "threads=1"), column)

    def misses_a_step(size):
        done = stealbench("run", "bottleneck", "kind=memory", "impl=serial", "threads=1",
                          f"bytes={size}", "--reps", "3", "--csv")
        rows = list(csv.DictReader(done.stdout.splitlines()))
        require(rows[0], column)
        return min(int(row[column]) / int(row["ops"]) for row in rows if row[column])

    far = misses_a_step("16*l3")
    assert far > 0.3 and far > 10 * misses_a_step("l1/8")


def counted_command(stealbench, *program, **options):
    done = stealbench("run", "command", *BRIEF, "--csv", "--events", "task-clock,page-faults", "--",
                      *program, **options)
    (row,) = csv.DictReader(done.stdout.splitlines())
    return row


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
@pytest.mark.parametrize("program", [["true"], ["sh", "-c", "sleep 0.25; env true"]])
def test_a_command_is_counted_as_perf_stat_counts_it(stealbench, program):
    row = counted_command(stealbench, *program)
    require(row, "page-faults")
    said = subprocess.run(["perf", "stat", "-x,", "-e", "page-faults", *program], timeout=60,
                          capture_output=True, text=True, check=True).stderr
    assert int(row["page-faults"]) == pytest.approx(int(said.split(",")[0]), rel=0.2)


def test_a_program_that_loses_its_counters_has_none_and_the_reason(stealbench):
    shell = Path(shutil.copy("/bin/sh", stealbench.folder))
    program = (shell, "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done")
    require(counted_command(stealbench, "true", prepare=drop_privilege), "task-clock")
    row = counted_command(stealbench, *program, prepare=drop_privilege)
    assert int(row["task-clock"]) > 0.5 * int(row["cpu_ns"])
    shell.chmod(0o111)
    row = counted_command(stealbench, *program, prepare=drop_privilege)
    assert row["task-clock"] == "" and "setuid or unreadable" in row["note"]


# A stand-in for a PMU's driver. It counts each hardware event as time, or else refuses it.
DRIVER = """
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
long syscall(long number, long a, long b, long c, long d, long e, long f) {
    struct perf_event_attr attr;
    if (number == SYS_perf_event_open) {
        attr = *(struct perf_event_attr *)a;
        if ((errno = REFUSAL))
            return -1;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_TASK_CLOCK;
        a = (long)&attr;
    }
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
"""


def with_driver(stealbench, refusal):
    subprocess.run(["cc", "-D_GNU_SOURCE", f"-DREFUSAL={refusal}", "-shared", "-fPIC", "-xc", "-",
                    "-o", "driver.so"], input=DRIVER.encode(), cwd=stealbench.folder, check=True,
                   timeout=60)
    return {"LD_PRELOAD": str(stealbench.folder / "driver.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("refusal", [
    "attr.exclude_guest ? 0 : EOPNOTSUPP",
    "attr.exclude_guest ? EINVAL : 0",
])
def test_a_driver_may_demand_or_refuse_to_exclude_guests(stealbench, refusal):
    require(one_row(stealbench, "fib", "n=15", "--events", "task-clock"), "task-clock")
    assert int(one_row(stealbench, "fib", "n=15", env=with_driver(stealbench, refusal))["cycles"])


def test_a_study_begins_with_the_way_to_allow_counters(stealbench):
    study = stealbench.study_of("workload = fib\nn = 15", *BRIEF)
    said = stealbench(*study, env=with_driver(stealbench, "EACCES")).stderr
    assert said.count("To allow hardware counters") == 1
    assert said.index("To allow hardware counters") < said.index("Measured")
