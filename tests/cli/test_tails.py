"""Each cause of a long tail is planted, and must be found. Other load on the machine can add to
any part, so a test asks only for the least that its plant guarantees."""

import ctypes
import errno
import os
import platform
import signal
import struct
import time

import pytest

from tools import run

MS = 1e6


def parts_of(row):
    return {name.removeprefix("tail_").removesuffix("_ns"): float(value)
            for name, value in row.items()
            if name.startswith("tail_") and name != "tail_ns" and value}


def checked(row):
    """The parts, which must add up to waits that the histogram saw too."""
    assert row["status"] == "ok", row["note"]
    if "causes of the tail are unknown" in row["note"] and "too many" not in row["note"]:
        pytest.skip(row["note"])
    parts, tail = parts_of(row), float(row["tail_ns"])
    assert sum(parts.values()) == pytest.approx(tail, rel=0.001, abs=10)
    assert tail <= 1.01 * float(row["max_ns"])
    if row["workload"] != "lock":
        assert tail >= 0.99 * float(row["p99_ns"] or 0)
        assert int(row["samples"]) > 100 or tail == float(row["max_ns"])
    return parts


def traced(stealbench, keys, **options):
    [row] = run(stealbench, *keys.split(), "trace=on", **options)
    return checked(row)


@pytest.mark.parametrize("keys", [
    "serve policy=jdk hogs=1 hog=10s hog_rest=yield duration=50ms rate=1000",
    "serve policy=guarded stuck_after=300ms hogs=1 hog=10s duration=50ms rate=1000",
    "blocking hogs=1 hog=300ms period=1s duration=50ms rate=1000",
])
def test_a_long_task_is_found(stealbench, keys):
    assert traced(stealbench, f"{keys} threads=1")["behind_long"] > 110 * MS


@pytest.mark.parametrize("keys", ["impl=pool order=lifo victim=local", "policy=jdk"])
def test_bullies_are_short_tasks(stealbench, keys):
    parts = traced(stealbench, f"starve {keys} threads=1 duration=200ms")
    assert parts["behind_short"] > 20 * MS and parts["behind_long"] == 0


@pytest.mark.parametrize("workload", ["serve policy=jdk", "blocking"])
def test_a_queue_of_requests_is_found(stealbench, workload):
    parts = traced(stealbench, f"{workload} threads=1 hogs=0 service=4ms rate=5000 duration=10ms")
    assert parts["behind_short"] > 30 * MS and parts["behind_long"] == 0


@pytest.mark.parametrize("workload", ["serve policy=jdk", "blocking"])
def test_a_requests_own_work_is_found(stealbench, workload):
    parts = traced(stealbench, f"{workload} threads=1 hogs=0 service=10ms rate=100 duration=150ms")
    assert parts["running"] > 5 * MS


def test_a_requests_own_sleep_is_found(stealbench):
    parts = traced(stealbench, "serve hogs=0 request=sleep sleep=30ms rate=1000 duration=20ms")
    assert parts["asleep"] >= 30 * MS


@pytest.mark.parametrize("keys", [
    "serve policy=jdk parallelism=8 hogs=0",
    "blocking pools=separate hog_kind=compute hogs=1 hog=400ms period=1s",
])
def test_preemption_is_found_where_carriers_share_one_cpu(stealbench, keys):
    parts = traced(stealbench, f"{keys} threads=1 service=20ms rate=500 duration=20ms")
    assert parts["preempted"] > 10 * MS and parts["behind_long"] == 0


def test_a_stopped_generator_is_found(stealbench):
    process = stealbench.start("run", "serve", "hogs=0", "rate=2000", "duration=1500ms", "trace=on",
                               "--reps", "1", "--out", "out", "--no-report")
    trial = stealbench.wait_for_trial(process)
    time.sleep(0.7)
    os.kill(trial, signal.SIGSTOP)
    time.sleep(0.3)
    os.kill(trial, signal.SIGCONT)
    assert stealbench.finish(process).returncode == 0
    assert checked(stealbench.rows("run")[0])["late"] > 100 * MS


def on_one_cpu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def test_a_preempted_holder_is_found(stealbench):
    """Spinners take the CPU from the holder."""
    parts = traced(stealbench, "lock impl=barging wait=spin threads=4 cs=20ms think=0 "
                   "placement=none duration=600ms", prepare=on_one_cpu)
    assert parts["holder_preempted"] > parts["others"] > 0


def test_a_next_holder_without_a_cpu_is_found(stealbench):
    """A queue lock passes to a thread that must first wait for the other spinners' time slices."""
    parts = traced(stealbench, "lock impl=clh wait=spin threads=4 placement=none duration=600ms",
                   prepare=on_one_cpu)
    assert parts["next_holder"] > parts["others"]


def forbid_perf():
    """As a container does: a seccomp filter that answers perf_event_open with EPERM."""
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    load_number, jump_if_equal, answer = 0x20, 0x15, 0x06
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in (
        (load_number, 0, 0, 0), (jump_if_equal, 0, 1, number),
        (answer, 0, 0, 0x50000 | errno.EPERM), (answer, 0, 0, 0x7fff0000))))
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(set_seccomp, ctypes.c_ulong(filter_mode),
                 struct.pack("HP", 4, ctypes.addressof(rules))) == 0


@pytest.mark.parametrize("workload", ["serve", "lock"])
def test_where_perf_is_forbidden_no_cause_is_stated(stealbench, workload):
    [row] = run(stealbench, workload, "duration=20ms", "trace=on", prepare=forbid_perf)
    assert "the causes of the tail are unknown: perf_event_open is forbidden" in row["note"]
    assert float(row["tail_ns"]) > 0 and not parts_of(row)


@pytest.mark.parametrize("workload", ["serve", "blocking", "starve", "lock"])
def test_an_untraced_trial_has_no_parts(stealbench, workload):
    [row] = run(stealbench, workload, "duration=10ms")
    assert row["status"] == "ok" and row["tail_ns"] == "" and not parts_of(row)


def test_untimed_waits_cannot_be_traced(stealbench):
    done = stealbench("run", "lock", "waits=untimed", "trace=on", status=2)
    assert "trace=on needs waits=timed" in done.stderr
