import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from stealbench_report import plots
from stealbench_report.load import side_files
from stealbench_report.__main__ import main
from stealbench_report.load.folder import load
from stealbench_report.plots import axes as axes_module, lines, percentiles, style
from synthetic import comparison, findings_of, write_run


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
    assert "no data for a plot of the kind 'shares'" in (tmp_path / "REPORT.md").read_text()
    assert not list((tmp_path / "plots").iterdir())


def test_percentiles_stop_ten_samples_from_the_end():
    one_in, latency = percentiles.curve([(np.arange(1.0, 1001), np.ones(1000))])
    assert (one_in[0], latency[0], one_in[-1], latency[-1]) == (2, 500, 100, 990)


def test_tick_labels_do_not_touch():
    figure = Figure((2, 1))
    axes = figure.add_subplot()
    axes_module.scale(axes, "x", [2, 190], "ns")
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [label.get_window_extent(renderer) for label in axes.get_xticklabels()]
    assert len(boxes) > 1 and all(a.x1 < b.x0 for a, b in zip(boxes, boxes[1:]))


def drawn(folder, kind, times, **settings):
    effects = findings_of(folder, comparison(times, **settings)).answers[0].effects
    with style.settings():
        figure = plots.KINDS[kind].pictures(effects)[0]()
        FigureCanvasAgg(figure).draw()
    return figure


def boxes(figure):
    return {text.get_text(): text.get_window_extent(figure.canvas.get_renderer())
            for text in figure.findobj(Text) if text.get_text() and text.get_visible()}


@pytest.mark.parametrize("kind", ["dots", "lines", "tradeoff"])
def test_24_long_names_are_whole_apart_and_inside_the_figure(tmp_path, kind):
    arms = [f"_a-rather-long-name-for-a-lock/adaptive/{n}" for n in range(24)]
    figure = drawn(tmp_path, kind, {arm: [n % 3 + 1] * 2 for n, arm in enumerate(arms)}, reps=3,
                   edit=lambda row: row.update(max_ns=1000))
    found = boxes(figure)
    names = [box for text, box in found.items() if text.endswith(tuple(arms))]
    assert len(names) == 24 and all(box.count_overlaps(names) == 1 for box in names)
    assert all(figure.bbox.contains(*corner) for box in found.values() for corner in box.corners())


def test_a_curve_s_axes_are_in_words_and_real_units(tmp_path):
    assert {"Time the lock is held", "Time per element\n(lower is better)", "100 ns", "10 µs",
            "park"} <= set(boxes(drawn(
                tmp_path, "lines", {"park": [3, 4], "spin": [1, 5]},
                cells=[{"cs": "10us"}, {"cs": "100ns"}], help={"cs": "time the lock is held"})))


def test_arms_that_are_numbers_make_a_curve(tmp_path):
    effects = findings_of(tmp_path, comparison({"8": [3], "1": [1], "64": [9]})).answers[0].effects
    sweep, = lines.sweeps(effects)
    assert (sweep.key, sweep.steps) == ("impl", ["1", "8", "64"])


def test_a_lower_bound_is_marked(tmp_path):
    assert "at least 30 ms" in boxes(drawn(
        tmp_path, "dots", {"a": [1], "b": [1]}, metric="max_ns",
        edit=lambda row: row.update(max_ns=307) if row["arm"] == "a" else row.update(
            max_ns=3 * 10 ** 7, lower_bounds="max_ns")))


def test_a_heat_map_has_every_pair(tmp_path):
    (tmp_path / "series").mkdir()
    (tmp_path / "series" / "e.txt").write_text("\nk cpu0,1,21;cpu0,2,111;cpu1,2,112")
    assert {"21", "111", "112"} <= set(boxes(drawn(
        tmp_path, "heat-map", {"a": [1]},
        edit=lambda row: row.update(side_files="series/e.txt#k"))))
