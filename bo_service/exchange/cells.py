"""A table's cells as numbers and other values."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bo_service.core.errors import InputError
from bo_service.core.space import is_number
from bo_service.exchange.findings import UnsettledError
from bo_service.exchange.grid import Grid

# A cell with no value. None is a value: a parameter may be None.
BLANK: Any = object()
# Spreadsheets keep a cell that starts with this as text.
TEXT_MARK = "'"
_WORDS = {
    **dict.fromkeys(("", "-", "–", "—", "na", "n/a", "<na>"), BLANK),
    **dict.fromkeys(("#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?"), BLANK),
    **dict.fromkeys(("inf", "+inf", "infinity", "∞"), math.inf),
    **dict.fromkeys(("-inf", "-infinity", "-∞"), -math.inf),
    **{"nan": math.nan, "true": True, "false": False, "null": None},
}
_SPACERS = " \u00a0\u202f'’"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: ".", **dict.fromkeys(other + _SPACERS)})
    for mark, other in (".,", ",.")
}
_ALMOST_A_NUMBER = re.compile(r"(.*\s)?\W*\d")
_WITH_A_UNIT = re.compile(r"[-+]?[$€£]\s*[-+]?[\d.,]+|[-+]?[\d.,]+\s*[%$€£]")


def parse(cell: str, decimal: str) -> Any:
    text = cell.strip()
    if _NUMBER[decimal].fullmatch(signed := text.replace("−", "-")):
        plain = signed.translate(_PLAIN[decimal])
        return int(plain) if len(plain) < 100 and plain.lstrip("+-").isdigit() else float(plain)
    if text.startswith(("[", "{")):
        try:
            return json.loads(text, parse_constant=str)
        except ValueError:
            return text
    # Python writes None; "none" is more often the name of a choice.
    return None if text == "None" else _WORDS.get(text.lower(), text)


def reads_as_text(text: str) -> bool:
    """Whether a cell that holds this text comes back as it is, under either decimal mark."""
    return parse(text, ".") == text == parse(text, ",") and not _ALMOST_A_NUMBER.match(text)


def decimal_mark(grid: Grid, columns: Iterable[str]) -> str:
    """The mark that the cells prove: 0,5 and 1.5 can be read in only one way, and 1,234 in two."""
    proof: dict[str, str] = {}
    doubt: dict[str, str] = {}
    for name in columns:
        cells = grid.columns[name]
        if "." in proof and "," not in "".join(cells):
            continue
        for cell in dict.fromkeys(cells):
            if ("," in cell and "," not in proof) or ("." in cell and "." not in proof):
                text = cell.strip().replace("−", "-")
                marks = [mark for mark in ".," if _NUMBER[mark].fullmatch(text)]
                if marks:
                    key = marks[0] if len(marks) == 1 else "," if "," in cell else "."
                    if key not in (seen := proof if len(marks) == 1 else doubt):
                        seen[key] = grid.place(name, cells.index(cell))
    if len(proof) == 1:
        return next(iter(proof))
    if proof:
        cause = f"{proof['.']} has a decimal point, but {proof[',']} a decimal comma"
    elif "," in doubt or (doubt and grid.delimiter == ";"):
        cause = f"{doubt.get(',') or doubt['.']} may have a decimal mark or a thousands separator"
    else:
        return "."
    raise UnsettledError(
        f"{cause}. Mend the cells, or name the decimal mark with --decimal:",
        [["--decimal", "."], ["--decimal", ","]],
    )


@dataclass(frozen=True)
class Cells:
    """`exact` is for our own exports, which mark odd text and keep each number's type."""

    grid: Grid
    decimal: str
    exact: bool = False
    _parsed: dict[str, list[Any]] = field(default_factory=dict)

    def values(self, column: str) -> list[Any]:
        if column not in self._parsed:
            cells = self.grid.columns[column]
            known = {cell: self._parse(cell) for cell in dict.fromkeys(cells)}
            self._parsed[column] = [known[cell] for cell in cells]
        return list(self._parsed[column])

    def numbers(self, column: str) -> list[Any]:
        """A float or BLANK for each row."""
        values = self.values(column)
        for row, value in enumerate(values):
            if isinstance(value, int | float):
                values[row] = float(value)
            elif value is BLANK or value is None or str(value).lower() == "none":
                values[row] = BLANK
            else:
                raise self._not_a_number(column, row)
        return values

    def parameters(self, column: str) -> list[Any]:
        values = self.values(column)
        for row, value in enumerate(values):
            if isinstance(value, float) and not math.isfinite(value):
                values[row] = BLANK if math.isnan(value) else str(value)
        self._check_text(column, values)
        if self.exact:
            return values
        numbers = [value for value in values if is_number(value)]
        # pandas often writes whole numbers as 64.0, and spreadsheets write 1.0 as 1.
        kind = float if any(number % 1 for number in numbers) else int
        return [kind(value) if is_number(value) else value for value in values]

    def _parse(self, cell: str) -> Any:
        return cell[1:] if self.exact and cell.startswith(TEXT_MARK) else parse(cell, self.decimal)

    def _check_text(self, column: str, values: list[Any]) -> None:
        """A mistyped number or choice would otherwise become a choice of its own."""
        has_numbers = any(map(is_number, values))
        cells = self.grid.columns[column]
        spellings: dict[str, str] = {}
        for cell, text in dict(zip(cells, values, strict=True)).items():
            if not isinstance(text, str) or (self.exact and cell.startswith(TEXT_MARK)):
                continue
            if _WITH_A_UNIT.fullmatch(text) or (has_numbers and _ALMOST_A_NUMBER.match(text)):
                raise self._not_a_number(column, cells.index(cell))
            if (first := spellings.setdefault(text.lower(), text)) != text and not self.exact:
                raise InputError(
                    f"{self.grid.place(column, cells.index(cell))} differs from {first!r} only "
                    "in letter case. Spell them alike."
                )

    def _not_a_number(self, column: str, row: int) -> InputError:
        return InputError(
            f"{self.grid.place(column, row)} is not a number. Write it like 1{self.decimal}5, "
            "with no unit or % sign, or leave the cell blank."
        )
