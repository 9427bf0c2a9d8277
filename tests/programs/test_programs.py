"""Debian's own programs give right answers under every lock."""

import gzip
import json
import os
import random
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(os.environ["STEALBENCH"]).resolve()
PLUGIN = ("--plugin", str(PROGRAM.parent / "tests/libticket_plugin.so"))
LOCKS = [("lock=passthrough",), ("lock=plugin",), ("lock=mutex", "wait=yield"),
         *((f"lock={lock}", f"wait={wait}") for lock in ("mutex", "barging", "fair")
           for wait in ("adaptive", "park"))]

every_lock = pytest.mark.parametrize("keys", LOCKS, ids=" ".join)


def output_of(*words, given=None):
    return subprocess.run(words, input=given, stdout=subprocess.PIPE, check=True,
                          timeout=120).stdout


def under(keys, *words, given=None):
    return output_of(PROGRAM, "exec", *keys, *PLUGIN, "--", *words, given=given)


@pytest.fixture(scope="module")
def text():
    dice = random.Random(1)
    words = [dice.randbytes(dice.randint(2, 9)) for _ in range(5000)]
    return b" ".join(dice.choices(words, k=1_500_000))


@every_lock
def test_pigz(keys, text):
    packed = under(keys, "pigz", "-1", "-p", "8", "-b", "32", given=text)
    assert gzip.decompress(packed) == text
    assert under(keys, "pigz", "-d", given=packed) == text


@every_lock
def test_zstd(keys, text):
    packed = under(keys, "zstd", "-T8", "-B524288", given=text)
    assert output_of("zstd", "-d", given=packed) == text


@every_lock
@pytest.mark.parametrize("test, events", [
    (("mutex", "--mutex-num=2", "--mutex-locks=5000", "--mutex-loops=100"), 8),
    (("threads", "--thread-locks=2", "--thread-yields=10", "--events=1000", "--time=0"), 1000)])
def test_sysbench(keys, test, events):
    report = under(keys, "sysbench", *test, "--threads=8", "run").decode()
    assert int(report.split("total number of events:")[1].split()[0]) == events


@every_lock
def test_memcached(keys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    load = shlex.join([sys.executable, str(Path(__file__).with_name("memcached_load.py")), port])
    rows = output_of(PROGRAM, "run", "command", *keys, *PLUGIN, f"port={port}", f"load={load}",
                     "ops_pattern=([0-9]+) requests", "--reps", "1", "--csv", "--", "memcached",
                     "-l", "127.0.0.1", "-p", port, "-U", "0", "-t", "4", "-u", "nobody")
    assert b",ok," in rows and b",48000," in rows


def test_contention_counts_the_acquires_of_a_stripped_program():
    report = json.loads(output_of(
        PROGRAM, "contention", "--json", "--", "sysbench", "mutex", "--mutex-num=1",
        "--mutex-locks=50000", "--mutex-loops=0", "--threads=4", "run"))
    assert max(lock["acquires"] for lock in report["locks"]) == 200000
