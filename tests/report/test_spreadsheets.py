"""A CSV file that was saved again reads the same, or is refused with the cause."""

import csv
import io

import numpy as np
import pytest

from stealbench_report.errors import BadInput
from stealbench_report.load.folder import load
from synthetic import comparison, write_run


def read(folder):
    found, = load(folder).comparisons().values()
    return np.array([found.values(metric) for metric in ("ns_per_op", "jain", "max_ns")])


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path, comparison(
        {"a": [2e5], "1/2": [3e5]}, show=["jain"],
        edit=lambda row: row.update(note="5 µs; a, b", max_ns=1.125)))


def save(run, change=lambda rows: rows, delimiter=",", encoding="utf-8", **dialect):
    rows = list(csv.reader((run / "e.csv").read_text(encoding="utf-8").splitlines()))
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(change(rows))
    (run / "e.csv").write_bytes(text.getvalue().encode(encoding))


def column(name, spell):
    def change(rows):
        at = rows[0].index(name)
        return rows[:1] + [[*row[:at], spell(row[at]), *row[at + 1:]] for row in rows[1:]]
    return change


def decimal_commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


SAME = {
    "bom": {"encoding": "utf-8-sig"},
    "lf": {"lineterminator": "\n"},
    "cr": {"lineterminator": "\r"},
    "quoted": {"quoting": csv.QUOTE_ALL, "delimiter": ";"},
    "tabs": {"delimiter": "\t"},
    "decimal commas": {"change": decimal_commas},
    "semicolons and decimal commas": {"change": decimal_commas, "delimiter": ";"},
    "six digits": {"change": column("wall_ns", lambda cell: f"{int(cell):.5E}")},
    "decimals on a count": {"change": column("rep", lambda cell: cell + ".00")},
    "reordered": {"change": lambda rows: [row[::-1] for row in rows[:1] + rows[:0:-1]]},
    "empty edges": {"change": lambda rows: [["", *row, "", ""] for row in rows] + [[""] * 27, []]},
    "no last cell": {"change": lambda rows: rows[:1] + [row[:-1] for row in rows[1:]]},
    "capitals": {"change": lambda rows: [[name.upper() for name in rows[0]], *rows[1:]],
                 "delimiter": ";"},
    "title": {"change": lambda rows: [["My run"], [], *rows]},
    "mangled seed and CPUs": {"change": lambda rows: [rows[0] + ["cpus"]] + [
        [*row[:2], "1.91E+09", *row[3:], "01-Mar"] for row in rows[1:]]},
}
REFUSED = {
    "utf-16": ({"encoding": "utf-16"}, "not UTF-8 text; save it as 'CSV UTF-8'"),
    "utf-16 without a mark": ({"encoding": "utf-16-le"}, "UTF-8"),
    "cp1252": ({"encoding": "cp1252"}, "not UTF-8 text"),
    "three digits": ({"change": column("wall_ns", lambda cell: f"{int(cell):.2E}")},
                     "wall_ns '....E.11' was rounded by a spreadsheet"),
    "thousands": ({"change": column("wall_ns", lambda cell: f"{int(cell):,}")}, "thousands sep"),
    "one comma": ({"change": column("max_ns", lambda _: "1,125")}, "thousands sep"),
    "one point": ({"change": column("ops", lambda _: "1.500"), "delimiter": ";"}, "thousands sep"),
    "date": ({"change": column("arm", lambda cell: cell.replace("1/2", "02-Jan"))},
             "arm '02-Jan' is not in study.json; a spreadsheet"),
    "overflow": ({"change": column("wall_ns", lambda _: "####")}, "e.csv:\\d+: wall_ns '####'"),
    "column deleted": ({"change": lambda rows: [row[:7] + row[8:] for row in rows]},
                       "needs one column 'ops'"),
}


@pytest.mark.parametrize("form", SAME)
def test_it_reads_the_same(run, form):
    before = read(run)
    save(run, **SAME[form])
    assert not np.isnan(before).any()
    np.testing.assert_allclose(read(run), before, rtol=5e-6 * (form == "six digits"))


@pytest.mark.parametrize("form", REFUSED)
def test_the_cause_is_named(run, form):
    options, message = REFUSED[form]
    save(run, **options)
    with pytest.raises(BadInput, match=message):
        load(run)
