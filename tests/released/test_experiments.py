"""The experiment files of every release run with today's program."""

import csv
import re
from pathlib import Path

import pytest

from tools import RELEASES, stealbench


@pytest.fixture(params=RELEASES)
def files(request, releases):
    found = sorted(releases[request.param].glob("harness/experiments/*.ini"))
    assert len(found) > 10
    return found


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_every_file_is_planned(files, profile):
    plan = stealbench("study", *files, "--dry-run", "--profile", profile)
    assert all(file.stem in plan for file in files)


def test_every_comparison_is_measured_or_skipped(files):
    stealbench("study", *files, "--profile", "smoke", "--reps", "1", "--no-report", "--out", "run")
    for file in files:
        rows = list(csv.DictReader(Path(f"run/{file.stem}.csv").read_text().splitlines()))
        sections = {name for name, body in re.findall(r"^\[([\w-]+)\]$(.*?)(?=^\[|\Z)",
                                                      file.read_text(), re.M | re.S)
                    if name != "experiment" and not re.search("^profiles = (?!smoke)", body, re.M)}
        sections.discard("switched-off")  # only --toggle-smt runs it
        assert {row["comparison"] for row in rows} == sections, file.name
        assert {row["status"] for row in rows} <= {"ok", "skipped"}, file.name
