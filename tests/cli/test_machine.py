"""The probe's columns, estimated cycles, `--no-counters`, and the workloads about the machine."""

import json
import os

import pytest
from tools import describe, run

ALLOWED = sorted(os.sched_getaffinity(0))
SMOKE = ("--profile", "smoke")
DISTANCES = {"siblings", "near", "apart", "far", "mixed", "unknown"}
two_cpus = pytest.mark.skipif(len(ALLOWED) < 2, reason="needs two CPUs")


def test_a_row_has_estimated_cycles_and_what_the_probe_found(stealbench):
    (row,) = run(stealbench, "fib", "n=15", *SMOKE)
    assert 0.01 < float(row["est_cycles"]) / int(row["cpu_ns"]) < 8
    assert row["cpu_distance"] in DISTANCES
    assert (row["line_ns"] == "") == (row["add_ipc"] == "") == (row["cpu_distance"] == "unknown")


def test_one_cpu_has_no_distance(stealbench):
    alone = ("--cpus", str(ALLOWED[0]))
    rows = run(stealbench, "fib", "n=15", "placement=cores,one-core,two-cores", *SMOKE, *alone)
    assert {row["placement"]: (row["status"], row["cpu_distance"]) for row in rows} == {
        "cores": ("ok", "unknown"), "one-core": ("skipped", ""), "two-cores": ("skipped", "")}
    assert json.loads(stealbench("doctor", "--json", *alone).stdout)["probed_cores"] is None


@two_cpus
def test_doctor_accounts_for_every_probe(stealbench):
    facts = json.loads(stealbench("doctor", "--json").stdout)
    survey = facts["probed_cores"] or facts["probed_siblings"]
    assert sum(survey[name]["probes"] for name in DISTANCES - {"mixed"}) == 400
    assert "cache_misses" in facts["counters"]["meanings"]
    text = stealbench("doctor").stdout
    assert "in 400 probes" in text and "NMI watchdog" in text and "estimated clock" in text


@two_cpus
def test_siblings_that_hwloc_names_are_not_searched_for(stealbench):
    pretended = {"HWLOC_XMLFILE": describe(stealbench, [ALLOWED[:2]])}
    rows = run(stealbench, "sibling", "neighbour=pause,park", "waits_for=flag,lock,task",
               "work=throughput,chain", "placement=one-core", "duration=2ms", env=pretended)
    assert len(rows) == 12
    for row in rows:
        assert (row["status"], row["cpus"]) == ("ok", f"{ALLOWED[0]},{ALLOWED[1]}")
        assert "found by timing" not in row["note"]


def test_no_counters_leaves_their_cells_empty_and_says_why(stealbench):
    stealbench(*stealbench.study_of("workload = fib\nn = 15", "--no-counters", *SMOKE))
    for row in stealbench.rows():
        assert row["cycles"] == row["counter_scope"] == "" and float(row["est_cycles"]) > 0
        assert "counters: left closed by --no-counters" in row["note"]
    assert "--no-counters" in stealbench.plan()["experiments"][0]["command"]
    resumed = stealbench.study_of("workload = fib\nn = 15", "--resume", *SMOKE)
    assert "list of events" in stealbench(*resumed, status=2).stderr
    done = stealbench("run", "fib", "--no-counters", "--events", "task-clock", status=2)
    assert "--events asks for counters" in done.stderr


def test_a_cache_level_is_opened_only_for_a_comparison_that_names_it(stealbench):
    stealbench(*stealbench.study_of(
        "[experiment]\nworkload = fib\nn = 15\n[plain]\nthreads = 1\n"
        "[named]\nshow = l2_misses_per_op", *SMOKE))
    for row in stealbench.rows():
        assert row["llc_misses"] == "" and "llc_misses" not in row["note"]
        if row["comparison"] == "plain":
            assert row["l2_misses"] == "" and "l2_misses" not in row["note"]
        else:
            assert row["l2_misses"] or "l2_misses" in row["note"] or "counters: " in row["note"]


def test_every_way_of_adding_comes_to_the_right_sum(stealbench):
    rows = run(stealbench, "atomics", "operation=add,cas,tas,ttas",
               "words=private,adjacent,shared", "threads=3", "duration=4ms")
    rows += run(stealbench, "atomics", "operation=store,fence", "words=private,adjacent",
                "duration=4ms")
    assert all(row["status"] == "ok" and row["result"] == row["ops"] for row in rows)
    done = stealbench("run", "atomics", "operation=store", "words=shared", status=2)
    assert "would lose additions" in done.stderr


def test_a_chase_and_a_handover_verify_their_answers(stealbench):
    rows = run(stealbench, "chase", "bytes=5000,1e6", *SMOKE)
    assert {(row["status"], row["result"]) for row in rows} == {("ok", "64"), ("ok", "8192")}
    rows = run(stealbench, "handover", "reader=owner,thief", *SMOKE, "--cpus", str(ALLOWED[0]))
    assert {row["reader"]: row["status"] for row in rows} == {"owner": "ok", "thief": "skipped"}


@two_cpus
def test_core_to_core_writes_a_time_for_each_pair(stealbench):
    stealbench(*stealbench.study_of("workload = core-to-core", "--reps", "1",
                                    "--cpus", f"{ALLOWED[0]},{ALLOWED[1]}"))
    row = stealbench.rows()[0]
    line = (stealbench.out / "series" / "mine.txt").read_text().split("\n")[1]
    name, other, time = line.split()[1].split(",")
    assert (name, int(other)) == (f"cpu{ALLOWED[0]}", ALLOWED[1])
    assert float(time) == pytest.approx(float(row["move_ns"]), abs=0.1, rel=1e-3)
