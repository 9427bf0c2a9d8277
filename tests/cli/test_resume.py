"""However a study stops, --resume completes it with no row or side-file line lost or doubled."""

import json
import os
import random
import resource
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PATIENCE, wait_until
from tools import require, run

TEXT = """\
[experiment]
workload = lock
impl = mutex, pthread
duration = 1ms
reps = 2
[first]
threads = 2, 3
[second]
"""
TRIALS = 3 * 3 * 2
ENDLESS = "workload = lock\nwait = park\nduration = 1000s\n"


def places(rows):
    return [tuple(row[name] for name in ("comparison", "cell", "arm", "control", "rep", "seed"))
            for row in rows]


def contents(stealbench):
    return {path: path.read_bytes() for path in stealbench.out.rglob("*") if path.is_file()}


def whole_lines(stealbench):
    path = stealbench.out / "mine.csv"
    text = path.read_bytes() if path.exists() else b""
    return text[:text.rfind(b"\n") + 1]


def assert_complete(stealbench, earlier=b"", trials=TRIALS):
    rows = stealbench.rows()
    assert stealbench.plan()["state"] == "complete"
    assert whole_lines(stealbench).startswith(earlier)
    assert len(set(places(rows))) == len(rows) == trials
    assert {row["status"] for row in rows} == {"ok"}
    named = [entry for row in rows for entry in row["side_files"].split()]
    found = [f"{path.relative_to(stealbench.out)}#{line.split(' ')[0]}"
             for path in stealbench.out.glob("*/mine.txt")
             for line in path.read_text().split("\n")[1:]]
    assert sorted(found) == sorted(named) and len(named) == 2 * trials


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def test_a_resumed_study_keeps_its_seed_order_and_calibration(stealbench):
    arguments = stealbench.study_of(TEXT)
    stealbench(*arguments, "--seed", "7")
    rows, plan = stealbench.rows(), stealbench.plan()
    machine = json.loads((stealbench.out / "machine.json").read_text())
    lines = whole_lines(stealbench).splitlines(keepends=True)
    cut(stealbench.out / "mine.csv", len(b"".join(lines[:1 + 10])))

    assert "Resuming with 10 of 18" in stealbench(*arguments, "--resume").stderr
    assert_complete(stealbench)
    assert places(stealbench.rows()) == places(rows)
    assert stealbench.plan() == plan
    again = json.loads((stealbench.out / "machine.json").read_text())
    assert again["work_steps_per_ns"] == machine["work_steps_per_ns"]
    split = [i for i, row in enumerate(stealbench.rows()) if "resumed" in row["note"]]
    assert split == [10, 11]

    before = whole_lines(stealbench)
    stealbench(*arguments, "--resume")
    assert whole_lines(stealbench) == before


def test_run_resumes_too(stealbench):
    arguments = ("run", "lock", "impl=mutex,pthread", "duration=1ms", "--reps", "2", "--out", "out",
                 "--no-report")
    stealbench(*arguments)
    rows = stealbench.rows("run")
    cut(stealbench.out / "run.csv", -5)
    assert "Resuming with 5 of 6" in stealbench(*arguments, "--resume").stderr
    assert places(stealbench.rows("run")) == places(rows)


def test_a_write_may_be_torn_anywhere(stealbench):
    arguments = stealbench.study_of(TEXT, "--resume")
    stealbench(*arguments)
    table, side = stealbench.out / "mine.csv", stealbench.out / "series" / "mine.txt"
    for missing in (1, 2, 5, 80):
        cut(table, -missing)
        earlier = whole_lines(stealbench)
        stealbench(*arguments)
        assert_complete(stealbench, earlier)
    for kept in (1, 4, 14):
        cut(table, whole_lines(stealbench)[:-1].rfind(b"\n") + 1)
        cut(side, side.read_bytes().rfind(b"\n") + kept)
        stealbench(*arguments)
        assert_complete(stealbench)
    cut(table, 20)
    stealbench(*arguments)
    assert_complete(stealbench)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_signals_at_random_moments(stealbench, number):
    arguments = stealbench.study_of(TEXT, "--reps", "8", "--resume")
    moments, stops = random.Random(number), []
    for attempt in range(12):
        process = stealbench.start(*arguments)
        if attempt >= 4:  # the first ones stop it while it sets the folder up
            wait_until(lambda: process.poll() is not None or whole_lines(stealbench) > stops[-1])
        try:
            process.wait(moments.uniform(0, 0.01 if attempt >= 4 else 0.1))
        except subprocess.TimeoutExpired:
            process.send_signal(number)
        assert process.wait(PATIENCE) in (0, -number), process.stderr.read()
        stops.append(whole_lines(stealbench))
    stealbench(*arguments)
    for earlier in stops:
        assert_complete(stealbench, earlier, trials=4 * TRIALS)
    assert len(set(stops)) > 1
    stealbench.wait_until_gone()


