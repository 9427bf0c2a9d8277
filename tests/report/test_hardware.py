"""What the report says about the machine under the results."""

import pytest
import synthetic
from synthetic import amend, comparison, findings_of, write_run

from stealbench_report.__main__ import main
from stealbench_report.analysis import placement, unit_costs
from stealbench_report.load import side_files
from stealbench_report.render import hardware


@pytest.fixture(autouse=True)
def more_columns(monkeypatch):
    monkeypatch.setattr(synthetic, "COLUMNS", synthetic.COLUMNS + (
        "workload wait placement socket threads cs think background p50_ns est_cycles line_ns "
        "cpu_distance").split())


def moving_host(slowed, distance=lambda row: "far" if row["rep"] % 2 else "near"):
    def edit(row):
        row["cpu_distance"] = distance(row)
        if row["cpu_distance"] == "far" and row["arm"] in slowed:
            row["wall_ns"] *= 4
    return comparison({"a": [1], "b": [0.5]}, reps=20, edit=edit)


def page(folder, *comparisons):
    assert main(["report", str(write_run(folder, *comparisons))]) == 0
    return (folder / "questions" / "e.md").read_text(encoding="utf-8").replace("\\", "")


def test_a_ratio_that_turns_with_the_distance_is_given_for_each(tmp_path):
    (answer,) = findings_of(tmp_path, moving_host({"b"})).answers
    (found,) = placement.dependences(answer.effects)
    assert found.arm == "b" and list(found.by_distance) == ["near", "far"]
    assert [each.mean for each in found.by_distance.values()] == pytest.approx([-0.69, 0.69], 0.05)
    assert "depends on the placement of the virtual CPUs" in page(tmp_path, moving_host({"b"}))
    assert "Some figures depend on the placement" in (tmp_path / "REPORT.md").read_text()


def test_a_distance_that_slows_both_arms_changes_the_value_but_not_the_ratio(tmp_path):
    (answer,) = findings_of(tmp_path, moving_host({"a", "b"})).answers
    assert [each.arm for each in placement.dependences(answer.effects)] == ["a"]


def test_unlike_trials_are_not_paired(tmp_path):
    def distance(row):
        return "far" if (row["rep"] + (row["arm"] == "b")) % 2 else "near"

    (answer,) = findings_of(tmp_path, moving_host({"b"}, distance)).answers
    assert placement.dependences(answer.effects) == []


def test_a_distance_without_an_effect_is_not_mentioned(tmp_path):
    text = page(tmp_path, moving_host(set()))
    assert "placement of the virtual" not in text and "SMT off" not in text


def test_siblings_found_by_timing_are_explained(tmp_path):
    text = page(tmp_path, comparison({"a": [1], "b": [2]}, edit=lambda row: row.update(
        note="siblings found by timing; an idle CPU pauses")))
    assert "It kept 21 trials" in text and "None of this is “SMT off”" in text


def test_costs_in_moves_and_cycles_and_where_parking_pays(tmp_path):
    sections = [1000, 10000, 100000]

    def lock(row):
        section = sections[row["cell"]]
        cpu = 2 * section if row["arm"] == "pause" else 2 * (1000 * 10000) ** 0.5
        row.update(workload="lock", impl="fair", wait=row["arm"], placement="cores", threads=2,
                   background=0, cs=f"{section}ns", think="500ns", ops=1, wall_ns=section + 300,
                   cpu_ns=round(cpu), est_cycles=3 * round(cpu), line_ns=50)

    def wakeup(row):
        row.update(workload="wakeup", wait=row["arm"], placement="cores", socket="same",
                   p50_ns=100 if row["arm"] == "pause" else 5000, line_ns=50)

    findings = findings_of(
        tmp_path, comparison({"park": [1] * 3, "pause": [1] * 3}, name="lock", edit=lock),
        comparison({"park": [1], "pause": [1]}, name="wake", edit=wakeup))
    assert [(cost.ns, cost.moves) for cost in unit_costs.costs(findings.run)] == [
        (100, 2), (300, 6), (5000, 100)]
    text = " ".join(hardware.explanations(findings.run, findings.questions[0]))
    assert "takes 300 ns, or 900 cycles. That is as long as 6 moves" in text
    assert "takes 5 µs. In a fair lock it did so from a critical section of about 3.2 µs" in text


def test_the_first_page_says_what_cache_misses_are(tmp_path):
    write_run(tmp_path, comparison({"a": [1], "b": [2]}))
    amend(tmp_path / "machine.json", counters={
        "available": True, "events": {"cache_misses": "counts"},
        "meanings": {"cache_misses": "L2 misses"}})
    assert main(["report", str(tmp_path)]) == 0
    assert "are L2 misses on this CPU" in (tmp_path / "REPORT.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("cpus", [2, 40])
def test_a_heat_map_has_every_pair(tmp_path, cpus):
    pairs = {(a, b): 20.0 + 90 * (a // 8 != b // 8) for b in range(cpus) for a in range(b)}
    (tmp_path / "series").mkdir()
    (tmp_path / "series" / "e.txt").write_text(
        "\nk " + ";".join(f"cpu{a},{b},{time}" for (a, b), time in pairs.items()))
    plan = comparison({"a": [1]}, reps=2, plot=["heat-map"],
                      edit=lambda row: row.update(side_files="series/e.txt#k"))
    (answer,) = findings_of(tmp_path, plan).answers
    assert side_files.line_moves(answer.effects.comparison) == {
        pair: [time] * 4 for pair, time in pairs.items()}
    assert "plots/e-c-heat-map.png" in page(tmp_path, plan)
    assert (tmp_path / "plots" / "e-c-heat-map.png").stat().st_size > 1000
