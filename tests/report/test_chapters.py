"""The paper must be right on machines unlike ours, and for every outcome."""

import json
import re
import shutil
from pathlib import Path

import pytest

import made_up
from made_up import Machine
from stealbench_report import chapters
from stealbench_report.__main__ import main
from stealbench_report.analysis.findings import analyse
from stealbench_report.chapters import advice
from stealbench_report.chapters.study import crossing
from stealbench_report.load.folder import load
from stealbench_report.render import paper

ROOT = Path(__file__).resolve().parents[2]
NAMES = {"spin_park_break_even_ns", "lifo_gain_beyond_cache", "lifo_gain_control",
         "smt_gain_compute", "smt_gain_memory", "pause_sibling_gain", "hog_p99_jdk_ns",
         "hog_p99_guarded_ns", "l1_cycles", "l2_cycles", "memory_ns", "pause_cycles", "wakeup_ns"}


class Paper:
    def __init__(self, folder, draw=False):
        findings = analyse(load(folder))
        written = chapters.write(findings)
        self.text = paper.page(findings, written).replace("\\", "")
        self.terminal = paper.first_screen(findings, written)
        self.answers = {each.name: each for chapter in written for each in chapter.answers}
        if draw:
            (folder / "plots").mkdir()
            paper.draw(written, folder, "")
        prose = re.sub(r"`[^`]*`|\]\([^)]*\)", "", self.text.split("## Method")[0])
        assert not re.search(r"\b(nan|inf)\b|∞|<sub|\w=\w", prose)
        assert all(each.text in self.text for each in self.answers.values())
        assert len(self.terminal.splitlines()) <= 18

    def chapter(self, title):
        return self.text.split(f"\n## {title}")[1].split("\n## ")[0]

    def value(self, name):
        return self.answers[name].value

    def lacks(self, name):
        return self.value(name) != self.value(name)


def test_a_large_machine_with_smt_and_counters(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(cpus=128, smt=True, counters="all")), True)
    assert set(page.answers) == NAMES
    for name, truth in {"spin_park_break_even_ns": 8000, "lifo_gain_beyond_cache": 2,
                        "lifo_gain_control": 1, "smt_gain_compute": 1.05, "smt_gain_memory": 1.9,
                        "pause_sibling_gain": 1.2, "hog_p99_jdk_ns": 2e8, "l1_cycles": 5,
                        "hog_p99_guarded_ns": 2e6, "memory_ns": 100, "wakeup_ns": 8000}.items():
        answer = page.answers[name]
        assert answer.value == pytest.approx(truth, rel=0.04), name
        assert answer.low <= answer.value <= answer.high, name
    assert "could not" not in page.text
    assert "So the cache is the cause." in page.text and "counted by the hardware." in page.text
    assert "One thread for each core is enough for arithmetic that fills the core." in page.text
    assert "take 300 µs with the C library's mutex, which sleeps, and 50 ms with" in page.text
    assert "With 129 threads it manages only 1,000" in page.text
    for title in ("LIFO", "Spin", "SMT", "What wrecks", "What starves", "Which lock"):
        assert "| Counted by the CPU" in page.chapter(title), title


def test_counts_without_the_kernel_never_set_spinning_against_parking(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(counters="user")))
    assert "Counted by" in page.chapter("LIFO")
    assert "Counted by" not in page.chapter("Spin") + page.chapter("Which lock")


def test_one_cpu(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(cpus=1)))
    for name in ("spin_park_break_even_ns", "wakeup_ns"):
        assert page.lacks(name) and "it takes two CPUs" in page.answers[name].text
    assert "break even" not in page.text and "steals" not in page.text
    assert page.value("lifo_gain_beyond_cache") == pytest.approx(2, rel=0.04)
    smt = page.chapter("SMT on or off?")
    assert page.lacks("smt_gain_compute") and "![" not in smt and smt.count(".") == 2


