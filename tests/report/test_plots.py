import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from stealbench_report import plots
from stealbench_report.load import side_files
from stealbench_report.__main__ import main
from stealbench_report.load.folder import load
from stealbench_report.plots import axes as axes_module, percentiles, points, style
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
        f"e-c-{kind}" for kind in ("dots", "tradeoff", "shares", "percentiles")} | {"e-glance"}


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
    axes_module.scale(axes, "x", [points.Point(2), points.Point(190)], "ns")
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [label.get_window_extent(renderer) for label in axes.get_xticklabels()]
    assert len(boxes) > 1 and all(a.x1 < b.x0 for a, b in zip(boxes, boxes[1:]))


def drawn(folder, kind, times, **settings):
    findings = findings_of(folder, comparison(times, **settings))
    context = style.Context(style.assign_styles([list(times)]))
    with style.settings():
        figure = (plots.forest.draw(findings, context) if kind == "peers" else
                  plots.KINDS[kind].draw(findings.answers[0].effects, context))
        FigureCanvasAgg(figure).draw()
    return figure


def markers(axes):
    return [line.get_marker() for line in axes.lines]


@pytest.mark.parametrize("kind", ["dots", "lines", "tradeoff"])
def test_24_long_labels_are_whole_and_inside_the_figure(tmp_path, kind):
    arms = [f"_a-rather-long-name-for-a-lock/adaptive/{n}" for n in range(24)]
    figure = drawn(tmp_path, kind, {arm: [n + 1, n + 2] for n, arm in enumerate(arms)},
                   edit=lambda row: row.update(max_ns=1000))
    texts = [text for text in figure.findobj(Text) if text.get_text() and text.get_visible()]
    assert all(any(text.get_text().endswith(arm) for text in texts) for arm in arms)
    for box in (text.get_window_extent(figure.canvas.get_renderer()) for text in texts):
        assert 0 <= box.x0 and box.x1 <= figure.bbox.x1
    assert len({each["color"] for each in style.assign_styles([arms]).values()}) == 24


def test_the_peers_plot_has_a_key(tmp_path):
    legend, = drawn(tmp_path, "peers", {"us": [1], "them": [2]}, ours=["us"]).legends
    assert [text.get_text() for text in legend.get_texts()] == [
        "ahead", "behind", "tied", "inconclusive"]


def test_an_interval_that_leaves_the_axis_ends_in_an_arrow(tmp_path):
    for noise, leaves in ((0.01, False), (2, True)):
        ratios = drawn(tmp_path, "dots", {"a": [1], "b": [1]}, noise=noise, reps=3).axes[1]
        assert ({"<", ">"} <= set(markers(ratios))) == leaves


def test_a_lower_bound_is_marked_and_is_no_giant(tmp_path):
    values, ratios = drawn(
        tmp_path, "dots", {"a": [1], "b": [1]}, metric="max_ns",
        edit=lambda row: row.update(max_ns=307) if row["arm"] == "a" else row.update(
            max_ns=3 * 10 ** 7, lower_bounds="max_ns")).axes
    assert markers(values).count(">") == markers(ratios).count(">") == 1
    assert ratios.get_xlim()[1] < 2000


def test_lines_at_the_same_place_have_different_gaps():
    assert len({str(style.stroke(index, 24)) for index in range(24)}) == 24
