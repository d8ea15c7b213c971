"""Optuna's distributions as parameters."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from bo_service.core.space import is_number
from bo_service.exchange.inference import Written, distinct, ranged, storable

MAX_STEPS = 200


@dataclass(frozen=True)
class Distribution:
    choices: Sequence[Any] | None = None
    low: float = 0.0
    high: float = 0.0
    whole: bool = False
    log: bool = False
    step: float | None = None

    @classmethod
    def read(cls, text: str) -> "Distribution":
        """Before Optuna 3, a class's name said whether it was logarithmic, and a step was `q`."""
        written = json.loads(text)
        name, given = written["name"], written["attributes"]
        if name == "CategoricalDistribution":
            return cls([storable(choice) for choice in given["choices"]])
        whole, step = name.startswith("Int"), given.get("step", given.get("q"))
        log = given.get("log", "Log" in name)
        return cls(
            None, given["low"], given["high"], whole, log, None if whole and step == 1 else step
        )

    def value(self, stored: float) -> Any:
        """The store holds a choice by its position, and every number as a float."""
        if self.choices is not None:
            return self.choices[int(stored)]
        return int(stored) if self.whole else stored

    @property
    def points(self) -> Sequence[Any] | None:
        """Every value, where they are few enough to list."""
        if not self.step or (self.high - self.low) / self.step > MAX_STEPS:
            return self.choices
        count = round((self.high - self.low) / self.step) + 1
        return [self.value(_tidy(self.low + i * self.step)) for i in range(count)]


def parameter(distributions: Collection[Distribution], tried: Sequence[Any]) -> Written:
    """One parameter that holds all that its distributions did, as a script may change them."""
    points = [point for each in distributions for point in each.points or ()]
    ranges = [each for each in distributions if each.points is None]
    if not ranges:
        if any(each.step for each in distributions):
            # Steps add up with rounding errors, and a choice must equal the value that was tried.
            seen = [value for value in distinct(tried) if is_number(value)]
            taken = set(map(_tidy, seen))
            numbers = [p for p in points if is_number(p) and _tidy(p) not in taken]
            points = [*sorted(seen + numbers), *(p for p in points if not is_number(p))]
        return {"choices": distinct(points)}
    low, high = min(each.low for each in ranges), max(each.high for each in ranges)
    whole = all(each.whole for each in ranges) and not any(is_number(p) and p % 1 for p in points)
    if low == high:
        return {"choices": distinct([low, *points])}
    entry = ranged(low, high, whole, low > 0 and ranges[-1].log)
    also = distinct(p for p in points if not (is_number(p) and low <= p <= high))
    return entry | ({"also": also} if also else {})


def _tidy(number: float) -> float:
    return float(f"{number:.13g}") if abs(number) > 1e-15 else 0.0
