"""32 CPUs, two NUMA nodes and SMT. many-steps.sh runs the commands."""

import json
import os

import pytest

import machines

pytestmark = pytest.mark.skipif(not os.environ.get("STEALBENCH_MANY_CPUS"),
                                reason="it is slow; set STEALBENCH_MANY_CPUS to run it")

STRESS_TESTS = ["locks_mutex_test", "pool_forkjoin_test", "pool_guest_test", "pool_parallel_test",
                "pool_typed_test", "pool_scale_test", "vthread_stress_test", "vthread_locks_test"]


@pytest.fixture(scope="module")
def steps():
    return machines.boot(machines.many_cpus(STRESS_TESTS), "many-steps.sh", patience=3000)


def test_the_machine_is_seen_whole(steps):
    machine = json.loads(steps["doctor"].stdout)
    assert [machine[key] for key in ("packages", "numa_nodes", "cores", "cpus")] == [2, 2, 16, 32]


def test_threads_and_memory_go_where_they_are_placed(steps):
    found = {(row["placement"], row["memory"]): (row["cpus"], row["note"].split("nodes ")[1][:3])
             for row in steps["memory"].ok_rows()}
    assert {key: (cpus, nodes.rstrip("; ")) for key, (cpus, nodes) in found.items()} == {
        ("one-l3", "bind"): ("0,2,4,6", "0"),
        ("one-l3", "interleave"): ("0,2,4,6", "0-1"),
        ("spread-sockets", "bind"): ("0,2,16,18", "0-1"),
        ("spread-sockets", "interleave"): ("0,2,16,18", "0-1")}


@pytest.mark.parametrize("name", STRESS_TESTS)
def test_a_stress_test_passes(steps, name):
    assert steps[name].status == 0, steps[name].stdout + steps[name].stderr


def test_four_workers_for_each_cpu_start_and_finish(steps):
    assert len(steps["crowd"].ok_rows()) >= 10


def test_the_smoke_study_has_no_failed_trial(steps):
    studies = {name.removeprefix("smoke-"): step for name, step in steps.items()
               if name.startswith("smoke-")}
    rows = [row for name, step in studies.items() for row in step.rows(name)]
    failed = {(row["comparison"], row["arm"], row["status"]) for row in rows
              if row["status"] not in ("ok", "skipped")}
    # A queue of 128 spinners moves only when the emulator and the guest both run the right one.
    assert failed <= {("oversubscribed", arm, "timeout") for arm in ("spin", "pause")}
    assert max(len(row["cpus"].split(",")) for row in rows) == 32
    assert "emulated" in studies["smt"].report().splitlines()[0]