def test_the_printed_command_finishes_the_study(stealbench):
    stealbench.study_of(TEXT)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    done = stealbench("study", "mine.ini", "--reps", "20", "--no-report", prepare=limit_files,
                      status=1)
    command = done.stderr.partition("To finish the study: stealbench ")[2].splitlines()[0]
    (stealbench.out,) = (stealbench.folder / "results").iterdir()
    earlier = whole_lines(stealbench)
    stealbench(*shlex.split(command))
    assert_complete(stealbench, earlier, trials=10 * TRIALS)


def test_a_side_file_that_cannot_grow_makes_no_row(stealbench):
    arguments = stealbench.study_of(TEXT)
    (stealbench.out / "series").mkdir(parents=True)
    (stealbench.out / "series" / "mine.txt").write_text("#" * 99900)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    done = stealbench(*arguments, prepare=limit_files, status=1)
    assert "cannot write a side file in out: File too large" in done.stderr
    earlier = whole_lines(stealbench)
    stealbench(*arguments, "--resume")
    assert_complete(stealbench, earlier)


def test_a_disk_that_fills_up_at_every_page(stealbench):
    unshare = ["unshare", "--map-root-user", "--mount"]
    (stealbench.folder / "disk").mkdir()
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", "disk"],
                      cwd=stealbench.folder).returncode:
        pytest.skip("this user may not mount a file system in a namespace")
    stealbench.study_of(TEXT)
    script = """
        mount -t tmpfs -o nr_blocks=1 none disk
        for pages in $(seq 2 200); do
            "$0" study mine.ini --out disk/out --no-report --resume && exec cp -r disk/out out
            [ $? = 1 ] || exit 1
            mount -o remount,nr_blocks=$pages disk
        done"""
    done = subprocess.run([*unshare, "sh", "-ec", script, stealbench.path], cwd=stealbench.folder,
                          capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0 and "No space left on device" in done.stderr, done.stderr
    assert_complete(stealbench)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def test_a_stop_that_reaches_the_trial_first_makes_no_row(stealbench):
    process = stealbench.start(*stealbench.study_of(ENDLESS, "--reps", "50"))
    for crashes in range(50):  # until we freeze the study between a trial's end and its row
        trial = stealbench.wait_for_trial(process)
        os.kill(trial, signal.SIGTERM)
        wait_until(lambda: not os.path.exists(f"/proc/{trial}"))
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        if len(stealbench.rows()) == crashes:
            break
        process.send_signal(signal.SIGCONT)
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    assert stealbench.finish(process).returncode == -signal.SIGTERM
    assert len(stealbench.rows()) == crashes


@pytest.mark.parametrize("workload, key, processes", [
    ("lock", "background=2", 4), ("lock", "impl=java-fair", 3), ("serve", "impl=go", 3),
])
@pytest.mark.parametrize("inside_the_window", [False, True])
def test_kill_9_leaves_no_helper_process(stealbench, workload, key, processes, inside_the_window):
    require(*run(stealbench, workload, key, "duration=10ms"))
    text = f"workload = {workload}\n{key}\nduration = 50s\n"
    process = stealbench.start(*stealbench.study_of(text, "--reps", "1"))
    wait_until(lambda: len(stealbench.processes()) >= processes)
    if inside_the_window:  # where a peer no longer reads its input
        time.sleep(3 if "java" in text else 0.3)
    process.kill()
    stealbench.wait_until_gone()


def test_two_studies_cannot_share_a_folder(stealbench):
    arguments = stealbench.study_of(ENDLESS)
    stealbench.wait_for_trial(stealbench.start(*arguments))
    for more in ((), ("--resume",)):
        assert "in use by another study" in stealbench(*arguments, *more, status=2).stderr


def test_another_plan_build_or_machine_is_refused(stealbench):
    text = TEXT + "arm = own: impl=fair cs=1us\n"
    arguments = stealbench.study_of(text, "--resume")
    stealbench(*arguments)
    cut(stealbench.out / "mine.csv", -500)
    before = contents(stealbench)

    def refused(words, *more, **options):
        message = stealbench(*arguments, *more, status=2, **options).stderr
        assert all(word in message for word in words), message
        assert contents(stealbench) == before

    refused(["another plan", "profile was: quick", "now: smoke"], "--profile", "smoke")
    for option, value, word in [("--seed", "2", "seed"), ("--reps", "5", "rounds"),
                                ("--shard", "1/2", "shard"), ("--timeout", "9s", "timeout")]:
        refused(["another plan", word], option, value)
    refused(["another machine"], env={"HWLOC_SYNTHETIC": "core:1 pu:1", "HWLOC_THISSYSTEM": "1"},
            prepare=lambda: os.sched_setaffinity(0, {0}))
    (stealbench.folder / "go-peer").write_text("rebuilt")
    refused(["another build", "peers"], env={"STEALBENCH_PEERS": str(stealbench.folder)})
    stealbench.study_of(text.replace("cs=1us", "cs=2us"))
    refused(["another plan", "experiment 'mine'"])
    stealbench.study_of(text)
    assert "--resume" in stealbench(*arguments[:-1], status=2).stderr
    stealbench.path = shutil.copy(stealbench.path, stealbench.folder)
    with open(stealbench.path, "ab") as program:
        program.write(b"\0")
    refused(["another build", "program"])


@pytest.mark.parametrize("edit, words", [
    (lambda text: text.replace(b",", b";"), "mine.csv:1: the header"),
    (lambda text: text + text.splitlines(keepends=True)[1], "mine.csv:20: the row repeats"),
    (lambda text: text.replace(b",ok,", b',"ok,', 1), "mine.csv:2: "),
    (lambda text: text.replace(b"\r\n", b"\r"), "CR alone"),
    (lambda text: text.replace(b",second,0,", b",second,1,"), "cell '1' is not in the plan"),
], ids=["semicolons", "doubled", "quote", "CR", "cell"])
def test_an_edited_table_is_refused_and_left_alone(stealbench, edit, words):
    arguments = stealbench.study_of(TEXT, "--resume")
    stealbench(*arguments)
    (stealbench.out / "mine.csv").write_bytes(edit(whole_lines(stealbench)))
    before = contents(stealbench)
    assert words in stealbench(*arguments, status=2).stderr
    assert contents(stealbench) == before


def test_a_table_that_was_saved_again_is_resumed(stealbench):
    arguments = stealbench.study_of(TEXT, "--resume")
    stealbench(*arguments)
    header, *lines = whole_lines(stealbench).splitlines()[:10]
    saved = b"\n".join([b"\xef\xbb\xbf" + header, *sorted(lines), b""]).replace(b",ok,", b',"ok",')
    (stealbench.out / "mine.csv").write_bytes(saved)
    stealbench(*arguments)
    assert_complete(stealbench, saved)


def test_a_shortened_study_goes_on_without_its_budget(stealbench):
    arguments = stealbench.study_of(TEXT, "--profile", "smoke", "--resume")
    stealbench(*arguments, "--budget", "1ms")
    assert stealbench.plan()["state"] == "shortened"
    earlier = whole_lines(stealbench)
    stealbench(*arguments, "--budget", "0")
    assert_complete(stealbench, earlier)
