"""CSV and its relatives, as pandas and spreadsheets save them."""

import csv
import gzip
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bo_agents.logs.log import MAX_CELLS, LogError, check_size
from bo_agents.logs.roles import Columns, assign, listed
from bo_agents.logs.rows import Rows

HEAD_LINES = 200
SEPARATORS = ",;\t| "
# 0,25 or 1,5 or 1,2345, none of which a thousands separator can explain.
DECIMAL_COMMA = re.compile(r"(?<![\d.])(0,\d+|\d+,(\d{1,2}|\d{4,}))(?![\d.,])")
VECTOR = r"(?s)^\s*(?:array\(|tensor\()?[\[(](.*?)[\])](?:,\s*dtype=[\w.]+)?\)?\s*$"
TOO_MANY_CELLS = "it has more cells than the header. Quote any cell that holds the separator."


def read_table(path: Path, columns: Columns) -> Rows:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # A note in another encoding does no harm: only names and numbers are used.
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        head = list(islice(file, HEAD_LINES))
        titles, separator, names = _header(head, columns)
        roles = assign(names, columns)
        used = [name for held in roles.values() for name in held]
        if twice := [name for name in used if names.count(name) > 1]:
            raise LogError(f"line {titles + 1}: two columns are named {twice[0]}. Rename one.")
        cells = csv.reader(head[titles + 1 :], delimiter=separator)
        comma = any(DECIMAL_COMMA.match(cell.strip(" -")) for row in cells for cell in row)
        file.seek(0)
        for _ in range(titles + 1):
            file.readline()
        frame = _parse(file, titles, separator, "," if comma else ".", len(names))

    frame.columns = pd.Index([*names, "beyond the header"])
    frame = frame.dropna(how="all")
    if frame[used[0]].dtype.kind == "O":
        frame = frame[frame[used[0]].fillna("").astype(str).str.strip() != used[0]]
    lines = frame.index.to_numpy() + titles + 2
    values = {name: frame[name].to_numpy() for name in used}
    rows = Rows("CSV", values, roles, lambda row: f"line {lines[row]}")
    rows.refuse(frame.iloc[:, -1].notna().to_numpy(), lambda _: TOO_MANY_CELLS)
    for name in used:
        values[name] = _unpack(rows, name)
    if comma:
        rows.notes.append("Numbers are read with a decimal comma.")
    if unused := [name for name in names if name and name not in used]:
        rows.notes.append(f"Columns left out: {listed(unused)}. The setting columns can name them.")
    return rows


def _header(head: Sequence[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The first line that names what a log needs; failing that, the first of the widest."""
    if any("\0" in line for line in head):
        raise LogError("this is not UTF-8 text, NPZ or HDF5. Save it as CSV UTF-8.")
    widest: tuple[int, str, list[str]] = (0, ",", [])
    for number, line in enumerate(head[:30]):
        for separator in SEPARATORS:
            cells = next(csv.reader([line.lstrip("# ")], delimiter=separator), [])
            names = [cell.strip() for cell in cells]
            try:
                assign(names, columns)
            except LogError:
                if separator != " " and sum(map(bool, names)) > sum(map(bool, widest[2])):
                    widest = (number, separator, names)
            else:
                return number, separator, names
    if not widest[2]:
        raise LogError("the file is empty. Save a header and a row for each transition.")
    return widest


def _parse(file: Any, titles: int, separator: str, decimal: str, width: int) -> pd.DataFrame:
    """With one column to spare, in which a row that is too long shows."""
    try:
        frame: pd.DataFrame = pd.read_csv(
            file,
            sep=separator,
            decimal=decimal,
            header=None,
            names=range(width + 1),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=["", "nan", "NaN", "NA", "N/A", "#N/A", "null", "NULL"],
            nrows=3 * MAX_CELLS // width,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise LogError(f"line {int(found[1]) + titles + 1}: {TOO_MANY_CELLS}") from None
        raise LogError(f"it cannot be read as a table ({error}). Check its quotes.") from None
    if len(frame) == 3 * MAX_CELLS // width:
        check_size(len(frame), width)
    if len(frame) and not isinstance(frame.index, pd.RangeIndex):
        raise LogError(f"line {titles + 2}: {TOO_MANY_CELLS}")
    return frame


def _unpack(rows: Rows, name: str) -> NDArray[Any]:
    """Cells such as "[0.1 0.2]", which is how pandas saves a column of arrays."""
    values = rows.values[name]
    # Accountants write −5 as (5), which must not be read as a vector that holds 5.
    if not re.match(VECTOR, str(values[0])) or re.match(r"\s*\([^,]*\)", values[0]):
        return values
    inside = pd.Series(values).str.extract(VECTOR, expand=False).fillna("")
    parts = inside.str.replace(",", " ").str.split()
    sizes = parts.map(len).to_numpy()
    rows.refuse(
        sizes != sizes[0],
        lambda row: (
            f"{name} has {sizes[row]} values, and {sizes[0]} above. Make them equally long."
        ),
    )
    return np.array(parts.to_list(), dtype=object)