def test_reversed_outcomes(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(
        lifo_gain=0.5, wake_up_ns=1, hog_harm=False, starves=False, spin_collapses=False)), True)
    assert "(FIFO) is 2.0 times as fast here" in page.text and "Try FIFO" in page.text
    assert "Spinning never paid" in page.text and page.lacks("spin_park_break_even_ns")
    assert "were not shown to delay" in page.text and "starved nothing here" in page.text
    for claim in ("is the cause", "collapses", "no bound", "They are stuck", "use LIFO",
                  "locks that sleep win"):
        assert claim not in page.text


def test_curves_that_do_not_cross(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(wake_up_ns=1e7, lifo_gain=1)))
    assert page.lacks("spin_park_break_even_ns")
    assert "never cost more CPU time than sleeping" in page.answers["spin_park_break_even_ns"].text
    assert "is equally fast here" in page.text


def test_noise_that_hides_an_answer(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(noise=1.5, lifo_gain=1.1)))
    assert "too noisy to tell whether" in page.text and "use LIFO" not in page.text


def test_a_partial_run(tmp_path):
    page = Paper(made_up.write(tmp_path / "run", Machine(), lambda experiment, comparison, rep: (
        experiment != "starvation" and comparison != "control"
        and (rep < 3 or experiment != "spin-park"))))
    assert set(page.answers) == NAMES and "The run is partial" in page.terminal
    assert "fewer than three times" in page.answers["spin_park_break_even_ns"].text
    assert page.lacks("lifo_gain_control") and "is the cause." not in page.text
    assert "could not tell whether old tasks wait" in page.chapter("What starves?")


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_stored_runs_get_the_chapters_that_their_data_allows(tmp_path, name):
    folder = shutil.copytree(Path(__file__).parent / "folders" / name, tmp_path / name)
    page = Paper(folder)
    assert page.lacks("lifo_gain_beyond_cache") and "[what it did measure]" in page.chapter("LIFO")
    assert 1000 < page.value("spin_park_break_even_ns") < 50000


def test_a_users_file_with_the_name_of_ours_gets_no_chapter(tmp_path):
    folder = made_up.write(tmp_path / "run", Machine(), lambda experiment, *_: False)
    study = (folder / "study.json").read_text()
    (folder / "study.json").write_text(re.sub(r"study ([\w-]+)", r"study mine/\1.ini", study))
    assert chapters.write(analyse(load(folder))) == []


def test_findings_have_null_for_what_was_not_measured(tmp_path, capsys):
    folder = made_up.write(tmp_path / "run", Machine(cpus=1),
                           lambda experiment, *_: experiment == "wait-cost")
    assert main(["report", str(folder)]) == 0
    answers = {each["name"]: each for each in
               json.loads((folder / "findings.json").read_text())["answers"]}
    assert answers["pause_cycles"]["value"] == pytest.approx(80, rel=0.04)
    assert (answers["wakeup_ns"]["value"], answers["wakeup_ns"]["low"]) == (None, None)
    assert len(capsys.readouterr().out.splitlines()) <= 20


def test_a_noisy_curve_crosses_where_most_points_agree():
    assert crossing([1, 10, 100], [0.5, 0.5, 2], 1) == pytest.approx(10 ** 1.5)
    assert 16 < crossing([1, 2, 4, 8, 16, 32, 64], [0.5, 1.1, 0.7, 0.8, 0.9, 2, 3], 1) < 32


def test_every_line_that_tests_built_in_advice_has_its_words():
    lines = set()
    for path in (ROOT / "harness" / "experiments").glob("*.ini"):
        for name, body in re.findall(r"^\[(.+)\]\n((?:[^[\n].*\n|\n)*)", path.read_text(), re.M):
            tested = body.partition("tests = ")[2]
            lines |= {f"{name}: {line}" for line in re.findall(r"^expect = (.*)", tested, re.M)}
    assert lines == set(advice.FIGURES)
