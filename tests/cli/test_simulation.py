"""The `sim_*` columns."""

import shutil

import pytest

QUESTION = """workload = fib
style = completer
n = 21
threads = 1, 2
order = fifo, lifo
baseline = order=fifo
show = sim_ll_misses_per_op
"""


@pytest.mark.skipif(not shutil.which("valgrind"), reason="Valgrind is not installed")
def test_one_worker_arms_are_simulated_once_and_labelled(stealbench):
    stealbench(*stealbench.study_of(QUESTION, "--profile", "full", "--reps", "1"),
               env={"VALGRIND_OPTS": "--no-such-option"})
    rows = [row for row in stealbench.rows() if row["sim_ops"]]
    assert sorted((row["arm"], row["threads"], row["control"]) for row in rows) == [
        ("fifo", "1", "0"), ("lifo", "1", "0")]
    assert all(int(row["sim_ops"]) * int(row["iterations"]) == int(row["ops"]) for row in rows)
    # Counted on the worker, and without set-up: FIFO has thousands of tasks alive, LIFO a few.
    misses = {row["arm"]: int(row["sim_l1d_misses"]) for row in rows}
    assert misses["fifo"] > 10 * misses["lifo"] > 0
    stealbench("report", "out")
    report = (stealbench.out / "REPORT.md").read_text()
    assert "| simulated last-level misses per fork |" in report
    assert "Simulated misses are not measured" in report


@pytest.mark.parametrize("script, reason", [
    (None, "Valgrind is not installed"),
    ("exit 1", "Valgrind cannot run this program"),
    ("exec /bin/sleep 100", "the profile's time for it ran out"),
])
def test_a_failed_simulation_costs_only_its_own_cells(stealbench, script, reason):
    if script:
        (stealbench.folder / "valgrind").write_text(f"#!/bin/sh\n{script}\n")
        (stealbench.folder / "valgrind").chmod(0o755)
    stealbench(*stealbench.study_of(QUESTION, "--profile", "smoke"),
               env={"PATH": str(stealbench.folder)})
    rows = stealbench.rows()
    assert all(row["status"] == "ok" and row["sim_ll_misses"] == "" for row in rows)
    assert sum(f"not simulated: {reason}" in row["note"] for row in rows) == 2
    assert not stealbench.processes()
