"""regions, server and pipeline: the workloads that are written as ordinary programs are."""

import pytest
from tools import require, run


@pytest.mark.parametrize("impl", ["serial", "pool", pytest.param("tbb", id="peer-tbb"),
                                  pytest.param("openmp", id="peer-openmp")])
def test_every_kernel_of_regions_checks_out(stealbench, impl):
    rows = run(stealbench, "regions", f"impl={impl}", "kernel=uniform,pagerank,quicksort",
               "--profile", "smoke")
    assert len(rows) == 3
    for row in rows:
        require(row)
        assert int(row["ops"]) == int(row["iterations"]) > 0


def test_the_common_pool_has_the_size_of_the_machine(stealbench):
    [row] = run(stealbench, "regions", "impl=common", "placement=none", "threads=1000")
    assert row["status"] == "skipped" and "the common pool needs threads=" in row["note"]


@pytest.mark.parametrize("body", ["text", "file"])
@pytest.mark.parametrize("impl", ["vthread", "epoll", "go", "java"])
def test_a_server_answers_light_and_heavy_requests(stealbench, impl, body):
    [row] = run(stealbench, "server", f"impl={impl}", f"body={body}", "connections=5", "hogs=1",
                "hog=100us", "duration=200ms")
    require(row)
    assert 0 < int(row["ops"]) < int(row["result"])
    assert int(row["ops"]) <= int(row["samples"]) <= int(row["ops"]) + 5
    assert float(row["hog_cores"]) > 0


@pytest.mark.parametrize("impl", ["vthread", "go", "java"])
def test_a_pipeline_passes_every_item_on(stealbench, impl):
    for row in run(stealbench, "pipeline", f"impl={impl}", "tasks=1001", "workers=1,7",
                   "capacity=2"):
        require(row)
        assert row["result"] == "2002"


def test_offloaded_calls_hold_no_carrier(stealbench):
    [row] = run(stealbench, "compensation", "call=wait", "via=offload", "tasks=50", "calls=2",
                "sleep=5ms", "threads=1", "policy=jdk")
    assert (row["status"], row["ops"], row["peak_threads"]) == ("ok", "100", "1")


def test_a_long_queue_of_spinners_drains_in_time(stealbench):
    [row] = run(stealbench, "lock", "impl=clh", "placement=none", "threads=2048", "wait=yield",
                "duration=40ms", "--timeout", "60s")
    assert row["status"] == "ok", row["note"]


def test_the_place_of_memory_is_recorded(stealbench):
    for row in run(stealbench, "sum", "n=1000", "memory=bind,interleave"):
        expected = {"ok": "memory on NUMA nodes ", "skipped": "the kernel does not place memory"}
        assert expected[row["status"]] in row["note"]
