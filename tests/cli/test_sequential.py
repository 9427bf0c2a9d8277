"""Effort follows doubt. A shell script stands in for the Go peer and claims its own times, so that
the data have a known effect and noise whatever the machine does."""

import csv
import json
import shutil
from collections import Counter

import pytest

# With `tasks=1` an iteration takes 1 ms. A larger number adds that many tenths of a percent, and
# from 1000 on it also adds up to 30% of noise, which differs from block to block.
PEER = """#!/bin/sh
for word; do case $word in tasks=*|seed=*|expected=*) eval "$word";; esac; done
each=$((1000000 + (tasks % 1000) * 1000))
[ "$tasks" -ge 1000 ] && each=$((each * (850 + (seed + tasks) % 301) / 1000))
echo done
while read -r command count; do
    [ "$command" = run ] && echo "wall_ns $((count * each))"
    printf 'result %s\\ndone\\n' "$expected"
done
"""
HEAD = "[experiment]\nworkload = yield\nimpl = go\nthreads = 1\nmetric = ns_per_iteration\n"
CLEAR = "[clear]\ntasks = 1, 500\n"
NOISY = "[noisy]\ntasks = 1, 900, 1100\nexpect = 1 beats others\n"


@pytest.fixture
def study(stealbench):
    peer = stealbench.folder / "go-peer"
    peer.write_text(PEER)
    peer.chmod(0o755)

    def measure(text, *options):
        return stealbench(*stealbench.study_of(HEAD + text, *options),
                          env={"STEALBENCH_PEERS": str(stealbench.folder)})
    return measure


def blocks(stealbench):
    return Counter((row["comparison"], row["arm"] + "c" * int(row["control"]))
                   for row in stealbench.rows())


def test_only_the_arms_in_doubt_get_more_blocks_and_the_report_agrees(stealbench, study):
    assert "Every question that could be measured is settled" in study(CLEAR + NOISY).stderr
    counts, looks = blocks(stealbench), stealbench.plan()["design"]["looks"]
    doubted = [counts.pop(("noisy", arm)) for arm in ("1", "1100")]
    assert set(counts.values()) == {looks[0]} and len(counts) == 5
    assert doubted[0] == doubted[1] and doubted[0] in looks[1:]
    stealbench("report", "out")
    findings = json.loads((stealbench.out / "findings.json").read_text())
    assert [each["verdict"] for each in findings["advice"]] == ["holds", "holds"]
    assert [each["choose"] for each in findings["decisions"]] == [["1"], ["1"]]


def test_a_difference_within_the_margin_is_settled_as_a_tie(stealbench, study):
    study("[wide]\ntasks = 1, 1001\nmargin = 50%\n")
    assert max(blocks(stealbench).values()) <= 12
    stealbench("report", "out")
    (advice,) = json.loads((stealbench.out / "findings.json").read_text())["advice"]
    assert advice["verdict"] == "no difference"


def test_a_number_of_repetitions_is_exact(stealbench, study):
    study(CLEAR + NOISY, "--reps", "5")
    assert set(blocks(stealbench).values()) == {5}
    assert stealbench.plan()["design"]["looks"] == []


def test_a_resumed_study_goes_on_from_its_rows(stealbench, study):
    study(NOISY)
    whole, table = blocks(stealbench), stealbench.out / "mine.csv"
    lines = table.read_bytes().splitlines(keepends=True)
    table.write_bytes(b"".join(lines[:1 + 4 * 4 + 6]))  # the rounds, and the first follow-up
    study(NOISY, "--resume")
    assert blocks(stealbench) == whole
    assert "Measured 0 trials" in study(NOISY, "--resume").stderr


@pytest.mark.parametrize("follow_up_rows", range(1, 6))
def test_a_study_resumed_between_two_looks_is_judged_only_at_the_next(
        stealbench, study, follow_up_rows):
    """The rows are edited so that the question is open at the first look, and a fifth block,
    which is no look, would settle it."""
    text = "[pair]\ntasks = 1, 500\n"
    study(text, "--reps", "7")
    rows = stealbench.rows()
    shutil.rmtree(stealbench.out)
    study(text)
    kept = [row for row in rows if int(row["rep"]) <= 4]
    kept += [row for row in rows if int(row["rep"]) > 4 and row["control"] == "0"][:follow_up_rows]
    for row in kept:
        if (row["rep"], row["arm"]) == ("1", "500"):
            row["wall_ns"] = str(int(row["wall_ns"]) // 100)
    with open(stealbench.out / "mine.csv", "w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(kept)
    study(text, "--resume")
    assert blocks(stealbench) == {("pair", "1"): 7, ("pair", "500"): 7, ("pair", "1c"): 4}


def test_the_budget_ends_the_follow_up_and_says_so(stealbench, study):
    assert "the budget is spent" in study(NOISY, "--budget", "1ms").stderr
    assert set(blocks(stealbench).values()) == {4}


@pytest.mark.parametrize("text, options, sliced", [
    ("", (), True), ("", ("--no-slices",), False), ("slices = off\n", (), False),
    ("threads = 4*cpus\n", (), False),
])
def test_arms_take_turns_where_they_may(stealbench, study, text, options, sliced):
    study(CLEAR + text, "--reps", "1", *options)
    assert {int(row["slices"]) > 1 for row in stealbench.rows()} == {sliced}
