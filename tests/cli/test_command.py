"""The workload `command`: the user's own program, or a server under the user's load."""

import csv
import os
import shlex
import signal
import socket
import subprocess
import sys

import pytest
from conftest import wait_until

ONCE_INTO_OUT = ("--reps", "1", "--out", "out", "--no-report", "--csv")

BURN = "import time\nwhile time.process_time() < 0.1: pass"

# It leaves a daemon behind, in a session of its own, that ignores SIGTERM.
STUBBORN = "setsid sh -c 'trap \"\" TERM; touch started; while :; do sleep 1; done' &"

SERVER = f"""
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    peer, _ = listener.accept()
    exec({BURN!r})
    peer.close()
"""

LOAD = """
import socket, sys, time
socket.create_connection(("127.0.0.1", int(sys.argv[1]))).recv(1)
while time.process_time() < 0.3: pass
print("requests: 1\\nrequests: 250\\nmedian 1.5")
print("99% 20 us", file=sys.stderr)
"""


def measure(stealbench, *keys, program, reps=1, status=0, options=()):
    done = stealbench("run", "command", *keys, "--reps", str(reps), "--csv", *options, "--",
                      *program, status=status)
    return list(csv.DictReader(done.stdout.splitlines(keepends=True)))


def lines(stealbench, name):
    return (stealbench.folder / name).read_text().splitlines()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_arguments_arrive_as_typed_and_output_is_discarded(stealbench):
    words = ["a b", "", "$HOME;|", "it's", '"\\', "*", "x,y", "--reps", "é\n#", "-j{threads}"]
    script = 'echo noise; echo noise >&2; printf "%s\\0" "$@" > seen'
    done = stealbench("run", "command", "threads=3", "--reps", "1", "--", "sh", "-c", script, "sh",
                      *words)
    assert (stealbench.folder / "seen").read_text().split("\0") == [*words[:-1], "-j3", ""]
    assert "\nnoise" not in done.stdout + done.stderr
    shown = stealbench("run", "command", "output=show", "--reps", "1", "--", "expr", "61", "*", "7")
    assert "427" in shown.stderr


@pytest.mark.parametrize("command", [["exec"], ["run", "command", *ONCE_INTO_OUT]])
def test_many_arguments_and_names_that_are_not_utf8_arrive(stealbench, command):
    words = [b"caf\xe9", *(b"some folder/file-%06d.c" % number for number in range(20000))]
    (stealbench.folder / os.fsdecode(words[0])).write_text("input")
    stealbench(*command, b"input=" + words[0], "--", "sh", "-c",
               '{ cat; printf "\\0%s" "$@"; } > seen', "sh", *words)
    assert (stealbench.folder / "seen").read_bytes().split(b"\0") == [b"input", *words]
    for path in stealbench.out.glob("*.*"):
        text = path.read_text(encoding="utf-8")
        assert path.name != "run.csv" or "caf\\xe9" in text


def test_output_survives_a_reopened_stream_and_any_amount(stealbench):
    script = "echo 7 ops; echo p99 3ms >&2; echo > /dev/stdout; echo > /dev/stderr"
    row, = measure(stealbench, "ops_pattern=([0-9]+) ops", "p99_pattern=p99 ([0-9]+)",
                   program=["sh", "-c", script])
    assert (row["ops"], float(row["p99_ns"])) == ("7", 3e6)
    row, = measure(stealbench, "ops_pattern=^([0-9]+)$", program=["seq", "700000"])
    assert row["ops"] == "700000"


def test_output_is_shown_as_it_comes_and_a_reader_that_pauses_keeps_nothing_alive(stealbench):
    study = stealbench.start("run", "command", "output=show", "--", "sh", "-c",
                             "echo $$ >&2; yes | head -c 500000; touch full; sleep 999")
    program = next(int(line) for line in study.stderr if line.strip().isdigit())
    wait_until((stealbench.folder / "full").exists)
    study.kill()
    wait_until(lambda: program not in stealbench.processes())
    stealbench.finish(study)


@pytest.mark.parametrize("rate", [0.5, 14, 14000])
def test_a_printed_rate_is_the_rate_of_the_row(stealbench, rate):
    row, = measure(stealbench, "rate_pattern=(.*)/s", program=["echo", f"{rate}/s"])
    assert 1e9 * int(row["ops"]) / int(row["wall_ns"]) == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize("in_child, least_mib", [("", 40), ("own = b'y' * (20 << 20)", 100)])
