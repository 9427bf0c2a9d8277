import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from stealbench_report.load import side_files
from stealbench_report.__main__ import main
from stealbench_report.load.folder import load
from stealbench_report.plots import percentiles, style
from synthetic import comparison, write_run


def lock_run(folder, histogram="1000001,a989(1780)11"):
    def edit(row):
        row.update(max_ns=1000001, side_files="histograms/e.txt#k series/e.txt#k")
    write_run(folder, comparison({"a": [100], "b": [50]}, edit=edit))
    for kind, data in (("histograms", histogram), ("series", "share,0,1;,1,3;other,0,9")):
        (folder / kind).mkdir()
        (folder / kind / "e.txt").write_text(f"\nk cut sho\nk {data}\nunnamed (")
    return folder


def test_the_last_line_of_a_key_is_decoded(tmp_path):
    found = load(lock_run(tmp_path)).experiments[0].comparisons[0]
    assert np.array_equal(side_files.histograms(found)[0, "b"][0], [[0, 1000001], [989, 11]])
    assert np.array_equal(side_files.shares(found)[0, "b"], [[3, 1]] * 7)
    assert np.array_equal(side_files.decode_histogram("600,(201)7a(56)2(200)"),
                          [[200, 201, 259, 600], [7, 1, 2, 1]])


def test_a_lone_comparison_gets_every_view(tmp_path):
    assert main(["report", str(lock_run(tmp_path))]) == 0
    assert {path.stem for path in (tmp_path / "plots").iterdir()} == {
        f"e-c-{kind}" for kind in ("dots", "tradeoff", "shares", "percentiles")}


def test_a_damaged_line_is_named(tmp_path, capsys):
    assert main(["report", str(lock_run(tmp_path, "5,a?"))]) == 2
    assert "e.txt: the line of k is damaged" in capsys.readouterr().err


def test_nothing_is_drawn_without_data(tmp_path):
    write_run(tmp_path, comparison(
        {"a": [100], "b": [50]}, plot=["dots", "shares"],
        edit=lambda row: row["arm"] == "b" and row.update(status="skipped")))
    assert main(["report", str(tmp_path)]) == 0
    assert "no data for it: dots, shares." in (tmp_path / "REPORT.md").read_text()
    assert not list((tmp_path / "plots").iterdir())


def test_percentiles_stop_ten_samples_from_the_end():
    one_in, latency = percentiles.curve([(np.arange(1.0, 1001), np.ones(1000))])
    assert (one_in[0], latency[0], one_in[-1], latency[-1]) == (2, 500, 100, 990)


def test_tick_labels_do_not_touch():
    figure = Figure((2, 1))
    axes = figure.add_subplot()
    style.scale(axes, "x", [(2, 2, 2), (190, 190, 190)], "ns")
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [label.get_window_extent(renderer) for label in axes.get_xticklabels()]
    assert len(boxes) > 1 and all(a.x1 < b.x0 for a, b in zip(boxes, boxes[1:]))
