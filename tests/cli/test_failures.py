"""Trials that hang or crash, signals, and a folder that fills up."""

import csv
import os
import resource
import signal

import pytest

ENDLESS = "workload = lock\nwait = park\nduration = 1000s\n"


def test_a_hung_trial_is_a_row_and_the_rest_go_on(stealbench):
    done = stealbench("run", "fib", "n=50", "impl=pool,serial", "--reps", "2",
                      "--timeout", "50ms", "--csv", status=1)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["status"], row["wall_ns"]) for row in rows] == [("timeout", "")] * 4
    assert all(row["note"] for row in rows)
    assert not stealbench.processes()


def test_an_arm_that_times_out_cannot_eat_the_budget(stealbench):
    text = ENDLESS + "cs = 1us, 2us, 3us\narm = stuck: impl=fair\n"
    options = ("--timeout", "100ms", "--budget", "4s", "--reps", "5")
    stealbench(*stealbench.study_of(text, *options), status=1)
    rows = stealbench.rows()
    assert [row["status"] for row in rows] == ["timeout"] + ["skipped"] * 29
    assert all("timed out" in row["note"] for row in rows[1:])


def test_a_killed_trial_is_a_row_and_the_rest_go_on(stealbench):
    process = stealbench.start(*stealbench.study_of(ENDLESS, "--reps", "1"))
    killed = set()
    while len(killed) < 2:
        trial = stealbench.wait_for_trial(process)
        if trial not in killed:
            os.kill(trial, signal.SIGKILL)
            killed.add(trial)
    assert stealbench.finish(process).returncode == 1
    assert [row["status"] for row in stealbench.rows()] == ["crashed"] * 2
    assert stealbench.plan()["state"] == "complete"
    assert not stealbench.processes()


@pytest.mark.parametrize("number, state", [
    (signal.SIGINT, "interrupted"), (signal.SIGTERM, "interrupted"), (signal.SIGKILL, "running"),
])
def test_a_signal_leaves_the_finished_rows_and_no_process(stealbench, number, state):
    process = stealbench.start(*stealbench.study_of(ENDLESS))
    first = stealbench.wait_for_trial(process)
    os.kill(first, signal.SIGKILL)
    while stealbench.wait_for_trial(process) == first:
        pass
    process.send_signal(number)
    assert stealbench.finish(process).returncode == -number
    assert [row["status"] for row in stealbench.rows()] == ["crashed"]
    assert stealbench.plan()["state"] == state
    stealbench.wait_until_gone()


def test_a_write_error_stops_the_study_with_whole_rows(stealbench):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    # This workload has no side file, which might reach the limit first.
    arguments = stealbench.study_of("workload = sum\nn = 100\nthreads = 1\nreps = 1000\n",
                                    "--profile", "smoke")
    done = stealbench(*arguments, prepare=limit_files, status=1)
    assert "cannot write out/mine.csv: File too large" in done.stderr
    assert 0 < len(stealbench.rows()) < 200
    assert (stealbench.out / "mine.csv").read_bytes().endswith(b"\r\n")
    assert stealbench.plan()["state"] == "failed"


@pytest.mark.parametrize("closed", [[1], [2], [0, 1, 2]])
def test_closed_standard_streams_put_nothing_into_the_run_folder(stealbench, closed):
    arguments = stealbench.study_of("[few]\nworkload = sum\nn = 100, 200\nthreads = 1\n",
                                    "--profile", "smoke")
    stealbench(*arguments, prepare=lambda: [os.close(number) for number in closed])
    for path in stealbench.out.glob("*.*"):
        assert b"Measur" not in path.read_bytes(), path
    assert len(stealbench.rows()) == 6
    stealbench(*arguments, "--resume")


def test_a_reader_that_leaves_gets_no_complaint_and_costs_no_file(stealbench):
    stealbench(*stealbench.study_of("[few]\nworkload = sum\nn = 100, 200\n", "--profile", "smoke"))
    process = stealbench.start("report", "out", env={"PYTHONUNBUFFERED": "1"})
    process.stdout.close()
    assert (process.stderr.read(), process.wait(timeout=120)) == ("", -signal.SIGPIPE)
    assert (stealbench.out / "report.html").exists()
