"""spawn, yield, pingpong and parked."""

import os
import resource
from pathlib import Path

import pytest
from conftest import wait_until
from tools import require, run

IMPLS = ["vthread", "java", "go"]
PAGE = resource.getpagesize()


@pytest.mark.parametrize("impl", IMPLS)
@pytest.mark.parametrize("workload, keys, result", [
    ("spawn", ["batch=300"], 1001 * 1002 // 2),
    ("yield", [], 1001),
    ("pingpong", [], 2002),
    ("parked", [], 1001),
])
def test_every_impl_gives_the_answer(stealbench, workload, keys, result, impl):
    [row] = run(stealbench, workload, "tasks=1001", f"impl={impl}", *keys)
    require(row)
    assert int(row["result"]) == result
    assert int(row["ops"]) == 1001 * int(row["iterations"])
    assert int(row["wall_ns"]) > 0
    assert {"vthread": "", "java": "Java ", "go": "Go 1."}[impl] in row["note"]


@pytest.mark.parametrize("impl", IMPLS)
def test_a_batch_may_be_one_thread_or_all(stealbench, impl):
    for row in run(stealbench, "spawn", "tasks=2000", "batch=1,1000000", f"impl={impl}"):
        require(row)
        assert row["result"] == "2001000"


@pytest.mark.parametrize("workload, mounts_per_op", [("spawn", 1), ("yield", 1), ("pingpong", 2)])
def test_an_op_really_switches(stealbench, workload, mounts_per_op):
    [row] = run(stealbench, workload, "tasks=6400", "threads=1", "policy=jdk")
    assert int(row["mounts"]) == pytest.approx(mounts_per_op * int(row["ops"]), rel=0.1)
    assert row["peak_threads"] == "1"


@pytest.mark.parametrize("impl, least, most", [
    ("vthread", PAGE, PAGE + 1024), ("java", 300, 2048), ("go", 2048, 3584)])
def test_a_parked_thread_is_charged_its_stack_and_no_garbage(stealbench, impl, least, most):
    [row] = run(stealbench, "parked", "tasks=30000", f"impl={impl}")
    require(row)
    assert least < float(row["bytes_per_thread"]) < most


def test_a_few_threads_are_not_weighed(stealbench):
    [row] = run(stealbench, "parked", "tasks=1")
    assert (row["status"], row["bytes_per_thread"]) == ("ok", "")
    assert "needs 20000 threads" in row["note"]


def test_threads_that_memory_cannot_hold_are_skipped(stealbench):
    rows = run(stealbench, "parked", "tasks=1000000000", "impl=" + ",".join(IMPLS))
    assert [(row["status"], "MB are available" in row["note"]) for row in rows] == [
        ("skipped", True)] * 3


@pytest.mark.parametrize("keys", [("parked",), ("spawn", "batch=50000"),
                                  ("yield", "yielders=50000")])
def test_running_out_of_stacks_midway_is_skipped(stealbench, keys):
    [row] = run(stealbench, *keys, "tasks=50000",
                prepare=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)))
    assert row["status"] == "skipped" and "cannot have 50000 threads at once" in row["note"]


def test_a_peer_does_not_ignore_the_policy(stealbench):
    [row] = run(stealbench, "yield", "impl=go", "policy=jdk")
    assert row["status"] == "skipped" and "policy=jdk" in row["note"]


def test_java_runs_under_its_own_policy(stealbench):
    [row] = run(stealbench, "yield", "impl=java", "policy=jdk", "tasks=100")
    assert "policy=jdk" not in row["note"]
    require(row)


@pytest.mark.parametrize("workload, first, later", [("yield", 9, 9), ("parked", 10, 9)])
def test_a_wrong_answer_is_caught(stealbench, workload, first, later):
    program = stealbench.folder / "go-peer"
    program.write_text(f"#!/bin/sh\necho done; n={first}\n"
                       f"while read -r _; do echo result $n; echo done; n={later}; done\n")
    program.chmod(0o755)
    [row] = run(stealbench, workload, "tasks=10", "impl=go", status=1,
                env={"STEALBENCH_PEERS": str(stealbench.folder)})
    assert row["status"] == "wrong" and "got 9, expected 10" in row["note"]


@pytest.mark.parametrize("threads", [1, 2])
def test_carriers_share_the_whole_placement(stealbench, threads):
    [row] = run(stealbench, "yield", "tasks=100", f"threads={threads}")
    [pool] = run(stealbench, "fib", "n=5", f"threads={threads}")
    assert row["cpus"] == pool["cpus"]
    wanted = {int(cpu) for cpu in row["cpus"].split(",")}
    process = stealbench.start("run", "yield", "tasks=1000000000", f"threads={threads}",
                               "policy=jdk", "--timeout", "100s")
    trial = stealbench.wait_for_trial(process)

    def masks():
        ids = [int(thread.name) for thread in Path(f"/proc/{trial}/task").iterdir()]
        return [os.sched_getaffinity(thread) for thread in ids if thread != trial]

    # The carriers, and the scheduler's own thread.
    wait_until(lambda: masks() == [wanted] * (threads + 1))
