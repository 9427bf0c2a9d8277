"""The release's run folder and experiment files open whole with today's program."""

import json
import re
import shutil

import pytest


@pytest.fixture
def reference(released, tmp_path):
    """The released reference run, without anything that the released report had written."""
    return shutil.copytree(released.source / "results/reference", tmp_path / "reference",
                           ignore=shutil.ignore_patterns("plots", "REPORT.md", "report.html"))


def test_the_reference_run_renders_whole(released, current, reference):
    current("report", reference)
    assert (reference / "report.html").stat().st_size > 0
    pages = "".join(page.read_text(encoding="utf-8") for page in reference.rglob("*.md"))
    experiments = json.loads((reference / "study.json").read_text(encoding="utf-8"))["experiments"]
    assert experiments
    for experiment in experiments:
        assert experiment["title"] in pages
        plots = f"plots/{experiment['name']}-*"
        if any(released.source.glob(f"results/reference/{plots}")):
            assert any(reference.glob(plots)), plots


def test_a_released_run_compares_with_one_of_today(released, current, tmp_path):
    file = released.source / "harness/experiments/fork-cost.ini"
    for version, name in ((released, "before"), (current, "after")):
        version("study", file, "--profile", "smoke", "--reps", "3", "--no-report",
                "--out", tmp_path / name)
    assert "typed-fenced" in current("compare", tmp_path / "before", tmp_path / "after", "--all")


def planned(version, file, profile):
    """The names of the comparisons that a dry run plans, each with its arms."""
    plan = version("study", file, "--dry-run", "--profile", profile)
    return dict(re.findall(r"^  \[([\w-]+)\].*?^    arms: (.*?)$", plan, re.M | re.S))


@pytest.mark.parametrize("profile", ["smoke", "quick", "full"])
def test_experiment_files_plan_the_same_comparisons_and_arms(released, current, profile):
    files = sorted(released.source.glob("harness/experiments/*.ini"))
    assert files
    for file in files:
        before = planned(released, file, profile)
        assert before and planned(current, file, profile) == before, file.name