def test_peak_memory_counts_each_page_once(stealbench, in_child, least_mib):
    script = f"""
import os, time
shared = b'x' * (40 << 20)
ready, tell = os.pipe()
for _ in range(3):
    if os.fork() == 0:
        {in_child}
        os.write(tell, b".")
        time.sleep(100)
for _ in range(3):
    os.read(ready, 1)
open("up", "w")
time.sleep(100)
"""
    row, = measure(stealbench, "ready=test -e up", "load=true",
                   program=[sys.executable, "-c", script])
    assert least_mib <= int(row["max_rss_kb"]) / 1024 < least_mib + 30


def test_placement_threads_and_environment_vary(stealbench):
    script = 'echo {threads} "$MODE" $(grep Cpus_allowed_list /proc/self/status) >> seen'
    rows = measure(stealbench, "env=none,MODE='a, b'", "threads=1", "placement=cores",
                   program=["sh", "-c", script])
    cpu, = {row["cpus"] for row in rows}
    assert sorted(lines(stealbench, "seen")) == [f"1  Cpus_allowed_list: {cpu}",
                                                 f"1 a, b Cpus_allowed_list: {cpu}"]


def test_usage_and_counters_cover_children_and_orphans(stealbench):
    burn = shlex.join([sys.executable, "-c", "held = b'x' * (40 << 20)\n" + BURN])
    script = f"mkfifo over; ( ({burn}; echo > over) & ); {burn}; read _ < over"
    row, = measure(stealbench, program=["sh", "-c", script], options=["--events", "page-faults"])
    assert int(row["cpu_ns"]) >= 0.2e9 and int(row["wall_ns"]) >= 0.1e9
    assert int(row["max_rss_kb"]) >= 40 << 10 and int(row["ctx_voluntary"]) > 0
    if not row["page-faults"]:
        assert "missed" not in row["note"]
        pytest.skip(row["note"])
    assert int(row["page-faults"]) > 1000


@pytest.mark.parametrize("script, note", [
    ("seq 1000 >&2; echo no such table >&2; exit 3", "status 3: "),
    ("echo no such table >&2; kill -SEGV $$", "died of SIGSEGV"),
])
def test_a_failure_has_the_end_of_standard_error(stealbench, script, note):
    row, = measure(stealbench, program=["sh", "-c", f"ulimit -c 0; {script}"], status=1)
    assert row["status"] == "crashed" and row["wall_ns"] == ""
    assert note in row["note"] and row["note"].endswith("no such table")


def test_each_trial_is_prepared_and_reads_the_whole_input(stealbench):
    measure(stealbench, "input=data", "prepare=sh -c 'echo x >> data'", reps=3,
            program=["sh", "-c", "wc -l >> seen"])
    assert lines(stealbench, "seen") == ["1", "2", "3"]
    row, = measure(stealbench, "prepare=false", program=["touch", "ran"], status=1)
    assert "prepare exited" in row["note"] and not (stealbench.folder / "ran").exists()


def test_an_arm_that_prints_something_else_is_wrong(stealbench):
    rows = measure(stealbench, "output=same", "env=A=1,A=1 B=2,A=2", reps=3, status=1,
                   program=["printenv", "A"])
    assert {(row["env"], row["status"]) for row in rows} == {
        ("A=1", "ok"), ("A=1 B=2", "ok"), ("A=2", "wrong")}


def test_a_server_is_measured_under_its_load(stealbench):
    port = free_port()
    (stealbench.folder / "load.py").write_text(LOAD)
    row, = measure(stealbench, f"port={port}", f"load={sys.executable} load.py {port}",
                   "ops_pattern=requests: ([0-9]+)", "p50_pattern=median ([0-9.]+)",
                   "p99_pattern=99% ([0-9]+)", program=[sys.executable, "-c", SERVER, str(port)])
    assert (row["ops"], float(row["p50_ns"]), float(row["p99_ns"])) == ("250", 1.5e6, 20e3)
    assert 0 < int(row["cpu_ns"]) < 0.25e9 < int(row["wall_ns"])  # the load's time is not its own
    assert not stealbench.processes()


def test_the_load_waits_for_the_ready_command(stealbench):
    row, = measure(stealbench, "ready=test -e up", "load=test -e up",
                   program=["sh", "-c", "sleep 0.1; touch up; exec sleep 100"])
    assert row["status"] == "ok"


