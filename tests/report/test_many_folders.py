import re
import shutil

import pytest

from stealbench_report.render import conditions, terminal
from stealbench_report.__main__ import main
from stealbench_report.analysis.findings import analyse
from stealbench_report.load.shards import gather
from synthetic import amend, comparison, expect, write_run

HOSTILE = '=<script>x</script> | "q" $a$'


def shard(folder, index, name=None, count=2, machine=None, times=(100, 50), **study):
    write_run(folder, comparison({"a": [times[0]], "b": [times[1]]}, name or f"c{index}",
                                 expect=[expect("beats", "b", "a")]))
    amend(folder / "study.json", shard={"index": index, "count": count}, **study)
    amend(folder / "machine.json", **(machine or {}))
    return folder


def test_shards_make_one_report_in_any_order(tmp_path):
    first = shard(tmp_path / "1", 1)
    second = shard(tmp_path / "2", 2, times=(50, 100), machine={"load": 3, "memory_bytes": 4096})
    assert main(["report", str(first), str(second)]) == 0
    text = (first / "combined" / "REPORT.md").read_text()
    assert re.search("## c1(?s:.*)holds(?s:.*)## c2(?s:.*)fails", text)
    assert "partial" not in text
    assert "of 2 such checks" in text and not (first / "REPORT.md").exists()
    assert main(["report", str(second), str(first), "--out", str(tmp_path / "all")]) == 0
    assert (tmp_path / "all" / "REPORT.md").read_text() == text


def test_missing_shards_are_named(tmp_path):
    run, = gather([shard(tmp_path / "2", 2, count=3)])
    assert "The run is partial: of 3 shards, these are missing: 1, 3" in conditions.warnings(run)


def test_shards_of_unlike_machines_stay_apart(tmp_path):
    runs = gather([shard(tmp_path / "1", 1), shard(tmp_path / "2", 2, machine={"cores": 64})])
    assert [list(run.comparisons()) for run in runs] == [[("e", "c1")], [("e", "c2")]]
    assert "these ran on another kind of machine: 2" in runs[0].notices[0]


def test_machines_stand_side_by_side(tmp_path):
    for name, times, threads in (("x", [50, 50], "2"), ("y", [200, 200], "64")):
        write_run(tmp_path / name, comparison(
            {"a": [100, 100], HOSTILE: times}, cells=[{"threads": threads}, {"threads": "1"}],
            claim=HOSTILE, expect=[expect("beats", HOSTILE, "a")]), title=HOSTILE)
    amend(tmp_path / "y" / "machine.json", cpu_model=HOSTILE)
    out = tmp_path / "out"
    assert main(["report", str(tmp_path / "x"), str(tmp_path / "y"), "--out", str(out)]) == 0
    rows = [line.split(" | ") for line in (out / "REPORT.md").read_text().splitlines()]
    assert ["holds", "fails |"] in [row[1:] for row in rows]
    assert any(len(row) == 3 and "script" in row[1] and row[2].endswith("2 settings: a. |")
               for row in rows)
    assert ["| cpu_model", "Synthetic CPU"] in [row[:2] for row in rows]
    _, shared = (row for row in rows if row[0] == "| threads=1")
    assert " ns, 0." in shared[2] and re.search(r" ns, (1.9|2.0)", shared[3])
    assert all(row[2] == "not in the plan" for row in rows if row[0] == "| threads=64")
    page = (out / "report.html").read_text()
    assert "<script" not in page and 'href="run-2/report.html"' in page
    assert (out / "run-2" / "report.html").exists()


@pytest.mark.parametrize("make, message", [
    (lambda first, _: first / ".." / first.name, "is given twice"),
    (shutil.copytree, "is a copy of"),
    (lambda _, new: shard(new, 1, times=(9, 9)), "overlap: both are shard 1 of 2"),
    (lambda _, new: shard(new, 2, "c1"), "both hold e/c1"),
    (lambda _, new: shard(new, 2, count=3), "the number of shards is 2 in one and 3"),
    (lambda _, new: shard(new, 2, profile="full"), "different plans: profile is quick in one"),
    (lambda _, new: shard(new, 3), "there is no shard 3 of 2"),
])
def test_folders_that_do_not_fit_are_refused(tmp_path, capsys, make, message):
    first = shard(tmp_path / "1", 1)
    assert main(["report", str(first), str(make(first, tmp_path / "2"))]) == 2
    assert message in capsys.readouterr().err
    assert not (first / "combined").exists()


def test_a_run_cut_anywhere_says_that_it_is_partial(tmp_path):
    path = write_run(tmp_path, comparison({"a": [9, 9], "b": [5, 5]}, reps=4,
                                          expect=[expect("beats", "b", "a")])) / "e.csv"
    content = path.read_bytes()
    for size in range(0, len(content) - 130, 173):
        path.write_bytes(content[:size])
        run, = gather([tmp_path])
        assert "The run is partial" in terminal.summary(analyse(run))
