import json

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from stealbench_report.load import side_files
from stealbench_report.__main__ import main
from stealbench_report.load.folder import load
from stealbench_report.plots import timeline
from synthetic import comparison, write_run

SPANS = "bully,0,0,500000,7;victim,0,500000,0,1;bully,0,500001,499999,3;,2,10,20,1"


def traced_run(folder, spans=SPANS):
    def edit(row):
        key = "first" if (row["rep"], row["control"]) == (1, 0) else "later"
        row.update(side_files=f"traces/e.txt#{key} series/e.txt#k")
    write_run(folder, comparison({"a": [100], "b": [50]}, edit=edit, plot=["timeline", "carriers"]))
    for kind, text in (("traces", f"\nfirst {spans}\nlater hog,0,0,1,1"),
                       ("series", "\nk carriers,0,1;,10,3;,1000000,3;waiting,0,1;,500000,0")):
        (folder / kind).mkdir()
        (folder / kind / "e.txt").write_text(text)
    return folder


def test_the_first_trial_of_each_arm_is_exported(tmp_path):
    assert main(["report", str(traced_run(tmp_path))]) == 0
    assert "(plots/e-c-timeline.json)" in (tmp_path / "REPORT.md").read_text()
    events = json.loads((tmp_path / "plots/e-c-timeline.json").read_text())["traceEvents"]
    names = {event.get("tid", event["pid"]): event["args"]["name"]
             for event in events if event["ph"] == "M"}
    assert [(names[e["pid"]], names[e["tid"]], e["name"], e["ts"], e["dur"])
            for e in events if e["ph"] == "X"] == [
        (arm, *span) for arm in "ab" for span in [
            ("carrier 0", "bully", 0, 500000), ("carrier 0", "victim", 500000, 0),
            ("carrier 0", "bully", 500001, 499999), ("carrier 2", "bully", 10, 20)]]
    assert [(e["ts"], e["args"]["threads"]) for e in events if e["ph"] == "C"] == [
        (0, 1), (500000, 0)] * 2


def test_the_briefest_turn_shows_between_long_ones(tmp_path):
    assert main(["report", str(traced_run(tmp_path))]) == 0
    below_legend = np.asarray(Image.open(tmp_path / "plots/e-c-timeline.png").convert("RGB"))[70:]
    is_victim = (below_legend == np.round(np.array(to_rgb(timeline.ROLES["victim"])) * 255)).all(2)
    [column] = np.flatnonzero(is_victim.any(axis=0))
    assert abs(column - (100 * timeline.LEFT + timeline.COLUMNS / 2)) <= 1


def test_carriers_come_from_every_repetition(tmp_path):
    found = side_files.carriers(load(traced_run(tmp_path)).experiments[0].comparisons[0])
    assert found[0, "b"] == [[(0, 1), (10, 3), (1000000, 3)]] * 7
    assert main(["report", str(tmp_path)]) == 0
    assert (tmp_path / "plots/e-c-carriers.png").is_file()


def test_only_the_busiest_of_many_carriers_are_drawn():
    trace = timeline.Trace("a", [side_files.Span("task", n, 0, n, 1) for n in range(256)], [])
    assert trace.lanes == list(range(256 - timeline.MAX_LANES, 256))


def test_a_damaged_trace_is_named(tmp_path, capsys):
    assert main(["report", str(traced_run(tmp_path, "bully,0,5"))]) == 2
    assert "e.txt: the line of first is damaged" in capsys.readouterr().err
