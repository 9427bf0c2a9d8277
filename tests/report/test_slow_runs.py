"""An arm that is faster in most runs and slower on average: every answer must say so."""

import json

import pandas as pd
import pytest

from stealbench_report.__main__ import main
from synthetic import comparison, expect, findings_of, require, write_run


def plan(stall, time=50, **settings):
    def edit(row):
        row["wall_ns"] *= stall if row["arm"] == "b" and row["rep"] in (3, 11) else 1
    return comparison({"a": [100], "b": [time]}, reps=15, edit=edit, **settings)


@pytest.mark.parametrize("metric, better", [("ns_per_op", "lower"), ("ops_per_s", "higher")])
@pytest.mark.parametrize("stall, time, slow_arm, overturned", [
    (1, 50, None, False), (2, 50, None, False), (6, 50, "b", False), (30, 50, "b", True),
    (3, 100, "b", True), (6, 1, None, False)])
def test_only_slow_runs_that_change_the_answer_count(tmp_path, metric, better, stall, time,
                                                     slow_arm, overturned):
    effects = findings_of(tmp_path, plan(stall, time, metric=metric, better=better)
                          ).answers[0].effects
    for contrast in (effects.ratio(0, "a", "b"), effects.ratio(0, "b", "a")):
        assert (contrast.slow_arm, contrast.overturned) == (slow_arm, overturned)


def test_pages_terminal_gate_and_files(tmp_path, capsys):
    write_run(tmp_path, plan(30, expect=[expect("beats", "b", "a")],
                             require=[require("ns_per_op", "at most", 150)]))
    assert main(["report", str(tmp_path), "--fail-on-expect"]) == 0
    out, err = (" ".join(text.split()) for text in capsys.readouterr())
    page = (tmp_path / "REPORT.md").read_text(encoding="utf-8")
    for text in (out, err, page):
        assert "Rare slow runs of b change the answer: in the mean of all runs" in text
    assert "Warning: e/c: 'b beats a'" in err and "Warning: e/c: 'ns_per_op at most 150'" in err
    assert "holds in typical runs" in out and "**holds in typical runs**" in page
    found = json.loads((tmp_path / "findings.json").read_text())
    assert found["advice"][0]["slow_runs"] and found["decisions"][0]["slow_runs"]
    test = found["tests"][0]
    assert test["slow_arm"] == "b" and test["high"] < 1 < 2 < test["average"]
    assert list(pd.read_csv(tmp_path / "tables/results.csv")["slow_arm"].dropna()) == ["b"]


@pytest.mark.parametrize("options", [[], ["--relative"]])
def test_compare(tmp_path, capsys, options):
    runs = [str(write_run(tmp_path / str(stall), plan(stall), seed=stall)) for stall in (1, 30)]
    main(["compare", *runs, *options])
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("Result: no regression shown in typical runs.")
    assert "change the answer (1): e/c b" in text and "the slow ones are in B" in text
    main(["compare", *runs, *options, "--json"])
    assert json.loads(capsys.readouterr().out)["changes"][-1]["slow_arm"] == "B"
