"""The installed program, with its source and build folders gone."""

import ast
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from tools import ROOT, blocks, needed, rows, run


def test_study_and_report(prefix):
    Path("link").symlink_to(prefix / "bin/stealbench")
    before = set(prefix.rglob("*"))
    listing = run("./link", "list").stdout
    assert all(f"  {file.stem} " in listing for file in ROOT.glob("harness/experiments/*.ini"))
    run("./link", "study", "fork-cost", "--profile", "smoke", "--no-report")
    folder, = Path("results").iterdir()
    run("./link", "report", folder)
    assert "fork-cost" in (folder / "REPORT.md").read_text()
    assert (folder / "report.html").exists() and any((folder / "plots").iterdir())
    assert set(prefix.rglob("*")) == before


def test_the_peer_modules_load(prefix):
    found = rows(prefix / "bin/stealbench", "fib", "n=12", "impl=tbb,openmp")
    assert [(row["status"], row["result"]) for row in found] == [("ok", "144")] * 2, found


def test_peers_are_built_for_the_user_and_found(products, tmp_path):
    program, env = products.prefix / "bin/stealbench", {"HOME": str(tmp_path), "SETUP": "no"}
    env["PATH"] = f"{os.environ['PATH']}:{ROOT}/build-peers/go/bin"
    row, = rows(program, "spawn", "tasks=100", "impl=go", env=env)
    assert row["status"] == "skipped" and "`stealbench peers`" in row["note"]
    assert "java, rust, go" in run(program, "peers", "tbb", env=env, status=2).stderr
    if "go: ready" not in run(program, "peers", "go", env=env).stdout:
        pytest.skip("no Go")
    assert any(tmp_path.glob(".local/share/stealbench/*/go-peer"))
    assert rows(program, "spawn", "tasks=100", "impl=go", env=env)[0]["status"] == "ok"


def test_every_peer_source_is_installed(prefix):
    for pattern in ("java/*.java", "go/*.go", "rust/Cargo.toml", "rust/src/*.rs"):
        ours, installed = ({file.name for file in top.glob(f"workloads/peers/{pattern}")}
                           for top in (ROOT, prefix / "share/stealbench"))
        assert ours and ours == installed


def test_the_man_page_holds_every_help(products):
    program = products.prefix / "bin/stealbench"
    done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou",
               products.prefix / "share/man/man1/stealbench.1")
    assert not done.stderr
    page = "".join(done.stdout.split())
    commands = re.findall(r"^  ([a-z]+)", run(program, "--help").stdout, re.M)
    assert {"study", "report", "gbench"} <= set(commands)
    for command in commands:
        text = re.sub("^[Uu]sage: ", "", run(program, command, "--help").stdout, flags=re.M)
        assert "".join(text.split()) in page, command


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.split(".")[0]


def test_the_deb_names_what_it_needs(products):
    depends = run("dpkg-deb", "--field", products.deb, "Depends").stdout
    packages = {entry.split()[0] for entry in depends.split(",")}
    usr = products.root / "usr"
    binaries = (usr / "bin/stealbench", *usr.glob("lib/**/*.so"))
    for library in {name for binary in binaries for name in needed(binary)}:
        owners = re.findall(r"^[^:]+", run("dpkg", "--search", f"*/{library}").stdout, re.M)
        assert packages & set(owners), library
    imported = {module for file in usr.rglob("*.py") for module in imports(file)}
    for module in imported - set(sys.stdlib_module_names) - {"stealbench_report", "gdb"}:
        assert f"python3-{module.lower()}" in packages
    for line in run("dpkg-deb", "--contents", products.deb).stdout.splitlines():
        assert re.match(r"(l.{9}|[-d]rw.r-.r-.) root/root .* \./usr/", line), line


def test_the_documented_extensions_run(products):
    commands = [line for block in blocks("extending.md", "sh") for line in block.splitlines()
                if line.startswith("build/")]
    assert len(commands) >= 3
    for command in commands:
        run(*shlex.split(command, comments=True), cwd=products.extended)
    program = products.extended / "build/stealbench"
    row, = rows(program, "primes", "below=1000")
    assert (row["status"], row["result"]) == ("ok", "168")
    row, = rows(program, "lock", "impl=polite", "duration=50ms")
    assert row["status"] == "ok" and row["result"] == row["ops"]
    names = run(program, "gbench", "--benchmark_list_tests").stdout
    assert "primes/" in names and "lock/impl:polite/" in names
