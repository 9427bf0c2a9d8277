"""A setting is repeated until it is precise. A shell script stands in for the Go peer and claims
its own times, so that the data have a known effect and noise whatever the machine does."""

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
NOISY = "[noisy]\ntasks = 1, 900, 1100\nmargin = 9%\nslices = off\n"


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


def test_only_a_noisy_setting_is_repeated_further_and_with_all_its_arms(stealbench, study):
    study(CLEAR + NOISY)
    counts, plan = blocks(stealbench), stealbench.plan()
    assert (plan["format"], plan["design"]) == (3, {"least_reps": 4, "most_reps": 100})
    assert [each["reps"] for each in plan["experiments"][0]["comparisons"]] == [None, None]
    (noisy,) = {counts.pop(("noisy", arm)) for arm in ("1", "900", "1100")}
    assert 6 < noisy < 100
    assert counts == {("clear", "1"): 6, ("clear", "500"): 6, ("clear", "1c"): 4,
                      ("noisy", "1c"): 4}


def test_a_single_arm_is_repeated_until_its_own_value_is_precise(stealbench, study):
    study("margin = 9%\ncell = tasks=1\ncell = tasks=1100\n")
    rows = Counter((row["tasks"], row["control"]) for row in stealbench.rows())
    assert rows.pop(("1100", "0")) > 6 and rows == {("1", "0"): 6, ("1", "1"): 4}


def test_expectations_do_not_change_the_number_of_repetitions(stealbench, study):
    study(NOISY)
    plain = blocks(stealbench)
    shutil.rmtree(stealbench.out)
    study(NOISY + "expect = 1 beats 900 by 1.9x\n")
    assert blocks(stealbench) == plain


def test_a_number_of_repetitions_is_exact(stealbench, study):
    study(CLEAR + NOISY, "--reps", "5")
    assert set(blocks(stealbench).values()) == {5}


def test_a_study_resumed_inside_a_block_ends_where_it_would_have(stealbench, study):
    study(NOISY)
    whole, table = blocks(stealbench), stealbench.out / "mine.csv"
    table.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[:-4]))
    assert "Measured 4 trials" in study(NOISY, "--resume").stderr
    assert blocks(stealbench) == whole
    assert "Measured 0 trials" in study(NOISY, "--resume").stderr


def test_the_budget_ends_the_repeating(stealbench, study):
    study(NOISY, "--budget", "1ms")
    assert set(blocks(stealbench).values()) == {4}


@pytest.mark.parametrize("text, options, sliced", [
    ("", (), True), ("", ("--no-slices",), False), ("slices = off\n", (), False),
    ("threads = 4*cpus\n", (), False),
])
def test_arms_take_turns_where_they_may(stealbench, study, text, options, sliced):
    study(CLEAR + text, "--reps", "1", *options)
    assert {int(row["slices"]) > 1 for row in stealbench.rows()} == {sliced}
