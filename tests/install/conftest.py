"""Builds a copy of the project, takes every product from it, and deletes it before any test."""

import os
import re
import shutil
from types import SimpleNamespace

import pytest
from tools import ROOT, blocks, run


def copy_project(target):
    def skipped(folder, names):
        unneeded = shutil.ignore_patterns(".git", "build", "build-*", "results", "tests")
        return unneeded(folder, names) if folder == str(ROOT) else ()

    shutil.copytree(str(ROOT), target, ignore=skipped)
    return target


def extend_as_documented(source):
    """A C block names its new file in its first line. A diff adds lines after one that it shows."""
    for code in blocks("extending.md", "c"):
        (source / re.match(r"/\* (\S+\.c):", code)[1]).write_text(code)
    for diff in blocks("extending.md", "diff"):
        header, *changes = diff.splitlines()
        file = source / header.removeprefix("--- ")
        lines = file.read_text().splitlines()
        for change in changes:
            if change.startswith(" "):
                at, = [i for i, line in enumerate(lines) if line.split() == change.split()]
            elif change.startswith("+"):
                at += 1
                lines.insert(at, change[1:])
        file.write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    top = tmp_path_factory.mktemp("products").resolve()
    source, build = copy_project(top / "source"), top / "build"
    made = SimpleNamespace(prefix=top / "moved here", root=top / "root", extended=top / "extended")

    def compile_with(*options):
        run("cmake", "-S", source, "-B", build, "-G", "Ninja", *options)
        run("cmake", "--build", build)

    compile_with("-DSB_TESTS=OFF", "-DSB_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--install", build, "--prefix", "/opt/any", env={"DESTDIR": str(top / "staged")})
    (top / "staged/opt/any").rename(made.prefix)
    run("cpack", cwd=build)
    made.deb, = (shutil.move(deb, top) for deb in build.glob("*.deb"))
    run("dpkg-deb", "--extract", made.deb, made.root)

    extend_as_documented(source)
    compile_with()
    (made.extended / "build").mkdir(parents=True)
    shutil.copy(build / "stealbench", made.extended / "build")

    for folder in (source, build):
        shutil.rmtree(folder)
    return made


@pytest.fixture(params=["prefix", "deb"])
def prefix(request, products):
    return products.prefix if request.param == "prefix" else products.root / "usr"


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = copy_project(tmp_path_factory.mktemp("git") / "stealbench")
    run("git", "init", "-q", "-b", "main", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "All",
        cwd=folder, env={"GIT_CONFIG_GLOBAL": os.devnull})
    return folder.as_uri()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("STEALBENCH_PEERS", "PYTHONPATH", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
