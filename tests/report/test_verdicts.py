import pytest

from stealbench_report.render import evidence
from stealbench_report.render import prose
from stealbench_report.render import summary
from stealbench_report.analysis.findings import analyse
from stealbench_report.load.folder import load
from synthetic import comparison, expect, write_run


def answer(folder, times, *lines, **settings):
    findings = analyse(load(write_run(folder, comparison(times, expect=list(lines), **settings))))
    return findings.questions[0].answers[0], findings.level


@pytest.mark.parametrize("line, sentence", [
    (expect("beats", "fast", "base"), "holds in both settings"),
    (expect("beats", "base", "fast"), "does not hold"),
    (expect("beats", "same", "base"), "no detectable difference"),
    (expect("beats", "fast", "others"), "holds in all 4 cases"),
    (expect("beats", "fast", "base", 3), "holds in 1 of 2 settings; fails at threads=1"),
    (expect("beats", "fast", "base", 3, where={"threads": "2"}), "holds"),
    (expect("beats", "fast", "base", metric="ops_per_s"), "holds in both settings"),
    (expect("beats", "fast", "base", metric="steals"), "no detectable difference"),
    (expect("matches", "same", "base", 1.2), "holds in both settings"),
    (expect("matches", "base", "fast", 1.2), "does not hold"),
    (expect("at_least", "base", value=0.99, metric="jain"), "holds in both settings"),
    (expect("at_most", "base", value=0.99, metric="jain"), "does not hold"),
    (expect("at_most", "base", value=0, metric="steals"), "holds in both settings"),
    (expect("at_most", "base", value=100), "not enough data (the interval spans the target)"),
    (expect("gains", "fast", key="threads", more="2", less="1"), "holds"),
    (expect("gains", "fast", key="threads", more="1", less="2"), "does not hold"),
    (expect("beats", "fast", "base", metric="ipc"), "cannot be tested here (IPC was not measured)"),
    (expect("beats", "fast", "base", where={"threads": "9"}),
     "cannot be tested here: no setting of this run fits it"),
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
        "Crossover in time per element: "
        "the lead passes from spin to park between hold=200ns and hold=50us."]


def test_a_target_stands_beside_its_measurement(tmp_path):
    found, _ = answer(tmp_path, {"a": [100], "b": [25]}, expect("beats", "b", "a", 2))
    text = evidence.sentence(found.effects, found.verdicts[0])
    assert text.startswith("Time per element, b against a: ")
    assert " lower, " in text and text.endswith("; the target is 2× lower.")
    assert float(text.split()[6].rstrip("×")) == pytest.approx(4, rel=0.05)


def test_the_geometric_mean_is_against_the_best_other_arm(tmp_path):
    found, _ = answer(tmp_path, {"a": [200, 900], "b": [900, 800], "ours": [100, 100]},
                      expect("matches", "ours", "others", 1.1))
    text = evidence.sentence(found.effects, found.verdicts[0])
    figure = text.split("Geometric mean over 2 settings, against the best other arm in each: ")[1]
    assert float(figure.split("×")[0]) == pytest.approx(4, rel=0.05)


def test_a_window_without_an_operation_keeps_its_ratio(tmp_path):
    found, _ = answer(tmp_path, {"a": [1], "b": [1]}, expect("beats", "a", "b"),
                      edit=lambda row: row["arm"] == "b" and row.update(ops=0))
    assert found.verdicts[0].sentence() == "holds"
    assert "at least one" in prose.notes(found.effects, [])[0]


def test_empty_windows_neither_hide_a_collapse_nor_pass_a_bound(tmp_path):
    found, _ = answer(tmp_path, {"a": [1], "b": [10]}, expect("beats", "a", "b"),
                      expect("at_most", "b", value=0.01),
                      edit=lambda row: row["arm"] == "b" and row["rep"] < 2 and row.update(ops=0))
    assert [verdict.headline for verdict in found.verdicts] == ["holds", "does not hold"]


def test_peers_versions_are_no_notes(tmp_path):
    findings = analyse(load(write_run(tmp_path, comparison(
        {"a": [9], "b": [3]},
        edit=lambda row: row.update(note="rayon 1.6.1 (rustc 1.63.0); counters: no PMU")))))
    assert summary.peers(findings) == "Peers: rayon 1.6.1 (rustc 1.63.0)."
    assert prose.notes(findings.questions[0].answers[0].effects, []) == []
