import pytest

from stealbench_report.analysis.contrast import Outcome
from stealbench_report.render import conditions, notes, sentences
from synthetic import LOOKS, METRICS, comparison, expect, findings_of

TIMES = {"base": [100, 100], "fast": [50, 25], "same": [100, 100], "near": [101, 101]}


def piece(folder, times, *lines, study=None, **settings):
    findings = findings_of(folder, comparison(times, expect=list(lines), **settings), **study or {})
    return findings.questions[0].advice[0]


def said(found):
    reasons = {each.reason for each in found.judgements} - {""}
    return ": ".join([found.verdict.value, *reasons])


def grounds(found):
    return sentences.grounds(found.judgements)


@pytest.mark.parametrize("line, sentence", [
    (expect("beats", "fast", "base"), "holds"),
    (expect("beats", "base", "fast"), "fails"),
    (expect("beats", "same", "base"), "no difference"),
    (expect("beats", "base", "near"), "no difference"),
    (expect("beats", "fast", "others"), "holds"),
    (expect("beats", "fast", "base", 3), "depends"),
    (expect("beats", "fast", "base", 3, where={"threads": "2"}), "holds"),
    (expect("beats", "fast", "base", metric="ops_per_s"), "holds"),
    (expect("beats", "fast", "base", metric="steals"),
     "untestable: neither more nor less steals is better"),
    (expect("matches", "near", "base", 1), "holds"),
    (expect("matches", "same", "base", 1.2), "holds"),
    (expect("matches", "base", "fast", 1.2), "fails"),
    (expect("at_least", "base", value=0.99, metric="jain"), "holds"),
    (expect("at_least", "base", value=0.995, metric="jain"), "holds"),
    (expect("at_least", "base", value=0.999, metric="jain"), "fails"),
    (expect("at_most", "base", value=0, metric="steals"), "holds"),
    (expect("at_most", "all", value=200), "holds"),
    (expect("at_most", "all", value=70), "fails"),
    (expect("gains", "fast", key="threads", more="2", less="1"), "holds"),
    (expect("gains", "fast", key="threads", more="1", less="2"), "fails"),
    (expect("beats", "fast", "base", metric="ipc"), "untestable: IPC was not measured"),
    (expect("beats", "fast", "base", where={"threads": "9"}),
     "untestable: no setting of this run fits it"),
])
def test_verdict(tmp_path, line, sentence):
    assert said(piece(tmp_path, TIMES, line, noise=0.003)) == sentence


@pytest.mark.parametrize("settings, sentence", [
    ({"reps": 2}, "inconclusive: it needs at least 3 repetitions"),
    ({"edit": lambda row: row.update(status="skipped", note="no SMT")}, "untestable: no SMT"),
    ({"edit": lambda row: row["arm"] == "b" and row.update(status="wrong")},
     "inconclusive: trials of b ended as 'wrong'"),
])
def test_no_verdict_without_data(tmp_path, settings, sentence):
    assert said(piece(tmp_path, {"a": [100], "b": [10]}, expect("beats", "b", "a"),
                      **settings)) == sentence


def test_an_open_setting_leaves_the_advice_open(tmp_path):
    found = piece(tmp_path, {"a": [100, 100], "b": [10, 98]}, expect("beats", "b", "a"), noise=0.1)
    assert said(found) == "inconclusive"
    assert grounds(found).startswith("It holds in 1 of 2 cases. At threads=2, time per element")


def test_of_two_bounds_on_one_setting_the_broken_one_decides(tmp_path):
    assert said(piece(tmp_path, {"a": [500]}, expect("at_least", "a", value=10),
                      expect("at_most", "a", value=100))) == "fails"


def test_a_new_metric_is_judged_as_study_json_declares_it(tmp_path):
    score = {"label": "score per {op}", "unit": "per_s", "better": "higher",
             "formula": {"numerator": "cpu_ns", "denominator": "ops", "scale": 1000}}
    found = piece(tmp_path, {"a": [1], "b": [3]}, expect("beats", "b", "a", metric="score"),
                  study={"metrics": {**METRICS, "score": score}})
    assert said(found) == "holds"
    assert grounds(found).startswith("Score per element came to ")
    assert " k/s with b" in grounds(found)


def test_format_1_ranks_by_any_metric_that_a_line_names(tmp_path):
    assert said(piece(tmp_path, {"a": [1], "b": [1]}, expect("beats", "b", "a", metric="steals"),
                      edit=lambda row: row.update(steals=900 if row["arm"] == "a" else 90),
                      study={"version": 1})) == "holds"


@pytest.mark.parametrize("version, design, reps, level", [
    (2, {"looks": LOOKS, "level": 0.05}, None, 0.05 / 8), (2, {"looks": LOOKS}, 7, 0.05),
    (3, {"least_reps": 4, "most_reps": 100}, None, 0.05)])
