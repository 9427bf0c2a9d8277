"""Any folder renders, or gets status 2 and one line."""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import stealbench_report
from stealbench_report.__main__ import main
from synthetic import LOOKS, amend, comparison, expect, require, write_run

ODD_VALUES = [None, True, -1, 0, 1e308, 10 ** 400, float("nan"), "", "a", "\0\x1b[2J\ud800\n", [],
              [[]], ["a"], {}, {"a": 1}, "../x", "rep", "note"]
ODD_CELLS = ["", "0", "-5", "1e308", "1e-320", "1e30", "nan", "x", "\x1b[2J", "skipped", "1",
             "999999999", "max_ns"]


def rich_run(folder):
    write_run(folder, comparison(
        {"a": [100, 100], "b": [50, 200]}, reps=None, blocks=4, ours=["a"], margin=0.03,
        same_as={}, show=["max_ns"], decides="A: b", plot=["dots", "tradeoff"],
        help={"threads": "how many"}, require=[require("jain", "at least", 0.9)],
        expect=[expect("beats", "b", "a", 2, tests="B wins"), expect("at_most", "all", value=900),
                expect("gains", "b", key="threads", more="2", less="1")],
        edit=lambda row: row.update(max_ns=1000)),
        design={"looks": LOOKS, "level": 0.05}, command=["stealbench"], events=["x"], state="x")
    amend(folder / "machine.json", warnings=[{"what": "w", "fix": "f"}], memory_bytes=1,
          stolen={"share": 0.1}, environment={"HWLOC_X": "1"})
    return folder


def slots(value):
    for key in (value if isinstance(value, dict) else range(len(value))):
        yield value, key
        if isinstance(value[key], (dict, list)) and (key == "ns_per_op" or "ipc" not in value):
            yield from slots(value[key])


def damage(folder, source):
    name = source.choice(["study.json"] * 3 + ["machine.json", "e.csv", "e.csv"])
    path = folder / name
    if name == "e.csv":
        rows = list(csv.reader(path.read_text().splitlines()))
        column, cell = source.randrange(len(rows[0])), source.choice(ODD_CELLS)
        for row in source.sample(rows[1:], source.choice([1, len(rows) // 2, len(rows) - 1])):
            row[column] = cell
        path.write_text("".join(",".join(row) + "\n" for row in rows))
        return name, rows[0][column], cell
    content = json.loads(path.read_text())
    holder, key = source.choice(list(slots(content)))
    holder[key] = source.choice(ODD_VALUES)
    path.write_text(json.dumps(content))
    return name, key, holder[key]


def test_damage_to_any_member_or_column(tmp_path, capsys):
    whole, statuses = rich_run(tmp_path / "whole"), set()
    for seed in range(int(os.environ.get("STEALBENCH_EDITS", 48))):
        folder = shutil.copytree(whole, tmp_path / str(seed))
        what = damage(folder, random.Random(seed))
        # Drawing takes most of the time, so only some of the folders are drawn.
        brief = ["--markdown", str(folder / "REPORT.md")] * (seed % 12 > 0)
        for arguments in (["report", str(folder), *brief], ["compare", str(whole), str(folder)]):
            statuses.add(status := main(arguments))
            out, err = capsys.readouterr()
            assert (status, err.count("\n")) in ((0, 0), (2, 1)), what
            pages = "".join(page.read_text(encoding="utf-8") for page in folder.rglob("*.md"))
            assert (out + err + pages).replace("\n", "").isprintable(), what
    assert statuses == {0, 2}


def test_a_locale_of_plain_ascii(tmp_path):
    run = write_run(tmp_path / "é", comparison({"α": [900], "b": [300]}), title="日本")
    (run / "e.csv").rename(run / "ü.csv")
    (run / "study.json").write_text((run / "study.json").read_text().replace('"e"', '"\\u00fc"'))
    done = subprocess.run(
        [sys.executable, "-B", "-m", "stealbench_report", "report", run], capture_output=True,
        timeout=120, env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0",
                          "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii",
                          "PYTHONPATH": str(Path(stealbench_report.__file__).parents[1])})
    assert (done.returncode, done.stderr) == (0, b"") and b"The best: b" in done.stdout
    assert "日本" in (run / "REPORT.md").read_text(encoding="utf-8")
