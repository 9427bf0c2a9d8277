"""Google Benchmark's flags and JSON."""

import json
import os
import signal
import subprocess
import sys

import pytest

BRIEF = "--benchmark_min_time=0.01"
JSON = "--benchmark_format=json"
COMPARE = "/usr/share/benchmark/compare.py"


def results(done):
    return json.loads(done.stdout)["benchmarks"]


def test_the_benchmarks_come_from_the_workloads(stealbench):
    names = stealbench("gbench", "--benchmark_list_tests").stdout.split()
    for name in ("fib/impl:pool", "lock/impl:clh", "wait-step/step:park", "yield/impl:vthread"):
        assert f"{name}/manual_time" in names
    assert not any(name.startswith(("serve", "parked")) for name in names)


def test_an_iteration_is_an_op_and_the_cpu_time_is_the_trials(stealbench):
    done = stealbench("gbench", "lock", "threads=1", "cs=100us", "think=0", JSON, BRIEF,
                      "--benchmark_repetitions=3")
    found = results(done)
    runs = [run for run in found if run["run_type"] == "iteration"]
    assert [run["name"] for run in runs] == ["lock/threads:1/cs:100us/think:0/manual_time"] * 3
    assert len({run["real_time"] for run in runs}) == 3
    assert all(10e3 < run["cpu_time"] < 10e6 for run in runs)
    mean, = [run for run in found if run.get("aggregate_name") == "mean"]
    for time in ("real_time", "cpu_time"):
        assert mean[time] == pytest.approx(sum(run[time] for run in runs) / 3)


@pytest.mark.skipif(not os.path.exists(COMPARE), reason="needs libbenchmark-tools")
def test_compare_py_reads_the_json(stealbench):
    for name in ("a", "b"):
        stealbench("gbench", "fib", "n=15", "impl=pool,serial", BRIEF, "--benchmark_repetitions=2",
                   f"--benchmark_out={name}.json")
    subprocess.run([sys.executable, "-B", COMPARE, "-d", "diff.json", "benchmarks", "a.json",
                    "b.json"], cwd=stealbench.folder, check=True, timeout=120)
    diff = json.loads((stealbench.folder / "diff.json").read_text())
    tested = {entry["name"] for entry in diff if entry["utest"]}
    assert tested == {f"fib/n:15/impl:{impl}/manual_time" for impl in ("pool", "serial")}


def test_an_absent_peer_is_left_out(stealbench):
    env = {"STEALBENCH_PEERS": "nowhere"}
    done = stealbench("gbench", "fib", "n=15", "impl=java,serial", BRIEF, JSON, env=env)
    assert [run["name"] for run in results(done)] == ["fib/n:15/impl:serial/manual_time"]
    assert "skipped: fib/n:15/impl:java" in done.stderr
    done = stealbench("gbench", "fib", "impl=java", env=env, status=1)
    assert "nothing was measured" in done.stderr


def test_a_crash_gives_status_1_and_the_rest_go_on(stealbench):
    process = stealbench.start("gbench", "lock", "wait=park", "duration=1000s,20ms", BRIEF, JSON,
                               "--benchmark_repetitions=2")
    os.kill(stealbench.wait_for_trial(process), signal.SIGKILL)
    done = stealbench.finish(process)
    assert done.returncode == 1 and "crashed: lock/wait:park/duration:1000s" in done.stderr
    assert {run["run_name"] for run in results(done)} == {
        "lock/wait:park/duration:20ms/manual_time"}


def test_a_full_disk_gives_status_1(stealbench):
    done = stealbench("gbench", "fib", "n=10", BRIEF, "--benchmark_out=/dev/full", status=1)
    assert "cannot write /dev/full: No space" in done.stderr


@pytest.mark.parametrize("argument, culprit", [
    ("--benchmark_filter=nothing", "selects nothing"), ("--benchmark_filter=(", "selects nothing"),
    ("--benchmark_format=xml", "--benchmark_format"), ("--benchmark_typo", "--benchmark_typo"),
    ("--benchmark_repetitions=0", "1 or more"), ("--benchmark_out=no/x.json", "no/x.json"),
    ("--benchmark_perf_counters=CYCLES", "--events"), ("serve", "stealbench run serve"),
    ("fbi", "fib"),
])
def test_bad_input_gives_status_2_and_keeps_an_old_result(stealbench, argument, culprit):
    old = stealbench.folder / "old.json"
    old.write_text("kept")
    assert culprit in stealbench("gbench", "--benchmark_out=old.json", argument, status=2).stderr
    assert old.read_text() == "kept"