@pytest.mark.parametrize("keys, script, note", [
    (["ready=false", "load=true"], "echo bad config >&2; exit 4", "before it was ready: bad"),
    (["ready=true", "load=false"], "sleep 100", "load exited with status 1"),
    (["ops_pattern=total ([0-9]+)"], "echo total: 5", "ops_pattern finds no number"),
    (["ops_pattern=total ([0-9]+)"], "echo total 1,234", "finds '1' in 'total 1,234', which may"),
])
def test_a_failed_server_load_or_pattern_is_named(stealbench, keys, script, note):
    row, = measure(stealbench, *keys, program=["sh", "-c", script], status=1)
    assert note in row["note"]


def test_a_port_that_is_taken_is_not_measured(stealbench):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        row, = measure(stealbench, f"port={listener.getsockname()[1]}", "load=true",
                       program=["sleep", "100"], status=1)
    assert "another program listens" in row["note"]


def test_what_a_program_leaves_behind_is_killed(stealbench):
    row, = measure(stealbench, program=["sh", "-c", f"{STUBBORN} until [ -e started ]; do :; done"])
    assert "left processes behind" in row["note"] and not stealbench.processes()


def test_nothing_outlives_a_timeout(stealbench):
    row, = measure(stealbench, program=["sh", "-c", f"{STUBBORN} sleep 1000"], status=1,
                   options=["--timeout", "300ms"])
    assert row["status"] == "timeout"
    stealbench.wait_until_gone()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_study(stealbench, number):
    load = f"load=sh -c {shlex.quote(f'{STUBBORN} touch loading; sleep 1000')}"
    study = stealbench.start("run", "command", "ready=test -e started", load, "--", "sh", "-c",
                             STUBBORN)
    wait_until((stealbench.folder / "loading").exists)
    study.send_signal(number)
    assert stealbench.finish(study).returncode == -number
    stealbench.wait_until_gone()


FILE = """
[experiment]
workload = command
program = sh -c 'echo "$A"; echo "#{threads}" >> seen' # a comment
prepare = true
output = same
threads = 7
reps = 3

[modes]
arm = plain: env=A=1
arm = other: env='A=1 B="x, y"'
"""


def test_a_dry_run_prints_each_command_and_starts_none(stealbench):
    plan = stealbench(*stealbench.study_of(FILE, "--dry-run")).stdout
    assert plan.count("prepare: true") == 2
    assert """program: A=1 'B=x, y' sh -c 'echo "$A"; echo "#7" >> seen'""" in plan
    assert "program: touch seen" in stealbench("run", "command", "--dry-run", "--", "touch",
                                               "seen").stdout
    assert not (stealbench.folder / "seen").exists()


def test_a_resumed_study_remembers_the_output_and_is_reported(stealbench):
    study = stealbench.study_of(FILE.replace('echo "$A"', "cat answer"))
    (stealbench.folder / "answer").write_text("one")
    stealbench(*study)
    assert lines(stealbench, "seen") == ["#7"] * 9
    stealbench("report", "out")
    assert "other" in (stealbench.out / "REPORT.md").read_text()
    rows = (stealbench.out / "mine.csv").read_bytes().splitlines(keepends=True)
    (stealbench.out / "mine.csv").write_bytes(b"".join(rows[:7]))
    (stealbench.folder / "answer").write_text("two")
    stealbench(*study, "--resume", status=1)
    assert [row["status"] for row in stealbench.rows()] == ["ok"] * 6 + ["wrong"] * 3


@pytest.mark.parametrize("arguments, message", [
    ([], "no program is given"),
    (["--", "no-such-program"], "cannot find an executable file 'no-such-program'"),
    (["program=ls | wc"], "no shell reads it"),
    (["program=echo 'a"], "never closed"),
    (["env=1A=b", "--", "true"], "expected NAME=value"),
    (["input=absent", "--", "true"], "cannot read 'absent'"),
    (["load=true", "--", "true"], "needs port=NUMBER or ready=COMMAND"),
    (["port=80", "--", "true"], "needs load=COMMAND"),
    (["ops_pattern=[0-9]+", "--", "true"], "needs parentheses"),
    ([r"ops_pattern=(\d+)", "--", "true"], "write [0-9]"),
    (["ops_pattern=([0-9]", "--", "true"], "no extended regular expression"),
])
def test_bad_input_is_refused(stealbench, arguments, message):
    assert message in stealbench("run", "command", *arguments, status=2).stderr


def test_a_static_program_cannot_have_its_locks_replaced(stealbench):
    subprocess.run(["cc", "-static", "-xc", "-", "-o", stealbench.folder / "static"], check=True,
                   input=b"int main(void) { return 0; }", timeout=60)
    done = stealbench("run", "command", "lock=native,mutex", "--", "./static", status=2)
    assert "statically linked" in done.stderr
