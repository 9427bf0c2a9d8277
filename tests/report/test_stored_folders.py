"""Parts of real runs, as the releases that wrote formats 1 and 2 left them, open whole."""

import json
from pathlib import Path

import pandas as pd
import pytest

from stealbench_report.__main__ import main

FOLDERS = Path(__file__).parent / "folders"


@pytest.fixture(scope="module", params=["format1", "format2"])
def out(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored") / request.param
    assert main(["report", str(FOLDERS / request.param), "--out", str(folder)]) == 0
    return folder


def test_every_experiment_has_its_page_and_every_comparison_its_results(out):
    results = pd.read_csv(out / "tables/results.csv")
    for experiment in json.loads((FOLDERS / out.name / "study.json").read_text())["experiments"]:
        page = (out / f"questions/{experiment['name']}.md").read_text(encoding="utf-8")
        assert page.startswith(f"# {experiment['title']}") and "partial" not in page
        for comparison in experiment["comparisons"] * (experiment["name"] != "smt"):
            assert f"../plots/{experiment['name']}-{comparison['name']}-" in page
            assert set(comparison["arms"]) == set(results["arm"][
                (results["experiment"] == experiment["name"])
                & (results["comparison"] == comparison["name"])])


def test_every_ratio_is_the_quotient_of_its_values(out):
    results = pd.read_csv(out / "tables/results.csv").set_index(
        ["experiment", "comparison", "cell", "metric"])
    baselines = results.query("arm == baseline")["value"]
    rows = results.dropna(subset=["ratio"])
    assert len(rows) > 100
    assert list(rows["ratio"]) == pytest.approx(list(rows["value"] / baselines[rows.index].values))


def test_the_findings_are_those_of_the_release(out):
    page = (out / "questions/spin-park.md").read_text(encoding="utf-8")
    assert "Which does best depends on the setting" in page
    assert {"format1": "95% interval", "format2": "99.4% interval"}[out.name] in page
    page = (out / "questions/starvation.md").read_text(encoding="utf-8")
    assert "At victim=outside, work starved with every alternative" in page


def test_the_two_formats_compare(capsys):
    assert main(["compare", *(str(FOLDERS / f"format{n}") for n in (1, 2)), "--all"]) == 0
    assert "wait-cost/steps" in capsys.readouterr().out
