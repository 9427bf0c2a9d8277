import json
from pathlib import Path

import pytest

from readme_figures import problems
from stealbench_report.analysis.findings import analyse
from stealbench_report.load.folder import load
from stealbench_report.render.exports import findings_json
from synthetic import comparison, findings_of

ROOT = Path(__file__).resolve().parents[2]


def test_each_figure_of_the_readme_is_a_settled_finding_of_the_reference_run():
    findings = json.loads(findings_json(analyse(load(ROOT / "results/reference"))))
    assert problems((ROOT / "README.md").read_text(encoding="utf-8"), findings) == []


@pytest.mark.parametrize("text, problem", [
    ("2.0×<!-- e/c a b threads=1 --> and 5% of all", None),
    ("100%<!-- e/c b a threads=1 metric=ns_per_op -->", None),
    ("at least 1.5×<!-- e/c a b threads=1 -->", None),
    ("2.0×", "cites no test"),
    ("2.4×<!-- e/c a b threads=1 -->", "was measured as"),
    ("2.0×<!-- e/c a b -->", "cites 2 tests"),
    ("1.0×<!-- e/c a b threads=2 -->", "is not a settled difference")])
def test_the_check(tmp_path, text, problem):
    findings = findings_of(tmp_path, comparison({"a": [100, 100], "b": [50, 100]}, noise=0.002))
    found = problems(text, json.loads(findings_json(findings)))
    assert [problem in line for line in found] == [True] * bool(problem)