def test_only_a_run_that_stopped_on_significance_has_wider_intervals(tmp_path, version, design,
                                                                     reps, level):
    findings = findings_of(tmp_path, comparison({"a": [100], "b": [50]}, reps=reps),
                           version=version, design=design)
    assert findings.answers[0].tests[0].level == level and not conditions.alerts(findings.run)


def test_a_run_without_controls_is_whole(tmp_path):
    findings = findings_of(tmp_path, comparison(
        {"a": [9, 9], "b": [3, 3]}, edit=lambda row: row["control"] and row.clear()))
    assert not conditions.alerts(findings.run) and not findings.controls


def test_one_unserved_request_is_not_trimmed_away(tmp_path):
    assert said(piece(tmp_path, {"a": [1]}, expect("at_most", "a", value=0, metric="unserved"),
                      edit=lambda row: row.update(unserved=int(row["rep"] == 2)))) == "fails"


def test_the_margin_is_the_comparison_s(tmp_path):
    assert [said(piece(tmp_path, {"a": [100], "b": [90]}, expect("beats", "b", "a"), margin=margin))
            for margin in (0.03, 0.25)] == ["holds", "no difference"]


def test_one_configuration_never_beats_itself(tmp_path):
    findings = findings_of(tmp_path, comparison(
        {"a": [80], "b": [10]}, same_as={"b": "a"},
        expect=[expect("beats", "b", "a")]))
    assert said(findings.questions[0].advice[0]) == (
        "no difference: the two are the same configuration")
    assert findings.answers[0].decision.choose == ["a", "b"] and not findings.answers[0].tests


def starved(*arms, **marks):
    return lambda row: row.update(wall_ns=3 * 10 ** 7, samples=20, **(
        {"max_ns": 29 * 10 ** 6 + row["rep"], **marks} if row["arm"] in arms else {"max_ns": 307}))


@pytest.mark.parametrize("version, marks", [(2, {"lower_bounds": "p99_ns max_ns"}), (1, {}),
                                            (1, {"unserved": 1, "max_ns": 10 ** 7})])
def test_a_wait_that_was_cut_off_is_a_lower_bound(tmp_path, version, marks):
    def judged(line, *arms):
        return piece(tmp_path, {"a": [1], "b": [1]}, line, metric="max_ns",
                     edit=starved(*arms, **marks), study={"version": version})
    found = judged(expect("beats", "b", "a"), "a")
    assert said(found) == "holds"
    assert grounds(found).endswith(" ms with a and 307 ns with b, a ratio of at least "
                                   + ("33,000×." if "unserved" in marks else "94,000×."))
    assert sentences.verdict(judged(expect("matches", "b", "a", 1.1), "a", "b").judgements) == (
        "work starved in both")
    assert said(judged(expect("at_most", "a", value=10 ** 9), "a")).startswith("untestable")


@pytest.mark.parametrize("ops", [0, 2])
def test_a_ratio_of_very_few_operations_is_rough(tmp_path, ops):
    found = piece(tmp_path, {"a": [1], "b": [1]}, expect("beats", "a", "b"),
                  edit=lambda row: row.update(ops=ops if row["arm"] == "b" else 666))
    assert said(found) == "holds" and "a ratio of about " in grounds(found)


def test_one_run_of_a_program_is_no_lower_bound(tmp_path):
    found = piece(tmp_path, {"a": [1], "b": [3]}, expect("beats", "a", "b"),
                  edit=lambda row: row.update(ops=1))
    assert "about" not in grounds(found)


def test_each_printed_interval_shows_its_outcome(tmp_path):
    times = {f"arm{n}": [100 + 0.7 * n] * 3 for n in range(12)}
    tests = findings_of(tmp_path, comparison(times)).answers[0].tests
    assert {test.outcome for test in tests} >= {Outcome.TIED, Outcome.OPEN, Outcome.BELOW}
    for test in tests:
        low, high = map(float, sentences.interval(test).split(" to "))
        if test.outcome is Outcome.TIED:
            assert 0.97 <= low and high <= 1.03
        else:
            assert (low < 1 < high) == (test.outcome is Outcome.OPEN)


def test_the_a_a_checks_are_counted(tmp_path):
    def edit(row):
        row["wall_ns"] *= 2 if row["control"] and row["cell"] else 1
    findings = findings_of(tmp_path, comparison({"a": [9, 9], "b": [3, 3]}, edit=edit, noise=0.001))
    assert "in 1 of 2 such checks" in conditions.self_check(findings)


def test_peers_versions_are_no_notes(tmp_path):
    findings = findings_of(tmp_path, comparison(
        {"a": [9], "b": [3]},
        edit=lambda row: row.update(note="rayon 1.6.1 (rustc 1.63.0); counters: no PMU")))
    assert conditions.peer_versions(findings.run) == ["rayon 1.6.1 (rustc 1.63.0)"]
    assert notes.of(findings.answers[0]) == []
