"""A study whose arms take turns, under the signals of a shell or a batch system."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from conftest import wait_until

# The script stands in for the Go peer, and claims 1 ms for an iteration.
PEER = """#!/bin/sh
for word; do case $word in expected=*) eval "$word";; esac; done
echo done
while read -r command count; do
    [ "$command" = run ] && echo "wall_ns $((count * 1000000))"
    printf 'result %s\\ndone\\n' "$expected"
done
"""
PEERS = "[experiment]\nworkload = yield\nimpl = go\nthreads = 1\n[peers]\ntasks = 1, 2, 3\n"
LOCKS = "[experiment]\nworkload = lock\nthreads = 1\n[locks]\nimpl = mutex, pthread\n"


def state_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return None


def test_continuing_every_process_at_any_moment_loses_no_turn(stealbench):
    peer = stealbench.folder / "go-peer"
    peer.write_text(PEER)
    peer.chmod(0o755)
    study = stealbench.start(*stealbench.study_of(PEERS, "--reps", "10", "--timeout", "10s"),
                             env={"STEALBENCH_PEERS": str(stealbench.folder)})
    while study.poll() is None:
        for pid in list(stealbench.processes()) * 100:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
    assert [row["note"] for row in stealbench.rows() if row["status"] != "ok"] == []
    assert stealbench.finish(study).returncode == 0


def test_time_under_ctrl_z_is_not_taken_from_the_budget(stealbench):
    text = LOCKS + "duration = 10ms\n"
    (stealbench.folder / "mine.ini").write_text(text.replace("[locks]", "reps = 5\n[locks]"))
    # The kernel discards SIGTSTP in a process group that no shell could continue.
    study = stealbench.start("study", "mine.ini", "--out", "out", "--no-report", "--budget", "2s",
                             prepare=os.setpgrp)
    stealbench.wait_for_trial(study)
    study.send_signal(signal.SIGTSTP)
    wait_until(lambda: state_of(study.pid) == "T")
    time.sleep(2.1)
    study.send_signal(signal.SIGCONT)
    assert stealbench.finish(study).returncode == 0
    assert [row["status"] for row in stealbench.rows()] == ["ok"] * 5 * 3


def closing(descriptors):
    return lambda: [os.close(each) for each in descriptors]


CLOSED = [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)]


@pytest.mark.parametrize("closed", CLOSED)
def test_closed_standard_files_do_not_reach_the_results(stealbench, closed):
    """Each timeout is announced on standard error while the results are open."""
    stealbench(*stealbench.study_of(LOCKS, "--reps", "1", "--timeout", "20ms", "--budget", "0"),
               prepare=closing(closed), status=1)
    assert [row["status"] for row in stealbench.rows()] == ["timeout"] * 3


@pytest.mark.parametrize("closed", CLOSED)
def test_trials_end_with_a_killed_harness_that_had_closed_standard_files(stealbench, closed):
    process = stealbench.start("run", "lock", "duration=600s", prepare=closing(closed))
    stealbench.wait_for_trial(process)
    process.kill()
    try:
        stealbench.wait_until_gone()
    finally:
        for pid in stealbench.processes():
            os.kill(pid, signal.SIGKILL)
