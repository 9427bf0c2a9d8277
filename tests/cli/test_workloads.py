"""Every workload's answer, against figures that the program had no part in."""

import csv
import hashlib
import io

import pytest


def own_impls(workload):
    return "impl=pool,serial,shared-queue" + ("" if workload in ("sum", "sort") else ",typed")


def measure(stealbench, *arguments):
    done = stealbench("run", *arguments, "--reps", "1", "--profile", "smoke", "--timeout", "100s",
                      "--csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert rows
    return rows


def answers(rows):
    """The distinct pairs of result and ops an iteration."""
    assert {row["status"] for row in rows} == {"ok"}
    return {(int(row["result"]), int(row["ops"]) / int(row["iterations"])) for row in rows}


def binomial_size(root, q, m, seed):
    def child(parent, index):
        return hashlib.sha1(parent + index.to_bytes(4, "big")).digest()

    pending = [child(child(bytes(16), seed), index) for index in range(root)]
    size = 1
    while pending:
        node = pending.pop()
        size += 1
        if int.from_bytes(node[-4:], "big") % 2**31 / 2**31 < q:
            pending += [child(node, index) for index in range(m)]
    return size


@pytest.mark.parametrize("workload, size, result, ops", [
    ("fib", "n=20", 6765, 10945),
    ("nqueens", "n=8", 92, 2056),
    ("skynet", "leaves=1", 0, 1),
    ("skynet", "leaves=10000", 49995000, 11111),
    ("sort", "n=30000", 30000, 30000),
])
def test_known_answers(stealbench, workload, size, result, ops):
    rows = measure(stealbench, workload, size, own_impls(workload), "threads=1,5")
    assert answers(rows) == {(result, ops)}


@pytest.mark.parametrize("workload, size", [("flat", "tasks"), ("chain", "tasks"), ("sum", "n")])
@pytest.mark.parametrize("threads", [1, 5])  # each cell of `sum` has its own random input
def test_impls_agree(stealbench, workload, size, threads):
    rows = measure(stealbench, workload, f"{size}=5000", own_impls(workload), f"threads={threads}")
    [(result, ops)] = answers(rows)
    assert result > 0 and ops == 5000


def test_passes_add_to_every_line_once_at_each_level(stealbench):
    rows = measure(stealbench, "passes", "bytes=65536", "threshold=1024", "data=range,one-block",
                   "order=lifo,fifo", "style=join,completer", "threads=3")
    assert answers(rows) == {(8192, 4 * 1024)}


def test_a_steal_needs_a_second_worker(stealbench):
    [alone] = measure(stealbench, "steal", "threads=1")
    assert alone["status"] == "skipped"
    [pair] = measure(stealbench, "steal", "threads=2")
    assert pair["status"] == "skipped" or int(pair["steals"]) == int(pair["ops"]) > 0


def test_shared_queue_loses_no_wake_up(stealbench):
    rows = measure(stealbench, "fib", "n=25", "impl=shared-queue", "threads=2,16", "wait=park")
    assert answers(rows) == {(75025, 121392)}
    assert sum(int(row["parks"]) for row in rows) > 0


@pytest.mark.parametrize("tree, nodes", [("t1", 4130071), ("t3", 4112897)])
def test_published_trees(stealbench, tree, nodes):
    assert answers(measure(stealbench, "uts", f"tree={tree}", "threads=2")) == {(nodes, nodes)}


@pytest.mark.parametrize("root, q, m, seed", [(0, 0.1, 8, 1), (300, 0.19, 5, 2**32 - 1)])
def test_binomial_trees(stealbench, root, q, m, seed):
    rows = measure(stealbench, "uts", "tree=binomial", f"root={root}", f"q={q}", f"m={m}",
                   f"tree_seed={seed}", "impl=pool,typed,serial", "threads=3")
    nodes = binomial_size(root, q, m, seed)
    assert answers(rows) == {(nodes, nodes)}


def test_too_deep_a_tree_is_skipped(stealbench):
    [row] = measure(stealbench, "uts", "tree=binomial", "q=0.9999999", "m=1")
    assert row["status"] == "skipped" and "5000 deep" in row["note"]


@pytest.mark.parametrize("arguments, cause", [
    ("skynet leaves=500", "power of 10"),
    ("uts tree=binomial q=0.125 m=8", "below 1"),
    ("blocking rate=10000000 duration=10s", "10,000,000 requests"),
    ("blocking rate=1 duration=10ms", "less than one request"),
    ("blocking hogs=4000 period=10us", "1,000,000 tasks"),
])
def test_refusals(stealbench, arguments, cause):
    assert cause in stealbench("run", *arguments.split(), status=2).stderr


def test_only_managed_blocking_adds_threads(stealbench):
    rows = measure(stealbench, "blocking", "blocking=managed,unmanaged", "threads=1", "hogs=1",
                   "hog=100ms", "period=1s", "duration=50ms")
    by_arm = {row["blocking"]: row for row in rows}
    assert int(by_arm["managed"]["peak_threads"]) == 2
    assert int(by_arm["unmanaged"]["peak_threads"]) == 1
    # No request that was due after the hog could end before it did.
    assert int(by_arm["unmanaged"]["p50_ns"]) >= 50e6
    [arrivals] = {int(row["samples"]) for row in rows}
    assert 350 < arrivals < 650


def test_requests_behind_a_hog_are_unserved_unless_it_has_its_own_pool(stealbench):
    rows = measure(stealbench, "blocking", "pools=shared,separate", "threads=1", "hogs=1",
                   "hog=1100ms", "period=1s", "duration=10ms")
    by_arm = {row["pools"]: row for row in rows}
    assert int(by_arm["shared"]["unserved"]) > 0
    assert int(by_arm["separate"]["unserved"]) == 0
    for row in rows:
        assert int(row["ops"]) + int(row["unserved"]) == int(row["samples"])
