"""Workloads from --plugin."""

import os
import subprocess
from pathlib import Path

import pytest
from tools import run

INCLUDE = Path(__file__).parents[2] / "locks/include"

SOURCE = """
#include <stdatomic.h>
#include <stealbench/plugin.h>
static atomic_ulong done, callers;
static const char *setup(sb_plugin_trial *trial) {
    return trial->values[0] == 1 ? "no room" : NULL;
}
static uint64_t run(const sb_plugin_trial *trial, unsigned thread, uint64_t iterations) {
    callers |= 1ul << thread;
    for (uint64_t i = 0; i < iterations; i++)
        done += 10;
    return 10 * iterations;
}
static const char *verify(sb_plugin_trial *trial) {
    trial->result = callers;
    return trial->values[0] == 2 || done != trial->ops ? "bad sum" : NULL;
}
static const sb_plugin_key keys[] = {{.name = "fault", .fallback = "0", .max = 2}, {0}};
static const sb_plugin_workload mine = {
    .name = "mine", .keys = keys, .setup = setup, .run = run, .verify = verify};
const sb_plugin stealbench_plugin = {.version = SB_PLUGIN_VERSION, .workload = &mine};
"""
OPTIONS = ("--plugin", "mine.so", "--profile", "smoke")


def build(stealbench, old="", new=""):
    assert old in SOURCE
    subprocess.run(["cc", "-shared", "-fPIC", "-I", INCLUDE, "-xc", "-", "-o", "mine.so"],
                   input=SOURCE.replace(old, new).encode(), cwd=stealbench.folder, check=True,
                   timeout=60)


def test_it_runs_on_placed_threads_and_only_the_window_counts(stealbench):
    build(stealbench)
    rows = {row["threads"]: row for row in run(stealbench, "mine", "threads=1,3", *OPTIONS)}
    assert [rows[threads]["result"] for threads in "13"] == ["1", "7"]
    assert all(int(row["ops"]) == 10 * int(threads) * int(row["iterations"]) > 0
               for threads, row in rows.items())
    assert int(rows["1"]["cpus"]) in os.sched_getaffinity(0)
    build(stealbench, ".keys = keys", ".keys = keys, .starts_threads = true")
    assert run(stealbench, "mine", "threads=3", *OPTIONS)[0]["result"] == "1"


def test_its_failures_reach_the_row(stealbench):
    build(stealbench)
    rows = run(stealbench, "mine", "fault=1,2", *OPTIONS, status=1)
    assert {(row["status"], row["note"]) for row in rows} == {("crashed", "no room"),
                                                              ("wrong", "bad sum")}


def test_a_study_is_not_resumed_with_another_plugin(stealbench):
    build(stealbench)
    study = stealbench.study_of("workload = mine\nthreads = 1, 2\n", *OPTIONS)
    stealbench(*study)
    stealbench(*study, "--resume")
    build(stealbench, "no room", "no space")
    assert "plug-in's digest" in stealbench(*study, "--resume", status=2).stderr


@pytest.mark.parametrize("old, new, message", [
    ("= SB_PLUGIN_VERSION", "= 0", "'mine.so' was built for version 0"),
    ("stealbench_plugin", "other", "does not define stealbench_plugin"),
    ("&mine", "NULL", "no workload and no lock"),
    ('"mine"', '"fib"', "a workload 'fib' already"),
    ('"mine"', '"../mine"', "must be a lower-case letter"),
    (".run = run,", "", "has no function run"),
    ('"fault"', '"status"', "the name of a setting, a column or another key"),
    ('"0"', '"7"', "'7'"),
])
def test_an_unfit_plugin_is_refused(stealbench, old, new, message):
    build(stealbench, old, new)
    assert message in stealbench("run", "mine", *OPTIONS, status=2).stderr
