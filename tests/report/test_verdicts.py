import pytest

from stealbench_report import prose
from stealbench_report.findings import analyse
from stealbench_report.folder import load
from synthetic import comparison, expect, write_run


def answer(folder, times, *lines, **settings):
    findings = analyse(load(write_run(folder, comparison(times, expect=list(lines), **settings))))
    return findings.questions[0].answers[0], findings.level


@pytest.mark.parametrize("line, sentence", [
    (expect("beats", "fast", "base"), "holds in all 2 cells"),
    (expect("beats", "base", "fast"), "does not hold"),
    (expect("beats", "same", "base"), "no detectable difference"),
    (expect("beats", "fast", "others"), "holds in all 4 cases"),
    (expect("beats", "fast", "base", 3), "holds in 1 of 2 cells; fails at threads=1"),
    (expect("beats", "fast", "base", 3, where={"threads": "2"}), "holds"),
    (expect("beats", "fast", "base", metric="ops_per_s"), "holds in all 2 cells"),
    (expect("beats", "fast", "base", metric="steals"), "no detectable difference"),
    (expect("matches", "same", "base", 1.2), "holds in all 2 cells"),
    (expect("matches", "base", "fast", 1.2), "does not hold"),
    (expect("at_least", "base", value=0.99, metric="jain"), "holds in all 2 cells"),
    (expect("at_most", "base", value=0.99, metric="jain"), "does not hold"),
    (expect("at_most", "base", value=0, metric="steals"), "holds in all 2 cells"),
    (expect("at_most", "base", value=100), "not enough data (the interval spans the target)"),
    (expect("gains", "fast", key="threads", more="2", less="1"), "holds"),
    (expect("gains", "fast", key="threads", more="1", less="2"), "does not hold"),
    (expect("beats", "fast", "base", metric="ipc"), "cannot be tested here (IPC was not measured)"),
    (expect("beats", "fast", "base", where={"threads": "9"}),
     "cannot be tested here: no cell of this run fits it"),
])
def test_verdict(tmp_path, line, sentence):
    found, _ = answer(tmp_path, {"base": [100, 100], "fast": [50, 25], "same": [100, 100]}, line)
    assert found.verdicts[0].sentence() == sentence


@pytest.mark.parametrize("settings, sentence", [
    ({"reps": 2}, "not enough data (2 of the 3 repetitions needed)"),
    ({"edit": lambda row: row.update(status="skipped", note="no SMT")},
     "cannot be tested here (no SMT)"),
    ({"edit": lambda row: row["arm"] == "b" and row.update(status="wrong")},
     "not enough data (b: wrong)"),
])
def test_no_verdict_without_data(tmp_path, settings, sentence):
    found, _ = answer(tmp_path, {"a": [100], "b": [10]}, expect("beats", "b", "a"), **settings)
    assert found.verdicts[0].sentence() == sentence


def test_the_crossover_is_named_once(tmp_path):
    found, level = answer(tmp_path, {"park": [9, 9, 9, 9], "spin": [90, 3, 9, 50]},
                          cells=[{"hold": hold} for hold in ("1ms", "200ns", "5us", "50us")])
    assert prose.crossovers(found.effects, level) == [
        "Crossover: the lead passes from spin to park between hold=200ns and hold=50us."]


def test_a_target_stands_beside_its_measurement(tmp_path):
    found, level = answer(tmp_path, {"a": [100], "b": [25]}, expect("beats", "b", "a", 2))
    text = prose.evidence(found.effects, found.verdicts[0], level)
    assert text.startswith("Target: an advantage of 2.00×; measured ")
    assert float(text.split()[6].rstrip("×")) == pytest.approx(4, rel=0.05)
