"""The peers of the fork/join workloads, and the protocol of those that are programs."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import wait_until
from tools import answering, require, run

VERSIONS = {"tbb": "oneTBB 20", "openmp": "OpenMP of", "java": "Java ", "rayon": "rayon 1."}
PROBLEMS = {"fib": "n=18", "nqueens": "n=7", "skynet": "leaves=1000", "flat": "tasks=300",
            "chain": "tasks=300"}


@pytest.mark.parametrize("impl", VERSIONS)
@pytest.mark.parametrize("workload", PROBLEMS)
def test_a_peer_agrees_with_the_pool(stealbench, workload, impl):
    rows = run(stealbench, workload, PROBLEMS[workload], f"impl=pool,{impl}", "threads=2")
    pool, peer = (next(row for row in rows if row["impl"] == name) for name in ("pool", impl))
    require(peer)
    assert (peer["result"], peer["cpus"]) == (pool["result"], pool["cpus"])
    assert int(peer["ops"]) * int(pool["iterations"]) == int(pool["ops"]) * int(peer["iterations"])
    assert int(peer["wall_ns"]) > 0
    assert VERSIONS[impl] in peer["note"] and "/" not in peer["note"].split("; ")[0]


def test_tbb_counts_a_published_tree(stealbench):
    [row] = run(stealbench, "uts", "tree=t3", "impl=tbb")
    require(row)
    assert row["result"] == "4112897"


@pytest.mark.parametrize("impl", VERSIONS)
def test_each_worker_has_a_cpu_of_its_own(stealbench, impl):
    [row] = run(stealbench, "fib", "n=5", f"impl={impl}", "threads=2")
    require(row)
    wanted = {int(cpu) for cpu in row["cpus"].split(",")}
    stealbench.start("run", "fib", "n=50", f"impl={impl}", "threads=2", "--timeout", "100s")

    def pinned():
        masks = []
        for pid in stealbench.processes():
            try:
                masks += [os.sched_getaffinity(int(thread.name))
                          for thread in Path(f"/proc/{pid}/task").iterdir()]
            except OSError:
                continue
        return {cpu for mask in masks if len(mask) == 1 for cpu in mask}

    wait_until(lambda: pinned() == wanted)


@pytest.mark.parametrize("key", ["order=fifo", "wait=spin", "scan=fixed", "style=completer"])
def test_a_policy_of_the_pool_is_not_ignored(stealbench, key):
    rows = run(stealbench, "fib", "n=5", key, "impl=" + ",".join(VERSIONS))
    assert [(row["status"], key in row["note"]) for row in rows] == [("skipped", True)] * 4


def test_an_absent_peer_says_how_to_get_it(stealbench):
    rows = run(stealbench, "fib", "impl=java,rayon", env={"STEALBENCH_PEERS": "nowhere"})
    assert [(row["status"], "make peers" in row["note"]) for row in rows] == [("skipped", True)] * 2


@pytest.mark.parametrize("program", ["java", "rust-peer", "go-peer"])
def test_a_peer_skips_another_version_of_the_protocol(program):
    folder = Path(os.environ.get("STEALBENCH_PEERS", Path(__file__).parents[2] / "build-peers"))
    if not (folder / program).exists():
        pytest.skip("not built")
    main = ["-cp", folder, "stealbench.Peer"] if program == "java" else []
    workload = "spawn" if program == "go-peer" else "lock"
    done = subprocess.run([folder / program, *main, workload, "threads=1"], text=True, timeout=60,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.stdout.splitlines()[-1].startswith("skipped") and "make peers" in done.stdout


def run_script(stealbench, script, status):
    """Measures fib 10 on a shell script that stands where the Rust peer would."""
    program = stealbench.folder / "rust-peer"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    [row] = run(stealbench, "fib", "n=10", "impl=rayon", status=status,
                env={"STEALBENCH_PEERS": str(stealbench.folder)})
    return row


def test_the_row_has_the_figures_of_the_peer(stealbench):
    row = run_script(stealbench, answering(r"wall_ns 7000000000\nresult 55\nmetric steals 9"), 0)
    assert (row["wall_ns"], row["result"], row["steals"]) == ("7000000000", "55", "9")


@pytest.mark.parametrize("script, status, note", [
    (answering("result 54"), "wrong", "got 54, expected 55"),
    (answering("wall_ns 5"), "wrong", "expected 55"),
    (answering("result 55x"), "crashed", "bad line: result 55x"),
    (answering("bucket 999999 1"), "crashed", "bad line"),
    (answering("metric unknown 1"), "crashed", "bad line"),
    ("echo failed no memory", "crashed", "no memory"),
    ("echo done; exit 3", "crashed", "exited with status 3"),
    ("kill -KILL $$", "crashed", "ended by a signal"),
])
def test_a_failing_peer_is_explained(stealbench, script, status, note):
    row = run_script(stealbench, script, 1)
    assert row["status"] == status and note in row["note"]
    stealbench.wait_until_gone()
