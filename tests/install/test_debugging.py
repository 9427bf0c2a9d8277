"""A user's program and the installed library, under sanitizers, Valgrind, gdb and strace."""

import re
import shlex
import signal
from pathlib import Path

import pytest
from tools import HERE, ROOT, run

ANSWER = "2000 1714 100\n"
# Older sanitizer runtimes cannot map their shadow under a new kernel's address randomisation.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")


@pytest.fixture
def build(products):
    def compile_program(name, *options, compiler="gcc"):
        library = products.prefix / "lib"
        flags = run("pkg-config", "--cflags", "--libs", "stealbench",
                    env={"PKG_CONFIG_LIBDIR": str(library / "pkgconfig")}).stdout
        run(compiler, "-O1", "-g", "-rdynamic", *options, HERE / "debugged" / name,
            *shlex.split(flags), f"-Wl,-rpath,{library}")

    return compile_program


@pytest.mark.parametrize("sanitizer, fault, report, status", [
    ("thread", "race", "data race", 66), ("address", "overflow", "heap-buffer-overflow", 1)])
def test_a_sanitizer_reports_real_faults_and_no_others(build, sanitizer, fault, report, status):
    build("correct.c", f"-fsanitize={sanitizer}")
    for _ in range(5):
        done = run(*FIXED_ADDRESSES, "./a.out")
        assert (done.stdout, done.stderr) == (ANSWER, "")
    errors = run(*FIXED_ADDRESSES, "./a.out", fault, status=status).stderr
    assert report in errors and "keep_memory" in errors


def test_so_does_valgrind(build):
    build("correct.c")
    valgrind = ("valgrind", "--quiet", "--error-exitcode=9", "./a.out")
    done = run(*valgrind)
    assert (done.stdout, done.stderr) == (ANSWER, "")
    assert "Invalid write" in run(*valgrind, "overflow", status=9).stderr


def test_a_frame_larger_than_the_guard_is_caught(build):
    build("big_frame.c")
    assert "stack overflow" in run("./a.out", status=-signal.SIGSEGV).stderr


def test_errno_is_right_in_a_file_that_includes_none_of_the_headers(build):
    build("movers.c", "-O2", HERE / "debugged/plain_errno.c")
    run("./a.out")


def deadlocked(text):
    """Maps each thread to the holder of the mutex that it waits for, and to its backtrace."""
    return {waiter: (holder, frames) for waiter, holder, frames in re.findall(
        r"virtual thread (\d+) at \S+ waits for a mutex at \S+, held by virtual thread (\d+)\n"
        r"((?:    .*\n)+)", text)}


def test_a_deadlock_shows_in_the_dump_in_gdb_and_in_a_core(build, products):
    # The kernel's own core files go wherever the host says, and gdb's lose stacks beside markers.
    build("correct.c", HERE / "debugged/no_guard_markers.c")
    script = products.prefix / "share/stealbench/scripts/stealbench-gdb.py"
    gdb = ("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-x", script)
    dump = run("./a.out", "deadlock", status=-signal.SIGABRT).stdout
    live = run(*gdb, "-ex", "run deadlock >/dev/null", "-ex", "info vthreads", "-ex",
               "generate-core-file kept", "./a.out").stdout
    core = run(*gdb, "-ex", "info vthreads", "./a.out", "kept").stdout
    for text in (dump, live, core):
        threads = deadlocked(text)
        assert {waiter: holder for waiter, (holder, _) in threads.items()} == {"1": "2", "2": "1"}
        assert all("take_in_some_order" in frames for _, frames in threads.values())
    assert re.search(r"take_both at \S*correct.c:\d+", core)


def system_calls():
    run("strace", "--follow-forks", "--output=calls", "./a.out")
    return set(re.findall(r"^\d+ +(\w+)\(", Path("calls").read_text(), re.M))


def test_the_manual_lists_every_system_call(build):
    build("correct.c")
    made = system_calls() - {"pipe", "pipe2"}
    Path("empty.c").write_text("int main(void) { return 0; }")
    run("gcc", "empty.c")
    page = (ROOT / "docs/debugging.md").read_text()
    listed = set(re.findall(r"`(\w+)`", page.split("## System calls")[1]))
    assert "membarrier" in made and made - system_calls() <= listed
