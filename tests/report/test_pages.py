"""The pages and the files for other programs."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import synthetic
from stealbench_report import plots, spelling
from stealbench_report.__main__ import main
from stealbench_report.analysis.findings import analyse
from stealbench_report.load.folder import load
from stealbench_report.render.pages import MAX_WORDS, Pages
from synthetic import amend, comparison, expect, findings_of, rendered, write_run

TIMES = {"a": [100, 100], "b": [50, 200]}
REFERENCE = Path(__file__).resolve().parents[2] / "results" / "reference"


def test_the_reference_run_fits_one_page_that_opens_with_the_headline_questions():
    findings = analyse(load(REFERENCE))
    text = Pages(findings, plots.plan(findings)).report()
    assert len(text.split()) <= MAX_WORDS and "more rows are in" not in text
    first_screen = text.split("## Which advice holds")[0]
    for name in ("lifo-fifo", "spin-park", "smt", "tail-latency", "starvation"):
        assert f"(questions/{name}.md)" in first_screen
    assert not re.search(r"\bleans\b|in part\b|unconfirmed", text)


def test_any_number_of_comparisons_fits_one_page(tmp_path):
    findings = findings_of(tmp_path, *(
        comparison(TIMES, f"c{n}", reps=3, claim="a claim of many words " * 5,
                   expect=[expect("beats", "b", "a")]) for n in range(120)))
    text = Pages(findings, plots.plan(findings)).report()
    assert len(text.split()) <= MAX_WORDS and "more rows are in [report.html]" in text


def test_every_link_leads_somewhere_and_the_html_needs_no_other_file(tmp_path):
    rendered(tmp_path, comparison(TIMES, ours=["a"]))
    for page in (tmp_path / "REPORT.md", tmp_path / "questions/e.md"):
        targets = re.findall(r'(?:\]\(|src=")([^)"]+)', page.read_text(encoding="utf-8"))
        assert targets and all((page.parent / target).is_file() for target in targets)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall('href="#(.*?)"', html)) == set(re.findall('id="(.*?)"', html))
    assert "<nav" in html and set(re.findall('src="(.{5})', html)) == {"data:"}


def test_the_terminal_ends_with_the_first_screen(tmp_path, capsys):
    text, _ = rendered(tmp_path, comparison(TIMES, expect=[expect("beats", "b", "a")]))
    lines = [re.sub(r"\*\*|</?sub>", "", line[2:]).replace("<br>", " ")
             for line in text.split("## Which")[0].splitlines() if line.startswith("- ")]
    printed = " ".join(capsys.readouterr().out.split("== A question ==")[1].split())
    assert len(lines) == 2 and printed.startswith(" ".join(lines) + " Report: ")


def test_a_quantity_has_one_value_in_its_verdict_and_its_table(tmp_path):
    text, found = rendered(tmp_path, comparison(
        {"a": [1]}, metric="p99_ns", expect=[expect("at_most", "a", value=10 ** 6)],
        edit=lambda row: row.update(p99_ns=10 ** 8 if row["rep"] == 1 else 312000)))
    assert "p99 is 312 µs" in text and "| a | 312 µs |" in text
    assert found["tests"][0]["ratio"] == pytest.approx(312000)


def test_a_shortened_run_says_so_and_the_command_is_as_typed(tmp_path):
    words = ["stealbench", "study", "it's  mine.ini"]
    text, _ = rendered(tmp_path, comparison(TIMES), state="shortened", command=words,
                       revision="abc1234")
    assert "shortened" in text.split("##")[0] and "revision abc1234" in text
    assert shlex.split(re.search("^    (stealbench.*)", text, re.MULTILINE)[1]) == words


def test_the_terms_that_the_first_screen_uses_are_explained(tmp_path):
    path = write_run(tmp_path, comparison({"jdk": [9], "guarded": [3]})) / "study.json"
    experiment, = json.loads(path.read_text())["experiments"]
    amend(path, experiments=[{**experiment, "terms": {"guarded": "replaces a stuck carrier",
                                                      "hog": "a long computation"}}])
    assert main(["report", str(tmp_path)]) == 0
    first_screen = (tmp_path / "REPORT.md").read_text(encoding="utf-8").split("## Which")[0]
    assert "*guarded*: replaces a stuck carrier." in first_screen and "hog" not in first_screen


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
    assert len(list((tmp_path / "plots").iterdir())) == 5


def test_the_simulation_answers_where_misses_cannot_be_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "COLUMNS",
                        [*synthetic.COLUMNS, "sim_ops", "sim_ll_misses", "sim_cache"])
    line = expect("beats", "b", "a", metric="cache_misses_per_op", tests="B has locality")
    text, _ = rendered(tmp_path, comparison(
        {"a": [9], "b": [3]}, expect=[line], edit=lambda row: row.update(
            sim_ops=10, sim_ll_misses={"a": 50, "b": 20}[row["arm"]], sim_cache="LL=524288,8,64")))
    section = text.split("### B has locality")[1].split("##")[0]
    assert "Simulated, not measured" in section and "5 for a against 2 for b" in section
