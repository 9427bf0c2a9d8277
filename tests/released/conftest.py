"""Takes the files of the releases from the clone's history. No release is built."""

import pytest

from tools import RELEASES, ROOT, run


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    """Maps each released commit to a folder with its files."""
    folders = {commit: tmp_path_factory.mktemp(commit) for commit in RELEASES}
    for commit, folder in folders.items():
        run("git", "archive", "--output", folder / "files.tar", commit, ":!results", cwd=ROOT)
        run("tar", "-xf", "files.tar", cwd=folder)
    return folders


@pytest.fixture
def latest(releases):
    return releases[RELEASES[-1]]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
