"""Which arm is chosen, the sentence that says so, and the standing against peers."""

from stealbench_report.render import notes, sentences
from synthetic import comparison, expect, findings_of, require


def decided(folder, times, **settings):
    """The arms to choose, and what the page says."""
    answer, = findings_of(folder, comparison(times, **settings)).answers
    return (answer.decision and answer.decision.choose,
            " ".join([*sentences.conclusion(answer), *notes.of(answer)]))


def by_arm(column, **values):
    return lambda row: row.update({column: values[row["arm"]] + row["rep"]})


def test_each_winner_is_shown_where_it_wins(tmp_path):
    chosen, text = decided(tmp_path, {"park": [9, 9], "spin": [3, 90]}, noise=0)
    assert sorted(chosen) == ["park", "spin"]
    assert text.startswith("Which does best depends on the setting. At threads=2, time per")
    assert "At threads=1, time per" in text and "a ratio of 3.00×" in text


def test_one_arm_is_chosen_where_one_will_do(tmp_path):
    chosen, text = decided(tmp_path, {"base": [9, 9], "narrow": [3, 9], "wide": [3, 3],
                                      "twin": [3, 3]}, noise=0.003)
    assert sorted(chosen) == ["twin", "wide"] and text.startswith("Best or joint best in 2 of 2")


def test_equal_arms_are_tied_and_noisy_ones_decide_nothing(tmp_path):
    times = {arm: [9, 9] for arm in "abc"}
    chosen, text = decided(tmp_path, times, noise=0.003)
    assert chosen == list("abc") and text.startswith("The alternatives are within 3% of each")
    chosen, text = decided(tmp_path, times, noise=0.3)
    assert chosen == [] and text.startswith("This run could not tell which is best.")


def test_what_cannot_be_ranked_is_described(tmp_path):
    assert decided(tmp_path, {"a": [1], "b": [1]}, metric="steals", better="", edit=lambda row: (
        row.update(steals=40 * (row["arm"] == "b"))))[1].startswith(
        "Steals ranged from 0 with a to 40 with b.")


def test_the_fastest_arm_that_meets_the_requirement_is_chosen(tmp_path):
    def with_bound(bound):
        return decided(tmp_path, {"slow": [90], "fair": [9], "barging": [3]},
                       edit=by_arm("p99_ns", slow=1000, fair=20000, barging=400000),
                       require=[require("p99_ns", "at most", bound)])
    chosen, text = with_bound(50000)
    assert chosen == ["fair"] and text.startswith("The best of those that qualify: fair.")
    assert "barging breaks “p99_ns at most 50000”" in text
    assert with_bound(5000)[0] == ["slow"]
    chosen, text = with_bound(500)
    assert chosen == [] and text.startswith("No alternative qualifies.")


def test_an_arm_that_may_break_the_requirement_is_not_chosen(tmp_path):
    def edit(row):
        row.update(p99_ns=1000 if row["arm"] == "safe" else (25000, 90000)[row["rep"] % 2])
    chosen, text = decided(tmp_path, {"safe": [9], "fast": [3]}, edit=edit,
                           require=[require("p99_ns", "at most", 50000)])
    assert chosen == ["safe"] and "fast is not shown to meet" in text


def test_an_arm_that_sometimes_hangs_is_not_chosen(tmp_path):
    chosen, text = decided(tmp_path, {"safe": [9], "fast": [3]}, edit=lambda row: (
        row["arm"] == "fast" and row["rep"] == 2 and row.update(status="timeout")))
    assert chosen == ["safe"] and "1 trial of fast ended as 'timeout'" in text


def test_a_weak_peer_flatters_no_decision(tmp_path):
    _, text = decided(tmp_path, {"weak": [900], "ours": [100], "close": [100]}, ours=["ours"],
                      noise=0.003)
    assert "a ratio of 1.00×" in text and "weak" not in text


def test_beside_named_advice_only_marked_comparisons_decide(tmp_path):
    times, line = {"a": [9], "b": [3]}, expect("beats", "b", "a", tests="B wins")
    findings = findings_of(tmp_path, comparison(times, "unmarked", expect=[line]),
                           comparison(times, "marked", decides="Placement: equal cores"))
    assert [answer.decides for answer in findings.answers] == [False, True]


def test_a_piece_of_advice_gathers_its_lines(tmp_path):
    def lines(*texts):
        return [expect("beats", "b", "a", tests=text) for text in texts]
    findings = findings_of(
        tmp_path, comparison({"a": [9], "b": [3]}, "x", expect=lines("Always", "Once", "")),
        comparison({"a": [3], "b": [9]}, "y", expect=lines("Always")))
    assert [(piece.text, piece.verdict.value) for piece in findings.questions[0].advice] == [
        ("Always", "depends"), ("Once", "holds")]


def standings(findings):
    return [(match.contrast.metric, match.contrast.arms[1], match.tuned, match.standing.value)
            for match in findings.matches]


def test_a_match_is_against_the_best_peer(tmp_path):
    findings = findings_of(tmp_path, comparison(
        {"ours": [10] * 3, "also-ours": [1] * 3, "slow": [90] * 3, "quick": [20, 10, 5]},
        ours=["ours", "also-ours"], noise=0.003))
    assert standings(findings) == [("ns_per_op", "quick", False, outcome)
                                   for outcome in ("ahead", "tied", "behind")]
    assert notes.of(findings.answers[0]) == [
        "Against the best peer, ours is ahead in 1 of 3 measurements, behind in 1 and level in 1."]


def test_a_shown_metric_adds_a_loss_once_and_never_a_win(tmp_path):
    def played(times, **waits):
        return standings(findings_of(tmp_path, comparison(
            times, ours=["ours"], show=["max_ns", "ops_per_s", "steals"],
            edit=by_arm("max_ns", **waits))))
    assert played({"ours": [1], "peer": [2]}, ours=9000, peer=1000) == [
        ("ns_per_op", "peer", False, "ahead"), ("max_ns", "peer", False, "behind")]
    assert played({"ours": [2], "peer": [1]}, ours=1000, peer=9000) == [
        ("ns_per_op", "peer", False, "behind")]


def test_default_and_tuned_peers_both_get_their_figure(tmp_path):
    findings = findings_of(tmp_path, comparison(
        {"ours": [2], "java": [200], "java-bulkhead": [4]}, ours=["ours"],
        edit=lambda row: row.update(impl=row["arm"].split("-")[0])))
    assert standings(findings) == [("ns_per_op", "java", False, "ahead"),
                                   ("ns_per_op", "java-bulkhead", True, "ahead")]
