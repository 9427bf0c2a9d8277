"""The library, as another project uses it."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from tools import HERE, ROOT, needed, run

CONSUMER = HERE / "consumer"
ANSWER = "6765 800\n"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
AS_C, AS_CXX = ("-x", "c", "-std=c11"), ("-x", "c++", "-std=c++17")


def pkg_config(prefix, *options):
    env = {"PKG_CONFIG_LIBDIR": str(prefix / "lib/pkgconfig")}
    return shlex.split(run("pkg-config", *options, "stealbench", env=env).stdout)


def build_and_run_consumer(*options, env=None):
    run("cmake", "-S", CONSUMER, "-B", "build", "-G", "Ninja", *options, env=env)
    run("cmake", "--build", "build")
    for kind in ("stealbench", "shared"):
        assert run(f"build/with_{kind}").stdout == ANSWER
        assert ("libstealbench.so.1" in needed(f"build/with_{kind}")) == (kind == "shared")


@pytest.mark.parametrize("language", [AS_C, AS_CXX], ids=["c", "c++"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_header_compiles_alone(products, compiler, language):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    names = {header.name for header in ROOT.glob("*/include/stealbench/*.h")}
    assert "typed.h" in names
    for name in names:
        Path(f"{name}.c").write_text(f"#include <stealbench/{name}>\n" * 2)
    run(compiler, *language, *STRICT, "-fsyntax-only", "-I", products.prefix / "include",
        *(f"{name}.c" for name in names), CONSUMER / "consumer.c")


def test_the_exports_are_the_declared_ones(products):
    library = products.prefix / "lib/libstealbench.so"
    exported = {line.split()[-1]
                for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}
    headers = "".join(path.read_text() for path in products.prefix.glob("include/*/*.h"))
    assert exported == set(re.findall(r"^SB_API [^;]*?\b(sb_\w+)\(", headers, re.M))


def test_the_shared_library_needs_only_libc(prefix):
    library = prefix / "lib/libstealbench.so"
    assert "soname: [libstealbench.so.1]" in run("readelf", "-d", library).stdout
    assert all(re.match(r"libc\.|libpthread\.|ld-linux", name) for name in needed(library))


def test_no_stack_is_executable(prefix):
    for binary in (prefix / "bin/stealbench", *prefix.glob("lib/**/*.so")):
        assert re.search(r"GNU_STACK .* RW +0x", run("readelf", "-lW", binary).stdout), binary


@pytest.mark.parametrize("static", [True, False], ids=["static", "shared"])
@pytest.mark.parametrize("compiler", [("cc", *AS_C), ("c++", *AS_CXX)], ids=["c", "c++"])
def test_pkg_config(prefix, compiler, static):
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * static)
    run(*compiler, *STRICT, CONSUMER / "consumer.c", *flags, *["-static"] * static)
    assert run("./a.out", env={"LD_LIBRARY_PATH": str(prefix / "lib")}).stdout == ANSWER
    assert ("libstealbench.so.1" in needed("a.out")) != static


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_find_package(prefix, language):
    build_and_run_consumer(f"-DLANGUAGE={language}", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_thread_locals_work_after_dlopen(products):
    library = products.prefix / "lib"
    run("cc", "-shared", "-fPIC", "-Dmain=consume", CONSUMER / "consumer.c", "-o", "plugin.so",
        *pkg_config(products.prefix, "--cflags", "--libs"))
    run("cc", "-pthread", CONSUMER / "loader.c", "-ldl")
    assert run("./a.out", "./plugin.so", env={"LD_LIBRARY_PATH": str(library)}).stdout == ANSWER * 2
    # They come out of a small reserve that the loader shares among all such libraries.
    segment = re.search(r"TLS .*", run("readelf", "-lW", library / "libstealbench.so").stdout)
    assert int(segment[0].split()[5], 16) <= 128


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_fetch_content_takes_the_library_alone(repository, language):
    build_and_run_consumer(f"-DLANGUAGE={language}", f"-DURL={repository}",
                           env={"CXX": "/no/compiler"} if language == "C" else None)
    cache = Path("build/CMakeCache.txt").read_text()
    for name in ("PKG_CONFIG", "benchmark_DIR", "SB_PYTHON", "CPACK", "CMAKE_INSTALL_LIBDIR"):
        assert f"\n{name}" not in cache
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in cache
    entries = json.loads(Path("build/compile_commands.json").read_text())
    theirs = [entry["command"] for entry in entries if entry["file"].endswith("/consumer.c")]
    assert len(theirs) == 2
    for command in theirs:
        flags = {word for word in shlex.split(command) if word.startswith("-")}
        flags.remove("-fstack-clash-protection")
        expected = r"-[cox]|-pthread|-I.*/(include|libc)"
        assert all(re.fullmatch(expected, flag) for flag in flags), command
    run("cmake", "--install", "build", "--prefix", "installed")
    assert not Path("installed").exists()
