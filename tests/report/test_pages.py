"""The pages and the files for other programs."""

import json
import re
import shlex

import pandas as pd
import pytest

import synthetic
from stealbench_report import spelling
from stealbench_report.__main__ import main
from stealbench_report.render import terminal
from synthetic import amend, comparison, expect, findings_of, rendered, write_run

TIMES = {"a": [100, 100], "b": [50, 200]}


def test_every_link_leads_somewhere_and_the_html_needs_no_other_file(tmp_path):
    path = write_run(tmp_path, comparison(TIMES)) / "study.json"
    experiment, = json.loads(path.read_text())["experiments"]
    amend(path, experiments=[experiment, {**experiment, "name": "not begun"}])
    assert main(["report", str(tmp_path)]) == 0
    for page in (tmp_path / "REPORT.md", *tmp_path.glob("questions/*")):
        targets = re.findall(r'\]\(([^)]+)', page.read_text(encoding="utf-8"))
        assert targets and all((page.parent / target).is_file() for target in targets)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall('href="#(.*?)"', html)) == set(re.findall('<section id="(.*?)"', html))
    assert set(re.findall('href="([^#].*?)"', html)) == {"tables/results.csv", "findings.json"}
    assert set(re.findall('src="(.{5})', html)) == {"data:"} and "<sub>" not in html


def test_the_terminal_gets_at_most_20_lines(tmp_path):
    text = terminal.summary(findings_of(tmp_path, *(
        comparison(TIMES, f"c{n}", reps=3, expect=[expect("beats", "b", "a")]) for n in range(12))))
    assert text.count("\n") <= 18 and "c0: Which" in text and text.endswith("more answers.\n")


def test_a_printed_ratio_agrees_with_the_values_beside_it(tmp_path):
    text, _ = rendered(tmp_path, comparison({"a": [100], "b": [40], "c": [15]}, noise=0.4))
    rows = re.findall(r"^\| [abc] \| ([\d.]+) ns \| ([\d.]*)", text, re.MULTILINE)
    assert len(rows) == 3
    for value, ratio in rows[1:]:
        assert float(ratio) == pytest.approx(float(value) / float(rows[0][0]), rel=0.01)
    first, second, ratio = map(float, re.search(
        r"([\d.]+) ns with a and ([\d.]+) ns with c, a ratio of ([\d.]+)", text).groups())
    assert ratio == pytest.approx(first / second, rel=0.01)


def test_a_quantity_has_one_value_in_its_verdict_and_its_table(tmp_path):
    text, found = rendered(tmp_path, comparison(
        {"a": [1]}, metric="p99_ns", expect=[expect("at_most", "a", value=10 ** 6)],
        edit=lambda row: row.update(p99_ns=10 ** 8 if row["rep"] == 1 else 312000)))
    assert "p99 came to 312 µs" in text and "| a | 312 µs |" in text
    assert found["tests"][0]["ratio"] == pytest.approx(312000)


def test_a_shortened_run_says_so_and_the_command_is_as_typed(tmp_path):
    words = ["stealbench", "study", "it's  mine.ini"]
    text, _ = rendered(tmp_path, comparison(TIMES), state="shortened", command=words,
                       revision="abc1234")
    assert "shortened" in text.split("##")[0] and "revision abc1234" in text
    assert shlex.split(re.search("^    (stealbench.*)", text, re.MULTILINE)[1]) == words


def test_a_script_as_a_key_is_read_and_shortened(tmp_path):
    script = "echo; " * 50000
    text, _ = rendered(tmp_path, comparison(TIMES, fixed={"program": script},
                                            edit=lambda row: row.update(impl=script)))
    assert "program=echo; echo;" in text and len(text) < 5000


