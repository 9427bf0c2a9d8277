import json
import math

import numpy as np
import pytest

from stealbench_report.analysis import changes
from stealbench_report.__main__ import main
from stealbench_report.analysis.changes import Movement
from synthetic import amend, comparison, expect, findings_of, require, write_run

GATE = "--fail-on-regression"


@pytest.fixture
def compare(tmp_path, capsys):
    def run(times, *options, machine=None, before=None, **settings):
        write_run(tmp_path / "A", comparison({"a": [100], "b": [100]}, **(before or {})))
        write_run(tmp_path / "B", comparison(times, **settings), seed=2)
        amend(tmp_path / "B" / "machine.json", **(machine or {}))
        status = main(["compare", str(tmp_path / "A"), str(tmp_path / "B"), *options])
        return status, " ".join("".join(capsys.readouterr()).split())
    return run


@pytest.mark.parametrize("times, options, status, phrase", [
    ((100, 100), [GATE], 0, "0 are worse, 0 better"),
    ((100, 200), [], 0, "Worse by more than 10% (1): e/c b (time per element)"),
    ((100, 200), [GATE], 1, "1 are worse"),
    ((100, 200), [GATE, "--threshold", "150%"], 0, "0 are worse"),
    ((100, 50), [GATE], 0, "Better by more than 10% (1): e/c b"),
    ((200, 200), [GATE], 1, "2 are worse"),
    ((200, 200), [GATE, "--relative"], 0, "0 are worse"),
    ((200, 260), [GATE, "--relative"], 1, "1 are worse"),
])
def test_status(compare, times, options, status, phrase):
    found, text = compare({"a": [times[0]], "b": [times[1]]}, *options)
    assert found == status and phrase in text


def test_lower_throughput_is_worse(compare):
    plan = {"metric": "ops_per_s", "better": "higher"}
    assert compare({"a": [100], "b": [200]}, GATE, before=plan, **plan)[0] == 1


def test_a_rise_from_zero_is_worse(compare):
    status, text = compare({"a": [1], "b": [1]}, GATE, before={"metric": "steals"},
                           metric="steals", edit=lambda row: row.update(steals=40))
    assert status == 1 and "0 -> 40" in text


def test_set_ups_and_plans_that_differ_are_named(compare):
    _, text = compare({"a": [100], "z": [100]}, machine={"compiler": "clang 14", "cores": 8})
    assert "cores: 2 -> 8" in text and "compiler: none -> clang 14" in text
    assert "only in the plan of A: e/c b" in text and "only in the plan of B: e/c z" in text


@pytest.mark.parametrize("settings, status, phrase", [
    ({"edit": lambda row: row["arm"] == "b" and row.update(status="wrong")}, 1, "e/c b: wrong"),
    ({"edit": lambda row: row["arm"] == "b" and row.update(status="skipped")}, 2, "cannot rule"),
    ({"reps": 2}, 2, "nothing could be compared: not enough data in B"),
    ({"fixed": {"n": "9"}}, 2, "nothing could be compared: only in the plan of A"),
    ({"workload": "fib"}, 2, "the plans differ in workload: sort against fib"),
])
def test_the_gate_does_not_pass_on_what_it_cannot_see(compare, settings, status, phrase):
    found, text = compare({"a": [100], "b": [100]}, GATE, **settings)
    assert found == status and phrase in text


def test_a_threshold_needs_its_sign(compare, capsys):
    with pytest.raises(SystemExit):
        compare({"a": [1]}, "--threshold", "0.1")
    assert "'0.1' is not a percentage" in capsys.readouterr().err


def test_runs_that_differ_by_less_than_the_threshold_do_not_alarm(tmp_path):
    random = np.random.default_rng(5)
    runs = [findings_of(tmp_path / str(seed), comparison(
        {arm: 100 * random.uniform(1, 1.04, 6) for arm in "abc"}), seed=seed) for seed in range(7)]
    for relative in (False, True):
        for before, after in zip(runs, runs[1:]):
            found = changes.between(before, after, math.log(1.1), relative)
            assert len(found.measured) == (12 if relative else 18)
            assert not found.moved(Movement.WORSE) and not found.moved(Movement.BETTER)


def p99(of_b):
    return lambda row: row.update(p99_ns=(of_b if row["arm"] == "b" else 671) + row["rep"])


@pytest.mark.parametrize("lines, broken", [
    ({"expect": [expect("at_most", "b", value=5000, metric="p99_ns")]}, "'b at_most 5000' is not"),
    ({"require": [require("p99_ns", "at most", 5000)]}, "b breaks 'p99_ns at most 5000'")])
def test_every_metric_of_a_line_is_watched(compare, lines, broken):
    status, text = compare({"a": [100], "b": [100]}, GATE, before={**lines, "edit": p99(671)},
                           edit=p99(418000), **lines)
    assert status == 1 and "e/c b (p99): 675 ns -> 418 µs" in text and broken in text
    assert text.startswith("Result: regression.") and text.index("418") < text.index("Synthetic")


def test_an_arm_that_changed_under_its_label_is_shown(compare):
    status, text = compare({"a": [100], "b": [100]}, GATE,
                           edit=lambda row: row["arm"] == "b" and row.update(impl="spin"))
    assert status == 0 and "same label (1): e/c b: impl b -> spin" in text
    assert "set-ups differ in nothing" not in text


def test_a_comparison_that_b_has_lost_does_not_pass(tmp_path, capsys):
    times = {"a": [100], "b": [100]}
    write_run(tmp_path / "A", comparison(times), comparison(times, "gone"))
    write_run(tmp_path / "B", comparison(times), seed=2)
    assert main(["compare", str(tmp_path / "A"), str(tmp_path / "B"), GATE]) == 2
    assert "B lacks what A measured in e/gone" in capsys.readouterr().err
    assert main(["compare", str(tmp_path / "B"), str(tmp_path / "A"), GATE]) == 0


def test_json(compare):
    status, text = compare({"a": [100], "b": [200]}, "--json", GATE)
    found = json.loads(text)
    worse, = (each for each in found["changes"] if each["outcome"] == "worse")
    assert (status, found["result"], worse["arm"], worse["unit"]) == (1, "regression", "b", "ns")
    assert 1.1 < worse["low"] < 2 < worse["high"]


@pytest.mark.parametrize("settings, status, phrase", [
    ({"expect": [expect("beats", "b", "a")]}, 0, ""),
    ({"expect": [expect("beats", "a", "b")]}, 1, "Not met: e/c: 'a beats b'. Time per element"),
    ({"expect": [expect("beats", "b", "a")], "reps": 2}, 2, "cannot judge e/c: 'b beats a'"),
    ({"expect": [expect("beats", "b", "a")],
      "edit": lambda row: row["rep"] == 1 and row.update(status="crashed")}, 1, "as crashed"),
    ({"require": [require("ns_per_op", "at most", 70)]}, 0, ""),
    ({"require": [require("ns_per_op", "at most", 7)]}, 1, "no arm qualifies"),
    ({"require": [require("p99_ns", "at most", 7)]}, 2, "p99 was not measured")])
def test_fail_on_expect(tmp_path, capsys, settings, status, phrase):
    write_run(tmp_path, comparison({"a": [100], "b": [50]}, **settings))
    arguments = ["report", str(tmp_path), "--markdown", str(tmp_path / "R.md")]
    assert main([*arguments, "--fail-on-expect"]) == status
    assert phrase in capsys.readouterr().err and (tmp_path / "R.md").exists()
    assert main(arguments) == 0
