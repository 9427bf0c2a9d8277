"""`exec`, and the lock workload as a service."""

import os
import subprocess
from pathlib import Path

import pytest
from tools import run


def built(stealbench, name):
    return str(Path(stealbench.path).parent / "tests" / name)


def test_exec_passes_streams_arguments_and_status_through(stealbench):
    script = 'cat; printf "%s|" "$@" "$A"; echo said >&2; exit 7'
    done = subprocess.run(
        [stealbench.path, "exec", "lock=fair", "threads=3", "env=A='b c'", "--",
         "sh", "-c", script, "sh", "$(x) '", "", "-j{threads}"],
        input="typed ", capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (7, "typed $(x) '||-j3|b c|", "said\n")


def test_exec_loads_and_places_only_when_asked(stealbench):
    probe = ("--", "sh", "-c", "nproc; grep -c stealbench-preload /proc/self/maps; true")
    assert stealbench("exec", *probe).stdout.split() == [str(len(os.sched_getaffinity(0))), "0"]
    cpus, mappings = stealbench("exec", "lock=mutex", "placement=cores", "threads=1",
                                *probe).stdout.split()
    assert cpus == "1" and int(mappings) > 0


@pytest.mark.parametrize("arguments, complaint", [
    (["exec", "lock=mutex", "true"], "write -- PROGRAM"),
    (["exec", "lock=mutex,fair", "--", "true"], "one value"),
    (["exec", "load=true", "--", "true"], "unknown exec key 'load'"),
    (["exec", "--lock", "mutex", "--", "true"], "write lock=VALUE"),
    (["exec", "--", "no-such-program"], "cannot find"),
    (["contention", "lock=fair", "--", "true"], "unknown contention key"),
    (["run", "lock", "impl=plugin"], "needs --plugin"),
])
def test_bad_input_is_named(stealbench, arguments, complaint):
    assert complaint in stealbench(*arguments, status=2).stderr


def test_a_static_program_is_refused(stealbench):
    subprocess.run(["cc", "-static", "-xc", "-", "-o", "still"], input=b"int main(){return 0;}",
                   cwd=stealbench.folder, check=True, timeout=60)
    assert "static" in stealbench("exec", "lock=mutex", "--", "./still", status=2).stderr


@pytest.mark.parametrize("keys", [
    ["lengths=exponential", "locks=3"], ["lengths=bimodal", "rate=20000", "locks=2"], []])
def test_a_service_runs_on_every_kind_of_lock(stealbench, keys):
    rows = run(stealbench, "lock", "impl=clh,fair,mutex,pthread,plugin", "threads=3",
               "duration=20ms", *keys, "--plugin", built(stealbench, "libticket_plugin.so"))
    assert [row["status"] for row in rows] == ["ok"] * 5


def test_an_overloaded_lock_is_charged_for_every_request_that_arrived(stealbench):
    rows = run(stealbench, "lock", "impl=fair,barging", "threads=2", "rate=100000", "cs=100us",
               "duration=50ms")
    arrived = {int(row["ops"]) + int(float(row["unserved"])) for row in rows}
    assert len(arrived) == 1 and 4500 < min(arrived) < 5500
    assert all(float(row["unserved"]) > 3000 and float(row["p50_ns"]) > 1e7 for row in rows)


def test_exec_says_which_settings_do_nothing(stealbench):
    errors = stealbench("exec", "wait=spin", "threads=1", "--", "true").stderr
    assert "wait has no effect" in errors and "threads has no effect" in errors
    assert stealbench("exec", "threads=1", "--", "true", "{threads}").stderr == ""
