"""--shard K/N gives each comparison to one host, whatever the hosts are like."""

import re

import pytest
from tools import describe

TEXT = """\
[experiment]
workload = lock
impl = mutex, pthread
duration = 1ms
reps = 2
[a]
[b]
threads = 2, 3, 4
[c]
[d]
"""


def dry_run(stealbench, *arguments, cores=8, siblings=2):
    """The estimated seconds of each comparison."""
    machine = describe(stealbench, [range(i, cores * siblings, cores) for i in range(cores)])
    out = stealbench("study", "--dry-run", "--topology", machine, *arguments).stdout
    return {(part.split(":")[0], name): float(seconds) for part in out.split("\n\n")
            for name, seconds in re.findall(r"^  \[(.*)\] \d+ trials, (\S+) s$", part, re.M)}


def test_hosts_that_differ_agree_on_the_split(stealbench):
    shards = [dry_run(stealbench, "--shard", f"{k}/3") for k in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(dry_run(stealbench))
    for k, (cores, siblings) in enumerate([(1, 1), (96, 2), (3, 1)]):
        host = {"cores": cores, "siblings": siblings}
        assert dry_run(stealbench, "--shard", f"{k + 1}/3", **host).keys() == (
            shards[k].keys() & dry_run(stealbench, **host).keys())


def test_the_split_balances_time(stealbench):
    stealbench.study_of("workload = lock\n" + "".join(
        f"[{name}]\nduration = {seconds}s\n" for name, seconds in zip("abcd", (1, 2, 7, 3))))
    shards = [dry_run(stealbench, "mine.ini", "--shard", f"{k}/2") for k in (1, 2)]
    assert [[name for _, name in shard] for shard in shards] == [["c"], ["a", "b", "d"]]


def test_a_file_for_one_kind_of_machine_is_split_too(stealbench):
    stealbench.study_of("workload = lock\nthreads = 1, cores\nbaseline = threads=3\n[a]\n[b]\n")
    shards = [dry_run(stealbench, "mine.ini", "--shard", f"{k}/2", cores=3) for k in (1, 2)]
    assert [list(shard) for shard in shards] == [[("mine", "a")], [("mine", "b")]]


def test_the_shards_together_run_the_trials_of_the_whole(stealbench):
    def measure(folder, *options):
        stealbench(*stealbench.study_of(TEXT, *options, "--out", folder))
        stealbench.out = stealbench.folder / folder
        names = [each["name"] for each in stealbench.plan()["experiments"][0]["comparisons"]]
        return names, [(row["comparison"], row["seed"], row["side_files"])
                       for row in stealbench.rows()]

    whole = measure("whole")
    assert "shard" not in stealbench.plan()
    first, second = measure("1", "--shard", "1/2"), measure("2", "--shard", "2/2")
    assert stealbench.plan()["shard"] == {"index": 2, "count": 2}
    assert (first[0], second[0]) == (["b"], ["a", "c", "d"])
    assert sorted(first[1] + second[1]) == sorted(whole[1])


def test_a_shard_may_be_empty(stealbench):
    assert "empty" in stealbench(*stealbench.study_of(TEXT, "--shard", "5/5")).stderr
    assert (stealbench.plan()["experiments"], stealbench.plan()["state"]) == ([], "complete")


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "1/4/2", "1/1e9", "/"])
def test_a_bad_shard_is_refused(stealbench, text):
    assert f"'{text}' is not K/N" in stealbench("study", "--shard", text, status=2).stderr


def test_the_report_merges_finished_torn_and_empty_shards(stealbench):
    for k in range(1, 6):
        stealbench(*stealbench.study_of(TEXT, "--shard", f"{k}/5", "--out", f"s{k}"))
    torn = stealbench.folder / "s1" / "mine.csv"
    torn.write_bytes(torn.read_bytes()[:-6])
    stealbench("report", "s5", "s4", "s3", "s2", "s1", "--out", "merged")
    plots = {path.name.split("-")[1] for path in (stealbench.folder / "merged/plots").iterdir()}
    assert plots >= set("abcd")
