"""serve, starve, pinning and compensation."""

import json
from pathlib import Path

import pytest
from tools import answering, require, run


def by(key, rows):
    return {row[key]: row for row in rows}


@pytest.mark.parametrize("impl, request_kind", [
    ("go", "compute"), ("go", "sleep"), ("go", "socket"), ("java", "sleep"), ("java", "socket")])
def test_a_peer_serves_the_same_arrivals(stealbench, impl, request_kind):
    rows = by("impl", run(stealbench, "serve", f"impl=vthread,{impl}", f"request={request_kind}",
                          "sleep=30ms", "hog=1ms", "hogs=1", "duration=100ms"))
    require(rows[impl])
    for row in rows["vthread"], rows[impl]:
        require(row)
        assert 380 < int(row["ops"]) + int(row["unserved"]) == int(row["samples"]) < 620
        assert (row["samples"], row["cpus"]) == (rows["vthread"]["samples"], rows[impl]["cpus"])
        assert 0 < float(row["hog_cores"]) < 2
        assert ("ignores policy" in row["note"]) == (row["impl"] != "vthread")
        assert int(row["p50_ns"]) >= (30e6 if request_kind == "sleep" else 1)


@pytest.mark.parametrize("impl", ["vthread", "thread"])
def test_the_generators_lateness_is_kept_apart(stealbench, impl):
    [row] = run(stealbench, "serve", f"impl={impl}", "rate=20000", "duration=60ms", "hog=5ms")
    assert (row["status"], row["unserved"]) == ("ok", "0")
    for part in "p99_late_ns", "p99_from_issue_ns":
        assert 0 < int(row[part]) <= int(row["p99_ns"])
    assert int(row["p99_from_issue_ns"]) > 10e3  # the service takes 20 us


ENDLESS_HOG = ("serve", "threads=1", "hogs=1", "hog=10s", "duration=20ms")


@pytest.mark.parametrize("keys", ["policy=jdk", "impl=java"])
def test_requests_behind_a_hog_are_unserved(stealbench, keys):
    [row] = run(stealbench, *ENDLESS_HOG, *keys.split())
    require(row)
    assert int(row["unserved"]) > 0 and "lower bounds" in row["note"]
    assert int(row["ops"]) + int(row["unserved"]) == int(row["samples"])
    assert int(row["max_ns"]) >= 1e9


@pytest.mark.parametrize("keys", [
    "policy=guarded", "policy=guarded request=socket", "policy=guarded hog_rest=yield",
    "policy=jdk bulkhead=on", "policy=jdk parallelism=2", "impl=java bulkhead=on",
    "impl=go", "impl=thread"])
def test_each_cure_gets_requests_past_a_hog(stealbench, keys):
    [row] = run(stealbench, *ENDLESS_HOG, *keys.split())
    require(row)
    assert row["unserved"] == "0"


def test_only_hogs_that_compute_have_a_throughput(stealbench):
    for keys in ["hogs=0"], ["hog_kind=block", "hog=1ms"]:
        [row] = run(stealbench, "serve", "duration=10ms", *keys)
        assert (row["status"], row["hog_cores"]) == ("ok", "")


def test_a_peer_that_loses_requests_is_wrong(stealbench):
    program = stealbench.folder / "go-peer"
    program.write_text(f"#!/bin/sh\n{answering('note idle')}\n")
    program.chmod(0o755)
    [row] = run(stealbench, "serve", "impl=go", status=1,
                env={"STEALBENCH_PEERS": str(stealbench.folder)})
    assert row["status"] == "wrong" and "request 0 was lost" in row["note"]


@pytest.mark.parametrize("keys", ["serve impl=go bulkhead=on", "serve impl=go hog_kind=block",
                                  "serve impl=java min_runnable=2", "serve impl=java trace=on",
                                  "starve impl=java trace=on"])
def test_a_key_that_a_peer_lacks_is_not_ignored(stealbench, keys):
    [row] = run(stealbench, *keys.split())
    assert row["status"] == "skipped" and keys.split()[-1].split("=")[0] in row["note"]


