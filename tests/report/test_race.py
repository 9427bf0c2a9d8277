"""The race's one table."""

import json

from stealbench_report.__main__ import main
from synthetic import comparison, write_run


def test_losses_come_first_and_are_against_the_best_peer(tmp_path, capsys):
    def absent(row):
        if row["arm"] == "go":
            row.update(status="skipped", note="not built")

    folder = write_run(
        tmp_path,
        comparison({"pool": [1], "java": [3], "rayon": [2]}, "a", claim="Easy work", ours=["pool"]),
        comparison({"pool": [3], "java": [6], "tbb": [2], "go": [1]}, "b", claim="Hard work",
                   ours=["pool"], edit=absent))
    assert main(["report", str(folder)]) == 0
    rows = [line for line in (folder / "REPORT.md").read_text().splitlines() if "work](" in line]
    assert "Hard work" in rows[0] and "(oneTBB)" in rows[0] and "**Loss, 1.5×**" in rows[0]
    assert "Easy work" in rows[1] and "(Rayon)" in rows[1] and "**Win, 2.0×**" in rows[1]
    assert "left out: Go." in (folder / "REPORT.md").read_text()
    assert "we lose 1, win 1 and tie 0" in capsys.readouterr().out
    assert json.loads((folder / "findings.json").read_text())["answers"] == []
