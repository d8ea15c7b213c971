"""A file's values by role, and how to turn them into numbers while naming the row at fault."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bo_agents.arrays import Bools, Doubles
from bo_agents.logs.log import LogError, check_size
from bo_agents.logs.roles import listed

FLAG_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n"), False),
}
# Sums of squares must stay finite in single precision.
LARGEST = 1e18


@dataclass
class Rows:
    format: str
    values: Mapping[str, NDArray[Any]]  # by name; each has a first axis of rows
    roles: Mapping[str, Sequence[str]]
    place: Callable[[int], str]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in (name for names in self.roles.values() for name in names):
            if (shape := self.values[name].shape)[:1] != (len(self),):
                raise LogError(
                    f"row {min((*shape, 0)[0], len(self))}: {name} has the shape {shape}, but "
                    f"there are {len(self):,} actions. Save one row of each for every transition."
                )
        if not len(self):
            raise LogError("there are no rows. Save at least one episode.")

    def __len__(self) -> int:
        return int((*self.values[self.roles["action"][0]].shape, 0)[0])

    def refuse(self, faulty: Bools | np.bool_, why: Callable[[int], str]) -> None:
        if faulty.any():
            row, more = int(faulty.argmax()), int(faulty.sum()) - 1
            others = f" {more:,} more rows have this fault." if more else ""
            raise LogError(f"{self.place(row)}: {why(row)}{others}")

    def single(self, role: str) -> NDArray[Any]:
        """`rows`. A missing value is refused."""
        names = self.roles[role]
        if len(names) > 1 or self.values[names[0]].size != len(self):
            self._refuse_width(role)
        values = self.values[names[0]].reshape(-1)
        self.refuse(pd.isna(values), lambda _: f"{names[0]} is empty or NaN. Fill it in.")
        return values

    def numbers(self, role: str) -> Doubles:
        """`rows x columns`, all finite."""
        return np.concatenate([self._numbers(name) for name in self.roles[role]], axis=1)

    def number(self, role: str) -> Doubles:
        """`rows`, all finite."""
        if (values := self.numbers(role)).shape[1] != 1:
            self._refuse_width(role)
        return values[:, 0]

    def flags(self, role: str) -> Bools:
        """`rows`; all false where the file has no such column."""
        if role not in self.roles:
            return np.zeros(len(self), np.bool_)
        codes, distinct = pd.factorize(self.single(role))
        meanings = [FLAG_WORDS.get(str(value).strip().lower()) for value in distinct]
        self.refuse(
            np.array([meaning is None for meaning in meanings])[codes],
            lambda row: (
                f"{self.roles[role][0]} is {str(distinct[codes[row]])!r}. Write 1 or 0, "
                "or true or false."
            ),
        )
        return np.array(meanings, np.bool_)[codes]

    def _numbers(self, name: str) -> Doubles:
        written = self.values[name].reshape(len(self), -1)
        check_size(*written.shape)
        if written.dtype.kind in "biuf":
            values = written.astype(np.float64, copy=False)
        else:
            text = pd.Series(written.ravel()).astype(str).str.strip().str.replace("−", "-")
            values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            values = values.reshape(written.shape)
        faulty = ~(abs(values) <= LARGEST)

        def why(row: int) -> str:
            value = written[row, faulty[row].argmax()]
            shown = "empty or NaN" if pd.isna(value) else repr(str(value)[:40])
            return f"{name} is {shown}. Write a plain number within ±1e18, or remove the episode."

        self.refuse(faulty.any(axis=1), why)
        return values

    def _refuse_width(self, role: str) -> NoReturn:
        raise LogError(
            f"{self.place(0)}: {listed(self.roles[role])} has several values in a row, and {role} "
            "needs one. Keep one, or name it with the setting columns."
        )
