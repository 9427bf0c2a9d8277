"""`exec`, `contention` and `tune`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from tools import run

# It sleeps, so the race between its settings has one outcome on any machine.
NAPPER = ["sh", "-c", 'echo "$OUT"; sleep "${NAP:-0.1}"; exit "${STATUS:-0}"']
ONLY_ENV = ("lock=native", "placement=none")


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
    (["tune", "lock=mutx", "--", "true"], "mutex"),
    (["tune", "--metric", "p98", "--", "true"], "--metric"),
    (["tune", "threads=1", "threads=2", "--", "true"], "twice"),
    (["run", "lock", "impl=plugin"], "needs --plugin"),
])
def test_bad_input_is_named(stealbench, arguments, complaint):
    assert complaint in stealbench(*arguments, status=2).stderr


def test_a_static_program_is_refused_or_tuned_in_other_ways(stealbench):
    subprocess.run(["cc", "-static", "-xc", "-", "-o", "still"], input=b"int main(){return 0;}",
                   cwd=stealbench.folder, check=True, timeout=60)
    assert "static" in stealbench("exec", "lock=mutex", "--", "./still", status=2).stderr
    assert "No other lock was tried" in stealbench("tune", "--budget", "5s", "--", "./still").stdout


def test_tune_adopts_the_winner_and_drops_the_wrong_and_the_failed(stealbench):
    settings = "env=none,NAP=0.01,NAP=0 OUT=other,NAP=0 STATUS=1,NAP=100"
    text = stealbench("tune", *ONLY_ENV, settings, "output=same", "--budget", "5s", "--",
                      *NAPPER).stdout
    assert "the output differs" in text and "status 1" in text and "stopped after" in text
    assert shlex.split(text.splitlines()[-1]) == ["stealbench", "exec", "env=NAP=0.01", "--",
                                                  *NAPPER]
    stealbench.wait_until_gone()


def test_tune_leaves_a_program_that_is_best_as_it_is(stealbench):
    text = stealbench("tune", "placement=none", "env=NAP=0,NAP=0.3", "--", *NAPPER).stdout
    assert "never took a pthread mutex" in text
    assert "Leave it as it is" in text and "stealbench exec" not in text


def test_tune_does_not_believe_its_search(stealbench):
    """The setting wins its runs in the search, which are at most six, and then loses."""
    script = """
import os, sys
with open("runs" + os.environ.get("LUCKY", ""), "a") as runs:
    print("p99", 10 if "LUCKY" not in os.environ else 1 if runs.tell() < 6 else 20)
    runs.write(".")
"""
    text = stealbench("tune", *ONLY_ENV, "env=none,LUCKY=1", "p99_pattern=p99 ([0-9]+)",
                      "--metric", "p99_ns", "--", sys.executable, "-c", script).stdout
    assert "10.00x" in text and "0.50x as good" in text and "Leave it as it is" in text


def test_tune_stops_at_a_program_that_fails_or_is_too_slow(stealbench):
    assert "status 4" in stealbench("tune", "env=STATUS=4", "--", *NAPPER, status=1).stderr
    assert "--budget" in stealbench("tune", "--budget", "300ms", "--", *NAPPER, status=1).stderr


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


def test_tune_refuses_a_percentile_without_its_pattern(stealbench):
    assert "p99_pattern" in stealbench("tune", "--metric", "p99_ns", "--", "true", status=2).stderr
