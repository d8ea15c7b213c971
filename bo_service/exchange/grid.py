"""Delimited text as named columns of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bo_service.core.errors import InputError

DELIMITERS = ",;\t|"
SAMPLE_ROWS = 100
Row = tuple[int, list[str]]
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.I)
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "avg"}


@dataclass(frozen=True)
class Grid:
    """`lines` holds the line of the file on which each row starts."""

    columns: dict[str, Sequence[str]]
    lines: Sequence[int]
    delimiter: str
    title_rows: int

    def place(self, column: str, row: int) -> str:
        cell = self.columns[column][row].strip()
        return f"line {self.lines[row]}, column {column}: {cell[:60]!r}"


def read_grid(text: str) -> Grid:
    delimiter, at = _dialect(text)
    rows = islice(_rows(text, delimiter, strict=True), at, None)
    header_line, first = next(rows)
    header = [name.strip() for name in first]
    width = max(i for i, name in enumerate(header) if name) + 1
    lines, body = [], []
    for line, cells in rows:
        if len(cells) < width or (len(cells) > width and "".join(cells[width:]).strip()):
            raise InputError(
                f"line {line} has {len(cells)} cells, but the header on line {header_line} names "
                f"{width}. Give the row one cell a column, with quotes around a cell that holds "
                f"{delimiter!r}; or delete the line if it is no run."
            )
        # Files that were joined repeat their header.
        if cells != first:
            lines.append(line)
            body.append(cells)
    if not body:
        raise InputError(f"there are no rows under the header on line {header_line}. Add the runs.")
    columns: dict[str, Sequence[str]] = {}
    for i, (name, column) in enumerate(zip(header[:width], zip(*body, strict=False), strict=False)):
        if name in columns:
            raise InputError(f"line {header_line}: two columns are named {name}. Rename one.")
        if name:
            columns[name] = column
        # pandas leaves its index, the first column, without a name.
        elif i and "".join(column).strip():
            raise InputError(f"line {header_line}: column {i + 1} has no name. Give it one.")
    _refuse_footer(lines[-1], body)
    return Grid(columns, lines, delimiter, at)


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    """The rows that hold anything."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"line {line}: {error}. Close each quote, write a quote inside a cell twice, "
                f"and keep cells under {csv.field_size_limit():,} characters."
            ) from None


def _dialect(text: str) -> tuple[str, int]:
    """The delimiter under which most rows fit a header, and that header's place among the rows."""
    fits = []
    for delimiter in DELIMITERS:
        sample = [
            cells for _, cells in islice(_rows(text[:2_000_000], delimiter, False), SAMPLE_ROWS)
        ]
        if (at := _header(sample)) is not None:
            width = len(sample[at])
            fitting = sum(len(cells) >= width for cells in sample[at + 1 :])
            fits.append((fitting, width, delimiter, at))
    if not fits:
        raise InputError(
            "no header was found. A table needs a row of column names above its runs, with commas, "
            "semicolons or tabs between them."
        )
    return max(fits, key=lambda fit: fit[:2])[2:]


def _header(sample: Sequence[list[str]]) -> int | None:
    """The first row of names that is as full as the rows usually are; a title is emptier."""
    filled = [[cell.strip() for cell in cells if cell.strip()] for cells in sample]
    worded = [
        at
        for at, cells in enumerate(filled)
        if len(cells) > 1
        and not cells[0].startswith("# ")
        and not any(map(_NUMBER.fullmatch, cells))
    ]
    if not worded:
        return None
    sizes = Counter(len(cells) for cells in filled[worded[0] :] if len(cells) > 1)
    usual = max(sizes, key=lambda size: (sizes[size], size))
    full = (at for at in worded if len(filled[at]) + (not sample[at][0].strip()) >= usual)
    return next(full, worded[0])


def _refuse_footer(line: int, body: Sequence[list[str]]) -> None:
    (at, cell), *rest = ((i, cell.strip()) for i, cell in enumerate(body[-1]) if cell.strip())
    summary = cell.lower().rstrip(":") in _SUMMARIES or not (rest or _NUMBER.fullmatch(cell))
    if summary and not any(cells[at] == body[-1][at] for cells in body[:-1]):
        raise InputError(f"line {line}: {cell[:60]!r} starts a summary or a note. Delete the line.")
