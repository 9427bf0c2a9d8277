import csv
import json

import pytest

from stealbench_report.__main__ import main
from stealbench_report.analysis import tails
from stealbench_report.analysis.findings import analyse
from stealbench_report.load.folder import load
from synthetic import METRICS, comparison, write_run

LABELS = {"tail_ns": "mean of the longest waits", "tail_late_ns": "generator late",
          "tail_preempted_ns": "carrier preempted"}
PARTS = {"slow": (1e6, 9e6), "quick": (3e3, 1e3)}
SPANS = "hog,0,0,900,1;preempted,0,100,300,1;stuck,0,500,0,1;tail_late_ns,0,40,60,1"


def traced_run(folder, stalled_rep=None):
    declared = {name: {"label": label, "unit": "ns", "better": "lower"}
                for name, label in LABELS.items()}
    write_run(folder, comparison({"untraced": [100], "quick": [110], "slow": [900]},
                                 plot=["causes", "timeline"]), metrics={**METRICS, **declared})
    with open(folder / "e.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        late, preempted = PARTS.get(row["arm"], ("", ""))
        late *= 1000 if row["rep"] == stalled_rep else 1
        row.update(tail_ns=late + preempted, tail_late_ns=late, tail_preempted_ns=preempted,
                   trace="on" if late else "off", impl=row["impl"].replace("untraced", "quick"),
                   side_files="traces/e.txt#k" if late else "")
    columns = [name for name in rows[0] if name != "trace"]
    columns.insert(columns.index("status"), "trace")
    with open(folder / "e.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
    (folder / "traces").mkdir()
    (folder / "traces/e.txt").write_text(f"\nk {SPANS}")
    return folder


def test_the_page_names_the_causes(tmp_path):
    assert main(["report", str(traced_run(tmp_path))]) == 0
    page = (tmp_path / "questions/e.md").read_text(encoding="utf-8")
    assert "with slow average 10 ms: 90% carrier preempted, 10% generator late." in page
    assert (tmp_path / "plots/e-c-causes.png").is_file()


def test_no_cause_is_stated_without_records_of_preemption(tmp_path):
    path = traced_run(tmp_path) / "e.csv"
    path.write_text(path.read_text().replace(",9000000.0", ","))
    assert [each.arm for each in tails.splits(analyse(load(tmp_path)).answers[0].effects)] == [
        "quick"]


def test_one_stalled_trial_does_not_decide_the_cause(tmp_path):
    effects = analyse(load(traced_run(tmp_path, stalled_rep="2"))).answers[0].effects
    [slow] = [each for each in tails.splits(effects) if each.arm == "slow"]
    assert max(slow.shares, key=slow.shares.get) == "tail_preempted_ns"
    assert sum(slow.shares.values()) == pytest.approx(1)


def test_preemptions_the_watchdog_and_slow_requests_have_tracks(tmp_path):
    assert main(["report", str(traced_run(tmp_path))]) == 0
    events = json.loads((tmp_path / "plots/e-c-timeline.json").read_text())["traceEvents"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    assert {(tracks[each["tid"]], each["name"]) for each in events if each["ph"] == "X"} == {
        ("carrier 0", "hog"), ("carrier 0, preempted by the kernel", "preempted"),
        ("carrier 0, replaced by the watchdog", "stuck"), ("slow request 1", "generator late")}
