"""What the C writer writes, the report's reader reads back, for seeded values."""

import math
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
from stealbench_report.load import metrics, trial_file  # noqa: E402

PIECES = [*',;"\r\n\t =+-@\\|$<a1µ€😀\x0b\x85\u2028\ufeff', "\r\n", '""', "a'", "NA", ";control;"]
HEADER = "comparison cell arm control rep status note ops wall_ns jain result side_files".split()


def text(source):
    return "".join(source.choices(PIECES, k=source.randrange(8)))


def real(source):
    return source.choice([source.random(), source.randrange(10 ** 6) / 1000, 0.0, math.nan,
                          source.uniform(-1, 1) * 10.0 ** source.randrange(-30, 30)])


def written(stealbench, seed, count):
    source = random.Random(seed)
    rows = [{"note": text(source), "side_files": text(source), "jain": real(source),
             "ops": source.getrandbits(source.randrange(1, 65)),
             "result": source.randrange(-2 ** 63, 2 ** 63)} for _ in range(count)]
    words = [*(f"t{name}" for name in HEADER), "e"]
    for rep, row in enumerate(rows, 1):
        words += ["tc", "u0", "ta", "u0", f"u{rep}", "tok", f"t{row['note']}", f"u{row['ops']}",
                  "u1", f"r{row['jain'].hex()}", f"i{row['result']}", f"t{row['side_files']}", "e"]
    echo = Path(stealbench.path).parent / "tests" / "csv_echo"
    return rows, subprocess.run([echo, *words], check=True, capture_output=True, timeout=60).stdout


@pytest.mark.parametrize("seed", range(5))
def test_every_value_comes_back(stealbench, tmp_path, seed):
    rows, content = written(stealbench, seed, 300)
    path = tmp_path / "e.csv"
    path.write_bytes(content)
    trials = trial_file.read_trials(path)
    trial_file.respell_numbers(path, trials, ["ops", "jain", "result"])
    for column in ("note", "side_files", "ops", "result"):
        assert list(trials[column]) == [str(row[column]) for row in rows]
    assert list(metrics.Metric("jain", "").compute(trials)) == pytest.approx(
        [row["jain"] for row in rows], rel=1e-12, abs=0, nan_ok=True)


def test_a_file_cut_at_any_byte_keeps_its_whole_rows(stealbench, tmp_path):
    rows, content = written(stealbench, 9, 6)
    ends = [len(written(stealbench, 9, count)[1]) for count in range(1, 7)]
    path = tmp_path / "e.csv"
    for size in range(len(content)):
        path.write_bytes(content[:size])
        found = trial_file.read_rows(path)
        assert sum(end <= size for end in ends) <= len(found)
        assert list(found.get("result", [])) == [str(row["result"]) for row in rows[:len(found)]]


def test_hostile_names_stay_text_from_the_file_to_the_report(stealbench):
    name, title = "it's $HOME | <b>.ini", '=<script>"x"</script> | $a$'
    (stealbench.folder / name).write_text(
        f"[experiment]\ntitle = {title}\nworkload = fib\nn = 5\norder = lifo, fifo\n")
    stealbench("study", name, "--profile", "smoke", "--out", "out")
    page = (stealbench.out / "report.html").read_text()
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    command, = (line for line in (stealbench.out / "REPORT.md").read_text().splitlines()
                if line.startswith("    stealbench study"))
    assert shlex.split(command)[2] == f"experiments/{name}"
