"""`run`, `study`, `list` and `report` when all goes well."""

import csv
import os
import re
import shutil
from collections import Counter

import pytest

CLEAN = """[experiment]
title = Lock #1; <b>"fair"</b> or not
workload = lock
duration = 1ms
[short]
impl = fair, barging
cs = 5us, 1us
baseline = impl=barging
expect = p50_ns: fair at most 2ms where cs=5us
expect = fair gains more with cs=5us than cs=1us
"""

AS_TYPED = (
    "\ufeff; my question\r\n[ Experiment ]  # general\r\n"
    '  Title=Lock #1; <b>"fair"</b> or not ; a comment\r\n  WORKLOAD : Lock\r\n\r\n'
    "duration\t=\t1_000 \u00b5s # short\r\n[Short]\r\nimpl = Fair,\r\n    BARGING,\r\n"
    "cs = " + "5 us, 5e3ns, " * 500 + "1\u00b5s\r\nbaseline = impl = barging\r\n"
    "expect = p50_ns: fair at most 2ms where cs=5us\r\n"
    "expect = fair gains more with cs=5us\r\n   than cs=1us"
)

BRIEF = "workload = lock\nduration = 1ms\nimpl = fair, barging\n"


def test_help_version_and_list(stealbench):
    assert re.fullmatch(r"stealbench \d+\.\d+\.\d+\n", stealbench("--version").stdout)
    for command in ("study", "run", "list", "plan"):
        assert command in stealbench("--help").stdout
        assert f"stealbench {command}" in stealbench(command, "--help").stdout
    listing = stealbench("list").stdout
    assert all(word in listing for word in ("lock:", "think=", "barging", "jain", "spin-park"))
    assert re.search(r"^  ops_per_s +ops / seconds \(higher is better\)$", listing, re.MULTILINE)


def test_run_prints_the_cross_product_as_csv(stealbench):
    done = stealbench("run", "lock", "impl=fair,pthread", "threads=1,2,0*cores", "duration=1ms",
                      "--reps", "2", "--csv")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert sorted((row["impl"], row["threads"], row["rep"]) for row in rows) == [
        (impl, threads, rep) for impl in ("fair", "pthread") for threads in "12" for rep in "12"
    ]
    assert all(row["status"] == "ok" and int(row["wall_ns"]) > 0 for row in rows)
    assert list(stealbench.folder.iterdir()) == []


def test_the_table_shows_the_means_of_the_folder_and_their_ratio(stealbench):
    # Counted work: a timed window may pass without one operation on a loaded machine.
    done = stealbench("run", "fib", "n=10", "impl=pool,serial", "--reps", "3",
                      "--profile", "smoke", "--out", "out", "--no-report")
    rows = stealbench.rows("run")
    assert Counter(row["control"] for row in rows) == {"0": 6, "1": 3}
    pool, serial = (sum(int(row["wall_ns"]) / int(row["ops"]) for row in rows
                        if row["arm"] == arm and row["control"] == "0") / 3
                    for arm in ("pool", "serial"))
    shown = re.search(r"serial +3 ok +(\S+) +(\S+) \[(\S+), (\S+)]", done.stdout)
    value, ratio, low, high = map(float, shown.groups())
    assert (value, ratio) == pytest.approx((serial, serial / pool), rel=0.01)
    assert low <= ratio <= high and "--out" not in done.stdout


@pytest.mark.parametrize("keys, arms", [
    ("cs=100ns,1us,10us wait=park,pause", ["park", "pause"]),
    ("wait=park,pause cs=100ns,1us", ["park", "pause"]),
    ("cs=100ns,1us,10us threads=1,2", ["1", "2"]),
    ("cs=100ns,1us,10us", ["lock"]),
])
def test_run_sweeps_numbers_and_compares_names(stealbench, keys, arms):
    stealbench("run", "lock", *keys.split(), "duration=1ms", "--reps", "1", "--out", "out",
               "--no-report")
    (comparison,) = stealbench.plan()["experiments"][0]["comparisons"]
    assert comparison["arms"] == arms and list(comparison["cells"][0]) == ["cs"]


def test_output_must_agree_along_a_sweep(stealbench):
    done = stealbench("run", "command", "threads=1,2,3", "output=same", "--reps", "1", "--",
                      "echo", "{threads}", status=1)
    assert done.stdout.count("1 wrong") == 2


def test_the_table_says_each_remark_once(stealbench):
    done = stealbench("run", "lock", "impl=fair,pthread", "waits=untimed", "duration=1ms")
    assert done.stdout.count("waits were not timed") == 1
    assert done.stdout.count("does not count parks") == 1
    assert "For a plot" in done.stdout


def test_a_study_runs_whole_blocks_round_by_round(stealbench):
    stealbench(*stealbench.study_of(CLEAN, "--profile", "smoke"))
    rows = stealbench.rows()
    assert [row["rep"] for row in rows] == ["1"] * 6 + ["2"] * 6
    (comparison,) = stealbench.plan()["experiments"][0]["comparisons"]
    for block in (rows[start:start + 3] for start in range(0, 12, 3)):
        assert len({(row["cell"], row["seed"]) for row in block}) == 1
        assert sorted((row["impl"], row["control"]) for row in block) == [
            ("barging", "0"), ("barging", "1"), ("fair", "0")]
    assert all(comparison["cells"][int(row["cell"])] == {"cs": row["cs"]} for row in rows)
    bound, gains = comparison["expect"]
    assert (bound["kind"], bound["value"], bound["where"]) == ("at_most", 2e6, {"cs": "5us"})
    assert (gains["key"], gains["more"], gains["less"]) == ("cs", "5us", "1us")


