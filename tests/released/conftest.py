"""Builds the released commit and the working tree, so that the tests can compare them."""

import os
import re
from pathlib import Path

import pytest

from tools import ROOT, Version, run

WORK = Path(os.environ.get("STEALBENCH_RELEASED_BUILD", ROOT / "build-ci/released")).resolve()


def build(source, folder):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", "-DSB_TESTS=OFF",
        "-DCMAKE_BUILD_TYPE=RelWithDebInfo")
    run("cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0))))
    return Version(source, folder)


@pytest.fixture(scope="session")
def released():
    named = re.search(r"^Released commit: `([0-9a-f]{7,40})`$",
                      (ROOT / "DEVELOPERS.md").read_text(encoding="utf-8"), re.M)
    assert named, "DEVELOPERS.md has no line of the form: Released commit: `HASH`"
    folder = WORK / named[1]
    source, archive = folder / "source", folder / "source.tar"
    source.mkdir(parents=True, exist_ok=True)
    run("git", "archive", "--output", archive, named[1], cwd=ROOT)
    run("tar", "-xf", archive, "-C", source)  # it keeps the commit's times, so a rebuild is quick
    return build(source, folder / "build")


@pytest.fixture(scope="session")
def current():
    return build(ROOT, WORK / "current")
