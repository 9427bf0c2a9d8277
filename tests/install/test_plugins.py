"""The examples of docs/plugins.md, built against the installed header."""

import os
import shlex
from pathlib import Path

from tools import blocks, rows, run


def test_the_documented_workload_runs_from_an_installed_copy(prefix):
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CPATH": str(prefix / "include")}
    source, = (code for code in blocks("plugins.md", "c") if "counting.c" in code)
    commands, = (code for code in blocks("plugins.md", "sh") if "counting.c" in code)
    Path("counting.c").write_text(source)
    for command in commands.splitlines():
        run(*shlex.split(command), env=env)
    found = rows(prefix / "bin/stealbench", "counting", "counter=shared,own", "--plugin",
                 "counting.so")
    assert [row["status"] for row in found] == ["ok", "ok"]

    Path("counting.c").write_text(source.replace("= SB_PLUGIN_VERSION", "= 99"))
    run(*shlex.split(commands.splitlines()[0]), env=env)
    done = run("stealbench", "list", "--plugin", "counting.so", env=env, status=2)
    assert "'counting.so' was built for version 99" in done.stderr


def test_the_documented_lock_runs_in_the_workload_and_in_a_program(prefix):
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CPATH": str(prefix / "include")}
    source, = (code for code in blocks("plugins.md", "c") if "spin.c" in code)
    commands, = (code for code in blocks("plugins.md", "sh") if "spin.c" in code)
    Path("spin.c").write_text(source)
    _, table, lines = (run(*shlex.split(line), env=env).stdout for line in commands.splitlines())
    assert table.count("3 ok") == 3
    assert sorted(lines.splitlines()) == sorted(source.splitlines())
