"""`--cpus`, `--dry-run` and the budget, on this machine and on described ones."""

import csv
import os
import re

import pytest
from tools import describe

ALLOWED = sorted(os.sched_getaffinity(0))


def cpus_used(stealbench, *arguments, **options):
    done = stealbench("run", "fib", "n=10", "placement=none,cores", "threads=3", "--reps", "1",
                      "--profile", "smoke", "--csv", *arguments, **options)
    return {row["cpus"] for row in csv.DictReader(done.stdout.splitlines())}


def test_a_list_confines_placed_and_unplaced_threads(stealbench):
    assert cpus_used(stealbench, "--cpus", str(ALLOWED[-1])) == {str(ALLOWED[-1])}


@pytest.mark.skipif(len(ALLOWED) < 2, reason="needs two CPUs")
def test_unplaced_threads_keep_to_one_kind_unless_asked(stealbench):
    slow, fast = ALLOWED[:2]
    hybrid = {"HWLOC_XMLFILE": describe(stealbench, [[slow], [fast]], [[slow], [fast]])}
    assert cpus_used(stealbench, env=hybrid) == {str(fast)}
    assert cpus_used(stealbench, "--cpus", f"{slow},{fast}", env=hybrid) == {f"{slow},{fast}"}


def test_a_list_cannot_escape_taskset(stealbench):
    done = stealbench("run", "fib", "--cpus", str(ALLOWED[0] + 1), status=2,
                      prepare=lambda: os.sched_setaffinity(0, ALLOWED[:1]))
    assert f"not allowed\n  valid: {ALLOWED[0]}\n" in done.stderr


def test_plan_takes_a_list_as_typed(stealbench):
    plan = ("plan", "--topology", describe(stealbench, [[i, i + 4] for i in range(4)]),
            "--threads", "4", "--placement")
    assert stealbench(*plan, "siblings", "--cpus", "0,2,4-7").stdout == "0,4,2,6\n"
    assert stealbench(*plan, "cores", "--cpus", " 4 - 7, 2,0,0,").stdout == "0,2,5,7\n"
    for bad in ("3-1", "0-", "-1", "one", "0x1", "0-99999999999999999999", ",", "1 2", "8"):
        assert "--cpus: " in stealbench(*plan, "cores", "--cpus", bad, status=2).stderr


def test_a_dry_run_counts_the_trials_of_the_real_one(stealbench):
    study = stealbench.study_of("workload = fib\nn = 5, 6\nthreads = sweep(3)",
                                "--profile", "smoke")
    plan = stealbench(*study, "--dry-run").stdout
    assert not stealbench.out.exists()
    stealbench(*study)
    assert f"In all: {len(stealbench.rows())} trials" in plan
    assert "needs --dry-run" in stealbench(*study, "--topology", "x.xml", status=2).stderr


def test_the_plan_for_256_cpus_sweeps_them_within_the_budget(stealbench):
    dry_run = ("study", "--dry-run", "--topology",
               describe(stealbench, [[i, i + 128] for i in range(128)]))
    plan = stealbench(*dry_run).stdout
    assert "cores=128 cpus=256 (0-255)" in plan and "threads=1,4,32,128" in plan
    assert "skipped:" not in plan and "dropped" not in plan
    assert int(re.search(r"In all: \d+ trials in (\d+)", plan)[1]) >= 4
    assert "threads=1,2,4,8,16,32,64,128" in stealbench(*dry_run, "--profile", "full").stdout
    plan = stealbench(*dry_run, "--cpus", "0-5").stdout
    assert "threads=1,2,4,6" in plan and "yield, park (no SMT" in plan


def test_a_cell_too_slow_for_the_budget_is_dropped(stealbench):
    done = stealbench(*stealbench.study_of(
        "workload = lock\nimpl = fair, barging\nduration = 1ms, 510ms\nreps = 4", "--budget", "3s"))
    assert "Dropped the slowest cells" in done.stderr
    slow = [row for row in stealbench.rows() if row["duration"] == "510ms"]
    assert [row["status"] for row in slow[:3]] == ["ok"] * 3
    assert len(slow) == 12 and all("too slow for the budget" in row["note"] for row in slow[3:])
