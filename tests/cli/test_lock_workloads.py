"""The workloads of locks and of waiting, with their peers and their background load."""

import os
import signal
from pathlib import Path

import pytest
from conftest import wait_until
from tools import require, run

OURS = ["clh", "fair", "barging", "mutex"]
CLASSIC = ["tas", "ttas", "backoff", "ticket", "mcs", "futex"]
PEERS = ["pthread", "pthread-adaptive", "ck-clh", "ck-mcs", "nsync", "parking-lot", "java-fair",
         "java-barging"]
LATENCIES = ["samples", "p50_ns", "p99_ns", "p999_ns", "max_ns"]


def shares_of_the_trial(stealbench):
    _, points = (stealbench.out / "series" / "run.txt").read_text().split()
    return [int(point.split(",")[2]) for point in points.split(";")]


@pytest.mark.parametrize("impl", OURS + CLASSIC + PEERS)
def test_a_lock_accounts_for_every_operation_and_wait(stealbench, impl):
    [row] = run(stealbench, "lock", f"impl={impl}", "threads=3", "duration=30ms",
                "--out", "out", "--no-report")
    require(row)
    ops, samples = int(row["ops"]), int(row["samples"])
    shares = shares_of_the_trial(stealbench)
    assert len(shares) == 3 and sum(shares) == ops == int(row["result"])
    if ops:
        jain = ops ** 2 / (3 * sum(share ** 2 for share in shares))
        assert float(row["jain"]) == pytest.approx(jain, rel=1e-3)
    assert max(ops, 3) <= samples <= ops + 3  # each thread may have one wait open at the end
    assert int(row["p50_ns"] or 0) <= int(row["max_ns"]) <= 30e6 <= int(row["wall_ns"])
    assert (row["parks"] == "") == (impl not in OURS)
    assert min(ops, 1) / 30 <= float(row["holders"]) + 0.001 <= 3.001


def test_every_lock_gets_the_same_arrivals_and_accounts_for_each(stealbench):
    rows = run(stealbench, "lock", "impl=mutex,ticket,parking-lot,java-barging", "threads=3",
               "rate=2000", "duration=50ms")
    measured = [row for row in rows if row["status"] != "skipped"]
    assert {row["impl"] for row in measured} >= {"mutex", "ticket"}
    [arrivals] = {int(row["samples"]) for row in measured}
    assert 50 < arrivals < 160
    for row in measured:
        assert row["status"] == "ok" and int(row["ops"]) + int(row["unserved"]) == arrivals


def test_holders_counts_threads_and_not_acquires(stealbench):
    [row] = run(stealbench, "lock", "impl=fair", "threads=4", "cs=4ms", "duration=80ms")
    assert float(row["holders"]) == pytest.approx(int(row["ops"]) / 80, abs=0.001)
    [row] = run(stealbench, "lock", "threads=1", "duration=80ms")
    assert 0 < float(row["holders"]) <= 1 < int(row["ops"]) / 80


@pytest.mark.parametrize("impl", ["mutex", "ck-mcs", "parking-lot", "java-barging"])
def test_untimed_waits_leave_their_cells_empty(stealbench, impl):
    [row] = run(stealbench, "lock", f"impl={impl}", "waits=untimed", "duration=20ms")
    require(row)
    assert row["ops"] == row["result"]
    assert [row[column] for column in LATENCIES] == [""] * 5 and "not timed" in row["note"]


def test_absent_lock_peers_say_how_to_get_them(stealbench):
    rows = run(stealbench, "lock", "impl=parking-lot,java-fair", "background=1",
               env={"STEALBENCH_PEERS": "nowhere"})
    assert [(row["status"], "make peers" in row["note"]) for row in rows] == [("skipped", True)] * 2
    assert not stealbench.processes()


def test_a_peer_that_loses_an_update_is_wrong(stealbench):
    program = stealbench.folder / "rust-peer"
    program.write_text("#!/bin/sh\necho done\nwhile read -r command; do\n"
                       "printf 'count 0 4\\ncount 1 6\\nresult 9\\ndone\\n'; done\n")
    program.chmod(0o755)
    [row] = run(stealbench, "lock", "impl=parking-lot", status=1,
                env={"STEALBENCH_PEERS": str(stealbench.folder)})
    assert row["status"] == "wrong" and "10 critical sections counted only to 9" in row["note"]


