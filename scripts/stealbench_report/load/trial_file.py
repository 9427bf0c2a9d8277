"""Reads an experiment's CSV file, as the harness wrote it or as a spreadsheet saved it again.

Only the columns that a report uses are checked, so a mangled seed or CPU list does no harm.
"""

import codecs
import csv
import io
import os
import re
from pathlib import Path
from typing import Iterable

import numpy as np
import pandas as pd

from ..errors import BadInput

PLACE = ["comparison", "cell", "arm", "control", "rep"]
REQUIRED = (*PLACE, "status", "ops", "wall_ns")
STATUSES = ("ok", "skipped", "timeout", "crashed", "wrong")
# A spreadsheet's general format keeps six digits, which is far below any noise.
MIN_ROUNDED_DIGITS = 6

_OFTEN_EMPTY = ("", "side_files", "lower_bounds", "est_cycles", "line_ns", "add_ipc",
                "cpu_distance")
_COUNTS = ("iterations", "ops", "wall_ns", "cpu_ns")
_ESCAPED = tuple(f"'{sign}" for sign in "-=+@\t\r")
_NUMBER = r"[-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?"
_GROUPED = r"-?[1-9][0-9]{0,2}(?:[.,'’\s][0-9]{3})+(?:[.,][0-9]+)?"
_PLAINLY = "save it with the number format 0.######, or use the original file"


def named_file(folder: Path, name: str) -> Path:
    """The harness writes names as UTF-8, whatever the locale in which they are read."""
    return folder / os.fsdecode(name.encode("utf-8", "replace"))


def _text(path: Path) -> str:
    try:  # An incremental decoder holds back a last character that was cut in two.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(path.read_bytes())
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text; save it as 'CSV UTF-8' ({error})") from error


def _plain(name: str) -> str:
    return name.strip().lower()


def _records(path: Path, text: str) -> dict[int, list[str]]:
    """By line, from the header on. The separator is what stands beside the header's `control`."""
    found = re.search(r'([,;\t]) *"?control\b|\bcontrol"? *([,;\t])', text, re.IGNORECASE)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))  # A cell can hold a script.
    reader = csv.reader(io.StringIO(text, newline=""),
                        delimiter=found[1] or found[2] if found else ",")
    try:
        rows = {reader.line_num: row for row in reader if "".join(row).strip()}
    except csv.Error as error:
        raise BadInput(f"{path}:{reader.line_num}: {error}") from error
    start = next((line for line, row in rows.items() if "control" in map(_plain, row)), 0)
    return {line: row for line, row in rows.items() if line >= start}


def read_rows(path: Path, names: Iterable[str] = ()) -> pd.DataFrame:
    """Text cells, indexed by line. pandas' reader would pad a short row without a word.

    Columns are named in lower case, except those that `names` spells otherwise.
    """
    text = _text(path) if path.is_file() else ""
    if not re.search("[\r\n]", text):  # Not begun, or cut short inside the header.
        text = ",".join(REQUIRED)
    rows = _records(path, text)
    spelling = {_plain(name): name for name in names}
    header = [spelling.get(_plain(name), _plain(name))
              for name in (rows.pop(min(rows)) if rows else [])]
    for column in (*REQUIRED, *filter(None, header)):
        if header.count(column) != 1:
            raise BadInput(f"{path}: the header needs one column '{column}' and has "
                           f"{header.count(column)}; keep the names as they were, in CSV UTF-8")
    # Some spreadsheets leave out the empty cells that end a row.
    needed = max(i for i, name in enumerate(header) if name not in _OFTEN_EMPTY) + 1
    unfinished = text[-1] not in "\r\n" or text.count('"') % 2
    if rows and unfinished and len(rows[max(rows)]) < len(header):
        del rows[max(rows)]  # The study ended while it wrote this row.
    for line, row in rows.items():
        if not needed <= len(row) <= len(header):
            raise BadInput(f"{path}:{line}: {len(row)} fields, but the header has {len(header)}")
    cells = [[cell[1:] if cell.startswith(_ESCAPED) else cell for cell in row]
             + [""] * (len(header) - len(row)) for row in rows.values()]
    table = pd.DataFrame(cells, index=list(rows), columns=header, dtype=object)
    return table.loc[:, table.columns != ""].copy()


def refuse(path: Path, trials: pd.DataFrame, bad: pd.Series, column: str, problem: str) -> None:
    if bad.any():
        line = bad.idxmax()
        raise BadInput(f"{path}:{line}: {column} '{trials[column][line]}' {problem}")


def read_trials(path: Path, names: Iterable[str] = ()) -> pd.DataFrame:
    """In an order of their own, so that sorting the file changes nothing."""
    trials = read_rows(path, names)
    for column in (*PLACE, "status"):
        trials[column] = trials[column].str.strip()
    for column in ("format", "cell", "control", "rep"):
        if column in trials:
            whole = {cell: int(match[1]) for cell in set(trials[column])
                     if (match := re.fullmatch(r" *([0-9]{1,9})(?:[.,]0{1,2})? *", cell))}
            refuse(path, trials, ~trials[column].isin(whole), column, "is not a whole number")
            trials[column] = np.array([whole[cell] for cell in trials[column]], int)
    refuse(path, trials, trials["control"] > 1, "control", "is neither 0 nor 1")
    refuse(path, trials, ~trials["status"].isin(STATUSES), "status",
           f"is not one of {', '.join(STATUSES)}")
    refuse(path, trials, trials.duplicated(PLACE), "rep", "repeats an earlier trial")
    if "note" not in trials:
        trials["note"] = ""
    return trials.sort_values(PLACE)


def respell_numbers(path: Path, trials: pd.DataFrame, columns: Iterable[str]) -> None:
    """Gives these columns decimal points, or refuses what could be read in two ways."""
    # Most columns hold only whole numbers, which need no look.
    columns = [column for column in columns if column in trials and trials[column].dtype == object
               and re.search("[^0-9]", "".join(trials[column]))]
    cells = {column: trials[column].str.strip() for column in columns}
    commas = any(re.fullmatch(_NUMBER, cell) and "," in cell and not re.fullmatch(_GROUPED, cell)
                 for column in columns for cell in cells[column] if cell)
    for column, text in cells.items():
        number, grouped = (text.str.fullmatch(form).astype(bool) for form in (_NUMBER, _GROUPED))
        # 1,234 is a fraction only where commas are decimal marks, and 1.234 where they are not.
        fraction = number & (text.str.contains(",") == commas) & (column not in _COUNTS)
        refuse(path, trials, grouped & ~fraction, column,
               f"seems to have thousands separators; {_PLAINLY}")
        refuse(path, trials, ~number & (text != ""), column, "is not a number")
        # The harness writes a small e, and all the digits.
        rounded = text.str.contains("E").astype(bool)
        if all(len(re.sub("E.*|[^0-9]", "", cell)) < MIN_ROUNDED_DIGITS for cell in text[rounded]):
            refuse(path, trials, rounded, column, f"was rounded by a spreadsheet; {_PLAINLY}")
        trials[column] = text.str.replace(",", ".", regex=False)
