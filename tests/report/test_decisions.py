"""Which arm is chosen, what is said beside it, and the standing against peers."""

from stealbench_report.render import choices, conditions, first_screen, peers
from synthetic import comparison, expect, findings_of, require


def decided(folder, times, *others, **settings):
    """The decision, and what the first screen says of it."""
    decision = findings_of(folder, comparison(times, **settings), *others).answers[0].decision
    choice, = choices.briefly([decision])
    return decision, " ".join([f"{choice.answer}.", *choice.reasons])


def by_arm(column, **values):
    return lambda row: row.update({column: values[row["arm"]] + row["rep"]})


def test_each_winner_gets_its_settings(tmp_path):
    cells = [{"cs": cs, "threads": threads} for cs in ("1us", "1ms") for threads in ("2", "8")]
    decision, text = decided(tmp_path, {"park": [9] * 4, "spin": [3, 90, 3, 90]}, cells=cells)
    assert text.startswith("choose spin at threads=2; park at threads=8.") or text.startswith(
        "choose park at threads=8; spin at threads=2.")
    assert sorted(decision.choose) == ["park", "spin"]


def test_one_arm_is_chosen_where_one_will_do(tmp_path):
    decision, _ = decided(tmp_path, {"base": [9, 9], "narrow": [3, 9], "wide": [3, 3],
                                     "twin": [3, 3]}, noise=0.003)
    assert len(decision.picks) == 1 and sorted(decision.choose) == ["twin", "wide"]


def test_equal_arms_are_tied_and_noisy_ones_decide_nothing(tmp_path):
    times = {arm: [9, 9] for arm in "abc"}
    decision, text = decided(tmp_path, times, noise=0.003)
    assert decision.choose == list("abc") and text.startswith("no difference. The arms are within")
    decision, text = decided(tmp_path, times, noise=0.3)
    assert decision.choose == [] and text.startswith("inconclusive. Needs about")


def test_a_choice_names_what_it_gives_up(tmp_path):
    _, text = decided(tmp_path, {"fair": [9], "barging": [3]}, show=["max_ns"],
                      edit=by_arm("max_ns", fair=10 ** 4, barging=10 ** 5))
    assert "What it gives up: longest wait 10.00× higher than fair." in text


def test_throughput_is_given_up_even_where_no_one_asked_for_it(tmp_path):
    _, text = decided(tmp_path, {"fair": [9], "barging": [3]}, metric="max_ns", noise=0,
                      edit=by_arm("max_ns", fair=10 ** 4, barging=10 ** 7))
    assert text.startswith("choose fair.") and "gives up: throughput 3.00× lower than barg" in text


def test_a_choice_names_where_it_fails(tmp_path):
    _, text = decided(tmp_path, {"park": [9], "yield": [3]}, comparison(
        {"park": [9], "yield": [1800]}, "busy", decides="Wait: beside busy processes", noise=0))
    assert "Where it loses: time per element 200× higher than park in “beside busy proc" in text


def test_a_lead_that_needs_one_style_says_so(tmp_path):
    _, text = decided(tmp_path, {"fifo": [9], "lifo": [3]}, comparison(
        {"fifo": [9], "lifo": [9]}, "joins", fixed={"style": "join"}), fixed={"style": "completer"})
    assert "The lead is gone in “joins” with style=join" in text


def test_the_fastest_arm_that_meets_the_requirement_is_chosen(tmp_path):
    def with_bound(bound):
        return decided(tmp_path, {"slow": [90], "fair": [9], "barging": [3]},
                       edit=by_arm("p99_ns", slow=1000, fair=20000, barging=400000),
                       require=[require("p99_ns", "at most", bound)])
    decision, text = with_bound(50000)
    assert decision.choose == ["fair"] and "barging breaks “p99_ns at most 50000” (400 µs" in text
    assert "gives up: time per element 3.0" in text or "gives up: time per element 2.9" in text
    assert with_bound(5000)[0].choose == ["slow"]
    decision, text = with_bound(500)
    assert decision.choose == [] and text.startswith("no arm qualifies.")


