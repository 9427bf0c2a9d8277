"""Decisions, the standing against peers, and the verdict on each piece of advice."""

import pytest

import synthetic
from stealbench_report.render import decisions
from stealbench_report.analysis import standings
from stealbench_report.render import summary
from stealbench_report.__main__ import main
from stealbench_report.analysis.findings import analyse
from stealbench_report.load.folder import load
from synthetic import comparison, expect, write_run


def findings_of(folder, *comparisons):
    return analyse(load(write_run(folder, *comparisons)))


def rows_of(folder, times, **settings):
    decision, = decisions.decide(findings_of(folder, comparison(times, **settings)))
    return decision.rows


def factor(text):
    return float(text.split("×")[0].split()[-1])


def test_each_winner_gets_its_settings(tmp_path):
    cells = [{"cs": cs, "threads": threads} for cs in ("1us", "1ms") for threads in ("2", "8")]
    rows = rows_of(tmp_path, {"park": [9] * 4, "spin": [3, 90, 3, 90]}, cells=cells)
    assert [(row.arm, row.scope) for row in rows] == [
        ("spin", "at threads=2"), ("park", "at threads=8")]
    assert [factor(row.gain) for row in rows] == pytest.approx([3, 10], rel=0.05)
    assert rows[1].gain.endswith("lower than spin")


def test_one_arm_is_chosen_where_one_will_do(tmp_path):
    row, = rows_of(tmp_path, {"base": [9, 9], "narrow": [3, 9], "wide": [3, 3], "twin": [3, 3]})
    other, = {"wide", "twin"} - {row.arm}
    assert row.scope == f"throughout; tied with {other}"


def test_equal_arms_decide_nothing(tmp_path):
    row, = rows_of(tmp_path, {arm: [9, 9] for arm in "abcd"})
    assert not row.arm and row.scope.startswith("no clear winner")


def test_the_cpu_cost_spans_the_settings(tmp_path):
    def edit(row):
        row["cpu_ns"] = 10 ** 6 * (1 if row["arm"] == "park" else (2, 30)[row["cell"]])
    row, = rows_of(tmp_path, {"park": [9, 9], "spin": [3, 2]}, edit=edit)
    assert row.cpu_cost == "2.00× to 30×"


def test_a_winner_shows_its_drawback(tmp_path):
    row, = rows_of(tmp_path, {"fair": [9], "barging": [3]}, show=["max_ns"], edit=lambda row: (
        row.update(max_ns=10 ** 7 if row["arm"] == "barging" else 10 ** 4)))
    assert row.drawback == "but longest wait 10 ms against 10 µs"


def test_a_weak_peer_flatters_no_decision(tmp_path):
    row, = rows_of(tmp_path, {"ours": [100], "close": [100], "weak": [900]}, ours=["ours"])
    assert "level with" in row.gain and "weak" not in row.gain + row.detail


def test_among_peers_ties_are_counted_and_costs_are_the_best_peer_s(tmp_path):
    row, = rows_of(tmp_path, {"ours": [100] * 3, "close": [100, 100, 200], "weak": [900] * 3},
                   ours=["ours"])
    assert row.scope == "throughout; unbeaten there, and ahead of all in 1"
    assert factor(row.detail) == pytest.approx(2, rel=0.05)
    assert factor(row.cpu_cost) == pytest.approx(0.5, rel=0.05)


def test_only_marked_comparisons_decide_and_the_untestable_say_why(tmp_path):
    times, line = {"a": [9], "b": [3]}, expect("beats", "b", "a", tests="B wins")
    findings = findings_of(
        tmp_path, comparison(times, "unmarked", expect=[line]),
        *(comparison(times, name, decides=f"Placement: {name}",
                     edit=lambda row: row.update(status="skipped", note="no SMT"))
          for name in ("x", "y")))
    decision, = decisions.condensed(findings)
    assert (decision.topic, decision.case) == ("Placement", "x; y")
    assert decision.rows == [decisions.Row("", "cannot be tested here", detail="no SMT")]
    assert summary.untested(findings) == ["No SMT (affects A question)"]


def test_a_piece_of_advice_gathers_its_lines(tmp_path):
    def lines(*texts):
        return [expect("beats", "b", "a", tests=text) for text in texts]
    question, = findings_of(
        tmp_path, comparison({"a": [9], "b": [3]}, "x", expect=lines("Always", "Once", "")),
        comparison({"a": [3], "b": [9]}, "y", expect=lines("Always"))).questions
    assert [(piece.text, piece.headline) for piece in question.pieces] == [
        ("Always", "mixed"), ("Once", "holds")]


def test_one_loss_is_a_loss_and_is_on_the_first_screen(tmp_path):
    plan = comparison({"ours": [10, 10, 10], "also-ours": [1, 1, 1], "slow": [90, 90, 90],
                       "quick": [20, 10, 5]}, ours=["ours", "also-ours"],
                      expect=[expect("beats", "ours", "peers")])
    findings = findings_of(tmp_path, plan)
    assert [(match.arms, match.sign) for match in standings.matches(findings)] == [
        (("ours", "quick"), sign) for sign in (1, 0, -1)]
    assert len(findings.questions[0].answers[0].verdicts[0].judgements) == 6
    assert main(["report", str(tmp_path)]) == 0
    above = (tmp_path / "REPORT.md").read_text().split("| Decision |")[0]
    assert "ahead in 1, behind in 1, unclear in 1" in above
    loss = above.split("Largest loss: ")[1]
    assert factor(loss) == pytest.approx(2, rel=0.05) and "higher than quick (c threads=4)" in loss
    assert (tmp_path / "plots/peers.png").is_file()


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_a_single_repetition_draws_without_a_warning(tmp_path):
    write_run(tmp_path, comparison({"a": [9, 9], "b": [3, 3]}, reps=1, ours=["a"],
                                   plot=["lines", "dots", "tradeoff"],
                                   edit=lambda row: row.update(max_ns=1000)))
    assert main(["report", str(tmp_path)]) == 0
    assert len(list((tmp_path / "plots").iterdir())) == 3


def test_the_simulation_answers_where_misses_cannot_be_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "COLUMNS",
                        [*synthetic.COLUMNS, "sim_ops", "sim_ll_misses", "sim_cache"])
    line = expect("beats", "b", "a", metric="cache_misses_per_op", tests="B has locality")
    write_run(tmp_path, comparison({"a": [9], "b": [3]}, expect=[line], edit=lambda row: row.update(
        sim_ops=10, sim_ll_misses={"a": 50, "b": 20}[row["arm"]], sim_cache="LL=524288,8,64")))
    assert main(["report", str(tmp_path)]) == 0
    unfolded = (tmp_path / "REPORT.md").read_text().split("### B has locality")[1].split("<det")[0]
    assert "Simulated, not measured" in unfolded and "5 for a against 2 for b" in unfolded