@pytest.mark.parametrize("arguments, cause", [
    ("serve parallelism=4 max_pool_size=3", "max_pool_size is less"),
    ("serve rate=1 duration=10ms", "less than one request"),
    ("compensation threads=2 min_runnable=3", "min_runnable is more"),
    ("serve stuck_after=49us", "at least 50us"),
    ("starve threads=2000", "over 1,024"),
])
def test_refusals(stealbench, arguments, cause):
    assert cause in stealbench("run", *arguments.split(), status=2).stderr


@pytest.mark.parametrize("keys, starved", [
    ("impl=pool order=lifo", {"local", "outside"}), ("impl=pool order=fifo", {"outside"}),
    ("policy=jdk", {"outside"}), ("impl=java", {"outside"}), ("policy=guarded", set())])
def test_who_starves(stealbench, keys, starved):
    rows = run(stealbench, "starve", "threads=1", "victim=local,outside", "victims=50",
               *keys.split())
    for row in rows:
        require(row)
        assert int(row["ops"]) + int(row["unserved"]) == int(row["samples"]) == 50
        assert ("ignores policy" in row["note"]) == (row["impl"] != "vthread")
    assert {row["victim"] for row in rows if row["unserved"] != "0"} == starved


def test_pinned_sleepers_take_turns(stealbench):
    rows = by("section", run(stealbench, "pinning", "policy=jdk", "section=pinned,lock", "tasks=6",
                             "sleep=100ms"))
    assert int(rows["pinned"]["wall_ns"]) >= 300e6
    assert int(rows["pinned"]["pinned_waits"]) > 0 == int(rows["lock"]["pinned_waits"])
    assert all(row["result"] == "6" and int(row["peak_threads"]) <= 2 for row in rows.values())


def test_declared_waits_grow_the_pool_to_its_cap(stealbench):
    [row] = run(stealbench, "compensation", "call=wait", "policy=jdk", "tasks=8",
                "max_pool_size=5", "sleep=200ms")
    assert row["peak_threads"] == "5" and int(row["wall_ns"]) >= 400e6


def test_a_semaphore_holds_the_pool_back(stealbench):
    [row] = run(stealbench, "compensation", "call=wait", "policy=jdk", "tasks=20", "permits=2",
                "sleep=5ms", "calls=2")
    assert int(row["peak_threads"]) <= 4 and int(row["wall_ns"]) >= 100e6
    assert (row["result"], row["ops"]) == ("20", "40")


def test_reads_leave_no_file(stealbench):
    [row] = run(stealbench, "compensation", "calls=2", env={"TMPDIR": str(stealbench.folder)})
    assert not list(stealbench.folder.glob("stealbench-*"))
    if row["status"] == "skipped":
        pytest.skip(row["note"])
    assert (row["status"], row["ops"]) == ("ok", "800")


@pytest.mark.parametrize("folder", ["absent", "/dev/shm"])
def test_reads_that_cannot_block_are_skipped(stealbench, folder):
    if folder != "absent" and f" {folder} tmpfs " not in Path("/proc/mounts").read_text():
        pytest.skip("it is no file system in memory here")
    [row] = run(stealbench, "compensation", env={"TMPDIR": folder})
    assert row["status"] == "skipped" and "TMPDIR" in row["note"]


@pytest.mark.parametrize("keys, roles", [
    ("starve threads=1 victim=local duration=20ms impl=pool order=fifo", {"bully", "victim"}),
    ("serve duration=20ms hogs=1 request=socket", {"hog", "request", "reader"}),
])
def test_a_trace_names_who_ran(stealbench, keys, roles):
    stealbench("run", *keys.split(), "trace=on", "--reps", "1", "--out", "out")
    [exported] = stealbench.out.glob("plots/*-timeline.json")
    events = json.loads(exported.read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    carriers = {event["tid"] for event in events if event["name"] == "thread_name"
                and event["args"]["name"].removeprefix("carrier ").isdigit()}
    assert {span["name"] for span in spans if span["tid"] in carriers} == roles
    free_from = {}
    for span in spans:
        assert span["ts"] >= free_from.get(span["tid"], 0)
        free_from[span["tid"]] = span["ts"] + span["dur"]


def test_nothing_is_traced_unasked(stealbench):
    stealbench("run", "pinning", "sleep=1ms", "--reps", "1", "--out", "out", "--no-report")
    assert not (stealbench.out / "traces").exists()
    [series] = stealbench.out.glob("series/*.txt")
    assert " carriers,0,0;" in series.read_text() and "waiting" not in series.read_text()