def test_an_arm_that_may_break_the_requirement_is_not_chosen(tmp_path):
    def edit(row):
        row.update(p99_ns=1000 if row["arm"] == "safe" else (25000, 90000)[row["rep"] % 2])
    decision, text = decided(tmp_path, {"safe": [9], "fast": [3]}, edit=edit,
                             require=[require("p99_ns", "at most", 50000)])
    assert decision.choose == ["safe"] and "fast is not shown to meet" in text


def test_an_arm_that_sometimes_hangs_is_not_chosen(tmp_path):
    decision, text = decided(tmp_path, {"safe": [9], "fast": [3]}, edit=lambda row: (
        row["arm"] == "fast" and row["rep"] == 2 and row.update(status="timeout")))
    assert decision.choose == ["safe"] and "fast has trials that ended as 'timeout'" in text


def test_a_weak_peer_flatters_no_decision(tmp_path):
    _, text = decided(tmp_path, {"ours": [100], "close": [100], "weak": [900]}, ours=["ours"],
                      noise=0.003)
    assert "(tied: " in text and "weak" not in text


def test_only_marked_comparisons_decide_and_the_untestable_say_why(tmp_path):
    times, line = {"a": [9], "b": [3]}, expect("beats", "b", "a", tests="B wins")
    findings = findings_of(
        tmp_path, comparison(times, "unmarked", expect=[line]),
        comparison(times, "x", decides="Placement: equal cores",
                   edit=lambda row: row.update(status="skipped", note="no SMT")))
    decision, = findings.questions[0].decisions
    assert choices.fully(decision) == choices.Choice("Equal cores", "untestable", ["No SMT."])
    assert conditions.untested(findings) == ["No SMT (affects A question)"]


def test_a_piece_of_advice_gathers_its_lines(tmp_path):
    def lines(*texts):
        return [expect("beats", "b", "a", tests=text) for text in texts]
    findings = findings_of(
        tmp_path, comparison({"a": [9], "b": [3]}, "x", expect=lines("Always", "Once", "")),
        comparison({"a": [3], "b": [9]}, "y", expect=lines("Always")))
    assert [(piece.text, piece.verdict.value) for piece in findings.questions[0].advice] == [
        ("Always", "depends"), ("Once", "holds")]
    assert first_screen.topics(findings)[0].lines[0].reasons == ["Holds in “x”; fails in “y”."]


def standings(findings):
    return [(match.contrast.metric, match.contrast.arms[1], match.tuned, match.standing.value)
            for match in findings.matches]


def test_a_match_is_against_the_best_peer(tmp_path):
    findings = findings_of(tmp_path, comparison(
        {"ours": [10] * 3, "also-ours": [1] * 3, "slow": [90] * 3, "quick": [20, 10, 5]},
        ours=["ours", "also-ours"], noise=0.003))
    assert standings(findings) == [("ns_per_op", "quick", False, outcome)
                                   for outcome in ("ahead", "tied", "behind")]
    assert "higher than quick (c threads=4)" in peers.rows(findings)[0].loss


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
    assert "default settings: ahead in 1, behind in 0. Against tuned peers: ahead in 1" in (
        peers.standing(findings))


def test_of_arms_that_measure_alike_the_one_with_the_mildest_drawback_is_named(tmp_path):
    decision, text = decided(tmp_path, {"slow": [9], "unfair": [2.99], "fair": [3]}, noise=0.002,
                             show=["max_ns"], edit=by_arm("max_ns", slow=900, unfair=9e5, fair=900))
    assert decision.choose == ["fair", "unfair"] and "Tied with fair: unfair." in text


def test_in_doubt_the_arm_with_the_mildest_worst_case_is_chosen(tmp_path):
    findings = findings_of(
        tmp_path,
        comparison({"park": [9], "spin": [1], "adaptive": [2]}, "x", decides="Wait: idle", noise=0),
        comparison({"park": [1], "spin": [200], "adaptive": [3]}, "y", decides="Wait: busy",
                   noise=0))
    line = first_screen.topics(findings)[0].lines[-1]
    assert line.answer == "choose adaptive"
    assert "3.00× higher than park in “busy”" in line.reasons[0]