def start_under_load(stealbench, duration):
    """Returns the program, its trial, and the two background processes once they run."""
    process = stealbench.start("run", "lock", "threads=1", "background=2", f"duration={duration}",
                               "--reps", "1", "--csv")
    trial = stealbench.wait_for_trial(process)
    stats = {pid: Path(f"/proc/{pid}/stat") for pid in stealbench.processes()}
    load = [pid for pid, stat in stats.items() if stat.read_text().split()[3] == str(trial)]
    assert len(load) == 2
    wait_until(lambda: all(stats[pid].read_text().split()[2] == "R" for pid in load))
    return process, trial, load


@pytest.mark.parametrize("victim", ["program", "trial"])
def test_background_load_shares_the_cpu_and_dies_with_the_trial(stealbench, victim):
    process, trial, load = start_under_load(stealbench, "600s")
    masks = [os.sched_getaffinity(int(thread)) for thread in os.listdir(f"/proc/{trial}/task")]
    assert all(os.sched_getaffinity(pid) == min(masks, key=len) for pid in load)
    os.kill(trial if victim == "trial" else process.pid, signal.SIGKILL)
    stealbench.wait_until_gone()


def test_background_load_is_not_counted(stealbench):
    # Counted, the eight of them would fill the CPU.
    [row] = run(stealbench, "lock", "threads=1", "background=8", "duration=300ms",
                "--events", "task-clock")
    assert row["status"] == "ok"
    assert int(row["cpu_ns"]) < int(row["wall_ns"]) / 2
    assert int(row["task-clock"] or 0) < int(row["wall_ns"]) / 2  # empty without the right to count
    assert not stealbench.processes()


@pytest.mark.parametrize("workload, keys", [
    ("condition", ["impl=mutex,fair,barging,pthread", "capacity=1,16"]),
    ("semaphore", ["impl=fair,barging,pthread", "permits=1,3"]),
    ("rwlock", ["impl=fair,prefer-writers,pthread,pthread-prefer-writers", "write_percent=10,100"]),
])
def test_the_other_primitives_verify(stealbench, workload, keys):
    rows = run(stealbench, workload, *keys, "threads=2,5", "wait=adaptive,pause", "duration=5ms")
    assert {row["status"] for row in rows} == {"ok"}
    assert sum(int(row["ops"]) for row in rows) > 0
    for row in rows:
        assert int(row["ops"]) <= int(row["samples"]) <= int(row["ops"]) + int(row["threads"])
        if workload == "semaphore":
            assert row["result"] == row["permits"]
        elif row.get("write_percent") != "10":
            assert row["result"] == row["ops"]


def test_each_step_of_waiting_runs_on_one_cpu(stealbench):
    rows = {row["step"]: row for row in run(stealbench, "wait-step", "step=spin,pause,yield,park")}
    assert all(row["result"] == row["iterations"] and row["cpus"].isdigit()
               for row in rows.values())
    assert rows["pause"]["ops"] == rows["pause"]["iterations"]
    assert 0 < int(rows["park"]["ops"]) and 0 < int(rows["park"]["ctx_voluntary"])


def test_a_wake_up_crosses_cpus_and_parks_only_when_told(stealbench):
    rows = {row["wait"]: row for row in
            run(stealbench, "wakeup", "wait=pause,park", "gap=1ms", "duration=100ms")}
    if "no second core" in rows["park"]["note"]:
        pytest.skip(rows["park"]["note"])
    assert all(row["samples"] == row["ops"] and len(row["cpus"].split(",")) == 2
               for row in rows.values())
    assert int(rows["pause"]["parks"]) == 0 < int(rows["park"]["parks"])


def test_a_wake_up_needs_its_second_cpu(stealbench):
    one_cpu = {min(os.sched_getaffinity(0))}
    rows = run(stealbench, "wakeup", "socket=same,other",
               prepare=lambda: os.sched_setaffinity(0, one_cpu))
    assert [(row["status"], "no second" in row["note"]) for row in rows] == [("skipped", True)] * 2


@pytest.mark.parametrize("arguments, cause", [
    (["condition", "threads=1"], "at least 2"),
    (["wakeup", "placement=siblings", "socket=other"], "share a socket"),
])
def test_keys_that_cannot_go_together_are_refused(stealbench, arguments, cause):
    assert cause in stealbench("run", *arguments, status=2).stderr
