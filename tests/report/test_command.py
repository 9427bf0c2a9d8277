import html
import re

import pytest

from stealbench_report.__main__ import main
from synthetic import amend, comparison, expect, write_run

TIMES = {"a": [100, 100], "b": [50, 200]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_report_is_whole_and_repeatable(tmp_path, capsys):
    write_run(tmp_path, comparison(TIMES, expect=[expect("beats", "b", "a")]),
              comparison(TIMES, "zeros", metric="steals", plot=["dots"]))
    assert main(["report", str(tmp_path)]) == 0
    assert "“b beats a”: depends." in capsys.readouterr().out
    first = contents(tmp_path)
    assert "It holds in 1 of 2 cases. At threads=2," in first[tmp_path / "REPORT.md"].decode()
    sources = re.findall(r'src="(.{14})', first[tmp_path / "report.html"].decode())
    assert sources == ["data:image/png"] * 2
    main(["report", str(tmp_path)])
    assert contents(tmp_path) == first


def test_markdown_alone(tmp_path):
    run = write_run(tmp_path / "my run", comparison(TIMES))
    before = contents(run)
    assert main(["report", str(run), "--markdown", str(tmp_path / "OUT.md")]) == 0
    assert "(my%20run/plots/e-c-lines.png)" in (tmp_path / "OUT.md").read_text()
    assert contents(run) == before


def test_text_stays_text(tmp_path):
    text = r'''=<script>x</script> | "q" *b* _i_ `c` [1](x) ![l](y) $\bad{$ &amp; #'''
    write_run(tmp_path, comparison(
        {"$\\bad{$": [2], text: [1]}, text, claim=text, decides=f"A: {text}", ours=["$\\bad{$"]),
        title=text)
    assert main(["report", str(tmp_path)]) == 0
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    for tag in ("h1", "td"):
        assert text in map(html.unescape, re.findall(f"<{tag}[^>]*>([^<]*)</{tag}>", page))


def test_a_very_long_command_stays_off_the_page(tmp_path):
    write_run(tmp_path, comparison(TIMES))
    amend(tmp_path / "study.json", command="stealbench run command -- cat" + " file" * 20000)
    assert main(["report", str(tmp_path)]) == 0
    report = (tmp_path / "REPORT.md").read_text()
    assert "too long for this page" in report and "file file" not in report


def test_a_partial_folder_gives_its_reasons(tmp_path):
    def edit(row):
        if row["arm"] == "b" and row["cell"] == 1:
            row.update(status="timeout", note="over 5 s", wall_ns="")
    write_run(tmp_path, comparison(TIMES, edit=edit))
    path = tmp_path / "e.csv"
    path.write_bytes(path.read_bytes()[:-120])
    assert main(["report", str(tmp_path)]) == 0
    report = (tmp_path / "REPORT.md").read_text()
    assert "6 trials of b at threads=2 ended as 'timeout': over 5 s" in report
    assert "- 1 trial of the plan did not run" in report
    path.unlink()
    assert main(["report", str(tmp_path)]) == 0
    assert "28 trials of the plan did not run" in (tmp_path / "REPORT.md").read_text()


@pytest.mark.parametrize("file, old, new, message", [
    ("study.json", '"format": 3', '"format": 4', "format 4 is unknown"),
    ("study.json", "{", "", "study.json: not valid JSON"),
    ("study.json", '"arms"', '"legs"', "'arms' is missing"),
    ("e.csv", ",", "|", "the header needs one column 'comparison'"),
    ("e.csv", ",ok,", ",ok,,", "e.csv:2: 25 fields"),
    ("e.csv", ",1000000,", ",many,", "e.csv:2: ops 'many' is not a number"),
    ("e.csv", ",b,", ",z,", "arm 'z' is not in study.json"),
    ("e.csv", "\n3,2,", "\n3,1,", "repeats an earlier trial"),
])
def test_bad_input_is_named(tmp_path, capsys, file, old, new, message):
    path = write_run(tmp_path, comparison(TIMES)) / file
    path.write_text(path.read_text().replace(old, new))
    assert main(["report", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "REPORT.md").exists()


def test_no_such_folder(tmp_path, capsys):
    assert main(["report", str(tmp_path / "absent")]) == 2
    assert "absent: no such folder" in capsys.readouterr().err


def test_a_file_for_a_folder_and_an_unwritable_target_are_named(tmp_path, capsys):
    file = write_run(tmp_path, comparison(TIMES)) / "e.csv"
    assert main(["report", str(file)]) == 2
    assert "e.csv: a file; give the run folder" in capsys.readouterr().err
    assert main(["report", str(tmp_path), "--out", str(file / "below")]) == 2
    assert capsys.readouterr().err.endswith("below: Not a directory\n")


def test_plots_of_an_emulated_run_are_stamped(tmp_path):
    pictures = []
    for emulated in (False, True):
        amend(write_run(tmp_path, comparison(TIMES)) / "machine.json", emulated=emulated)
        assert main(["report", str(tmp_path)]) == 0
        pictures.append(contents(tmp_path / "plots"))
    assert pictures[0] and all(pictures[0][name] != pictures[1][name] for name in pictures[0])