def test_a_file_as_typed_and_the_same_seed_give_the_same_study(stealbench):
    def study(text, seed):
        shutil.rmtree(stealbench.out, ignore_errors=True)
        stealbench(*stealbench.study_of(text, "--reps", "1", "--seed", seed))
        order = [(row["cell"], row["arm"], row["seed"]) for row in stealbench.rows()]
        return stealbench.plan()["experiments"], order

    plan, order = study(CLEAN, "7")
    assert plan[0]["title"] == 'Lock #1; <b>"fair"</b> or not'
    assert study(AS_TYPED, "7") == (plan, order)
    assert study(CLEAN, "8")[1] != order


def test_the_budget_ends_a_study_after_a_whole_round(stealbench):
    done = stealbench(*stealbench.study_of(BRIEF + "reps = 9", "--budget", "1ms"))
    assert "4 of 9 rounds" in done.stderr
    assert Counter(row["rep"] for row in stealbench.rows()) == dict.fromkeys("1234", 3)
    (comparison,) = stealbench.plan()["experiments"][0]["comparisons"]
    assert (comparison["reps"], comparison["planned_reps"]) == (4, 9)


def test_a_skipped_arm_gets_all_its_rows(stealbench):
    def one_cpu():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    stealbench(*stealbench.study_of(BRIEF + "placement = siblings"), prepare=one_cpu)
    rows = stealbench.rows()
    assert [row["status"] for row in rows] == ["skipped"] * 12
    assert all(row["note"] == rows[0]["note"] != "" and row["ops"] == "" for row in rows)


def test_a_study_ends_with_its_report_and_names_no_path(stealbench):
    (stealbench.folder / "my own.ini").write_text(CLEAN)
    (stealbench.folder / "pandas.py").write_text("raise SystemExit('not the real pandas')")
    done = stealbench("study", str(stealbench.folder / "my own.ini"), "--profile", "smoke")
    (folder,) = (stealbench.folder / "results").iterdir()
    assert (folder / "report.html").exists(), done.stderr
    report = (folder / "REPORT.md").read_text()
    assert "stealbench study 'experiments/my own.ini' --profile smoke" in report
    for path in folder.glob("*.*"):
        assert str(stealbench.folder) not in path.read_text()


def test_measuring_needs_no_python(stealbench):
    (stealbench.folder / "mine.ini").write_text(BRIEF)
    done = stealbench("study", "mine.ini", "--reps", "1", "--out", "out",
                      env={"STEALBENCH_PYTHON": "/no/python"})
    assert "/no/python" in done.stderr and "stealbench report out" in done.stderr
    assert len(stealbench.rows()) == 3


def install(stealbench, files):
    for name, text in files.items():
        path = stealbench.folder / f"share/stealbench/experiments/{name}.ini"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (stealbench.folder / "bin").mkdir()
    stealbench.path = shutil.copy(stealbench.path, stealbench.folder / "bin")


@pytest.mark.parametrize("names, expected", [("", "cba"), ("race", "ed"), ("d a", "da")])
def test_the_study_and_the_race_run_their_own_experiments(stealbench, names, expected):
    install(stealbench, {"a": BRIEF, "b": BRIEF + "position = 2", "c": BRIEF + "position = 1",
                         "race/d": BRIEF, "race/e": BRIEF + "position = 1"})
    stealbench("study", *names.split(), "--reps", "1", "--out", "out", "--no-report")
    assert [each["name"] for each in stealbench.plan()["experiments"]] == list(expected)
    assert re.findall(r"^  (\w) ", stealbench("list").stdout, re.MULTILINE) == list("cbaed")


@pytest.mark.parametrize("names, status", [((), 0), (("a",), 1)])
def test_a_broken_peer_fails_only_a_study_that_asked_for_it(stealbench, names, status):
    install(stealbench, {"a": "workload = yield\nthreads = 1\nimpl = vthread, go\n"})
    (stealbench.folder / "go-peer").write_text("#!/bin/sh\nexit 3\n")
    (stealbench.folder / "go-peer").chmod(0o755)
    done = stealbench("study", *names, "--profile", "smoke", "--out", "out", "--no-report",
                      env={"STEALBENCH_PEERS": str(stealbench.folder)}, status=status)
    assert "crashed: a [a] arm go" in done.stderr


def test_the_recorded_command_repeats_a_study_from_its_own_folder(stealbench):
    stealbench(*stealbench.study_of(CLEAN, "--reps", "1", "--seed", "5"))
    first, plan = stealbench.rows(), stealbench.plan()
    (stealbench.folder / "mine.ini").unlink()
    stealbench.folder, stealbench.out = stealbench.out, stealbench.out / "again"
    stealbench(*plan["command"][1:], "--out", "again", "--no-report")
    assert stealbench.plan()["experiments"] == plan["experiments"]
    assert [row["seed"] for row in stealbench.rows()] == [row["seed"] for row in first]


def test_the_plan_defines_its_metrics(stealbench):
    stealbench(*stealbench.study_of(BRIEF, "--reps", "1"))
    metrics = stealbench.plan()["metrics"]
    assert metrics["ops_per_s"] == {
        "label": "throughput", "unit": "per_s", "better": "higher",
        "formula": {"numerator": "ops", "denominator": "wall_ns", "scale": 1e9}}
    assert (metrics["cpu_ns_per_op"]["unit"], metrics["samples"]["better"]) == ("ns", None)
