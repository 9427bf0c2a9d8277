import math

import numpy as np
import pytest

from stealbench_report.analysis import changes
from stealbench_report.__main__ import main
from stealbench_report.load.folder import load
from synthetic import amend, comparison, write_run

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


@pytest.mark.parametrize("relative", [False, True])
def test_runs_that_differ_by_less_than_the_threshold_rarely_alarm(tmp_path, relative):
    random = np.random.default_rng(5)
    runs = [load(write_run(tmp_path / str(seed), comparison(
        {arm: 100 * random.uniform(1, 1.04, 6) for arm in "abc"}), seed=seed))
        for seed in range(12)]
    threshold, alarms, pairs = math.log(1.1), 0, 0
    for position, after in enumerate(runs):
        for before in runs[max(0, position - 4):position]:
            found = changes.between(before, after, relative)
            level = found.level(threshold)
            assert len(found.measured) == (12 if relative else 18)
            alarms += any(change.sign(threshold, level) for change in found.measured)
            pairs += 1
    assert alarms / pairs <= 0.05