@pytest.mark.parametrize("scope, shown", [("all", True), ("user", False)])
def test_counters_that_miss_the_kernel_do_not_compare_ways_to_wait(tmp_path, monkeypatch, scope,
                                                                   shown):
    monkeypatch.setattr(synthetic, "COLUMNS", [*synthetic.COLUMNS, "counter_scope"])
    text, _ = rendered(tmp_path, comparison({"a": [1], "b": [2]}, edit=lambda row: row.update(
        cycles=10, instructions=20, counter_scope=scope)))
    assert ("| IPC |" in text, "Counters are left out" in text) == (shown, not shown)


def test_findings_json(tmp_path):
    _, found = rendered(tmp_path, comparison(TIMES, claim="B wins", ours=["b"],
                                             expect=[expect("beats", "b", "a")]))
    assert [(each["text"], each["verdict"]) for each in found["advice"]] == [("B wins", "depends")]
    assert sorted(found["decisions"][0]["choose"]) == ["a", "b"]
    assert [each["outcome"] for each in found["matches"]] == ["ahead", "behind"]
    for test, cell, ratio, outcome in zip(found["tests"], (0, 1), (0.5, 2), ("below", "above"),
                                          strict=True):
        assert [test[key] for key in ("experiment", "comparison", "cell", "arms", "metric",
                                      "blocks", "outcome")] == [
            "e", "c", cell, ["b", "a"], "ns_per_op", 7, outcome]
        assert test["low"] < test["ratio"] == pytest.approx(ratio, rel=0.05)


def test_the_tidy_file_needs_no_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "COLUMNS", [*synthetic.COLUMNS, "max_rss_kb"])
    rendered(tmp_path, comparison(TIMES, "=c", cells=[{"cs": "200ns"}, {"cs": "5us"}],
                                  show=["max_rss_kb"], edit=lambda row: row.update(max_rss_kb=2)))
    table = pd.read_csv(tmp_path / "tables/results.csv")
    assert not table.duplicated(["comparison", "cell", "arm", "metric"]).any()
    assert set(table["key_cs"]) == {200, 5000} and set(table["comparison"]) == {"'=c"}
    assert set(table.query("metric == 'max_rss_kb' and unit == 'bytes'")["value"]) == {2048}
    rows = table.query("metric == 'ns_per_op' and arm == 'b'")
    assert list(rows["ratio"]) == pytest.approx([0.5, 2], rel=0.05)
    assert (rows["ratio_low"] < rows["ratio_high"]).all()


def test_a_table_of_waits_shows_throughput(tmp_path):
    text, _ = rendered(tmp_path, comparison(TIMES, edit=lambda row: row.update(max_ns=1000)))
    assert "| throughput |" in text


@pytest.mark.parametrize("value, unit, text", [
    (17.0, "", "17"), (9999.9, "ns", "10 µs"), (999.6, "ns", "1 µs"), (0.0, "ns", "0 ns"),
    (2048, "KiB", "2 MiB"), (48200, "per_s", "48.2 k/s"), (1e-5, "", "1e-05")])
def test_spelling(value, unit, text):
    assert spelling.quantity(value, unit) == text


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_a_single_repetition_draws_without_a_warning(tmp_path):
    rendered(tmp_path, comparison({"a": [9, 9], "b": [3, 3]}, reps=1, ours=["a"],
                                  plot=["lines", "dots", "tradeoff"],
                                  edit=lambda row: row.update(max_ns=1000)))
    assert len(list((tmp_path / "plots").iterdir())) == 4


def test_simulated_misses_say_that_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "COLUMNS",
                        [*synthetic.COLUMNS, "sim_ops", "sim_ll_misses", "sim_cache"])
    text, _ = rendered(tmp_path, comparison(
        {"a": [9], "b": [3]}, show=["sim_ll_misses_per_op"], edit=lambda row: row.update(
            sim_ops=10, sim_ll_misses={"a": 50, "b": 20}[row["arm"]], sim_cache="LL=524288,8,64")))
    assert "Simulated misses are not measured" in text and "caches of 512 KiB" in text
