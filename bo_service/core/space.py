"""Parameters and the values that they may take."""

import json
import math
from collections.abc import Hashable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, Self, TypeGuard

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bo_service.core.errors import suggest

Params = Mapping[str, Any]
MAX_CHOICES = 1000


class Section(BaseModel):
    """A table of a study file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True
    )


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def value_key(value: Any) -> Hashable:
    """Equal for equal parameter values: 1 and 1.0 are the same, 1 and true are not."""
    if type(value) is float or is_number(value):
        return value
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else (value,)


def params_key(params: Params) -> Hashable:
    return frozenset((name, value_key(value)) for name, value in params.items())


class Parameter(Section):
    """A range with optional extra points, or a list of choices."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    type: Literal["float", "real", "int"] = "float"
    also: list[Any] = Field(default=[], max_length=MAX_CHOICES)
    choices: list[Any] | None = Field(default=None, max_length=MAX_CHOICES)
    when: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices is None:
            self._check_range()
        elif self.also or self.log or self.low is not None or self.high is not None:
            raise ValueError("choices cannot be mixed with low, high, log or also. Keep one kind.")
        elif not self.choices:
            raise ValueError("choices is empty. List at least one value.")
        points = self.points
        if any(is_number(point) and not abs(point) < 1e300 for point in points):
            raise ValueError(
                "nan, inf and numbers past 1e300 cannot be tried. "
                'Use a large number, or the text "inf".'
            )
        if len({value_key(point) for point in points}) < len(points):
            raise ValueError("a value is listed twice. Remove the repeat.")
        return self

    def _check_range(self) -> None:
        if self.low is None or self.high is None:
            absent = " and ".join(end for end in ("low", "high") if getattr(self, end) is None)
            raise ValueError(f"no value for {absent}: give both low and high, or choices = [...].")
        if self.low >= self.high:
            raise ValueError(
                f"low ({self.low:g}) must be below high ({self.high:g}). "
                "Swap them, or put a fixed value under [settings]."
            )
        if self.log and self.low <= 0:
            start = 1 if self.type == "int" else min(0.001, self.high / 1000)
            remedy = f"Use low = {start:g} and also = [0]." if self.high > 0 else "Remove log."
            raise ValueError(f"a log range cannot start at {self.low:g}. {remedy}")
        if not math.isfinite(self.high - self.low):
            raise ValueError("the range is too wide to compute with. Narrow it.")
        numbers = [self.low, self.high, *filter(is_number, self.also)]
        if self.type == "int" and any(number % 1 or abs(number) > 2**53 for number in numbers):
            raise ValueError('type = "int" needs whole numbers up to 2^53. Round them.')

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of a range, in the parameter's own type."""
        assert self.low is not None and self.high is not None
        return self.cast(self.low), self.cast(self.high)

    @property
    def points(self) -> list[Any]:
        """The listed values: the choices, or a range's `also` points."""
        return self.choices if self.choices is not None else [self.cast(v) for v in self.also]

    @property
    def extremes(self) -> list[Any]:
        """The listed values, and both ends of a range."""
        return [*self.points, *(self.bounds if self.choices is None else ())]

    @property
    def size(self) -> float:
        """How many values there are; infinite for a real range."""
        if self.choices is not None:
            return len(self.choices)
        if self.type != "int":
            return math.inf
        low, high = self.bounds
        return high - low + 1 + sum(not self.in_range(point) for point in self.points)

    def cast(self, value: Any) -> Any:
        if self.choices is not None or not is_number(value):
            return value
        return round(value) if self.type == "int" else float(value)

    def in_range(self, value: Any) -> bool:
        if self.low is None or self.high is None or not is_number(value):
            return False
        return self.low <= value <= self.high and not (self.type == "int" and value % 1)

    def holds(self, value: Any) -> bool:
        return self.in_range(value) or value_key(value) in map(value_key, self.points)

    def applies(self, values: Params) -> bool:
        """Whether `when` is met by the other parameters and settings."""
        return all(
            name in values and value_key(values[name]) in map(value_key, wanted_values(wanted))
            for name, wanted in self.when.items()
        )


Space = Mapping[str, Parameter]


def wanted_values(wanted: Any) -> list[Any]:
    """The values that satisfy one entry of `when`."""
    return wanted if isinstance(wanted, list) else [wanted]


def parents_first(space: Space) -> list[str]:
    """The parameters' names, each after those that its `when` mentions."""
    order = TopologicalSorter({name: list(entry.when) for name, entry in space.items()})
    return [name for name in order.static_order() if name in space]


def active(space: Space, settings: Params, values: Params) -> dict[str, Any]:
    """`values` without the parameters that their `when` switches off."""
    if not any(entry.when for entry in space.values()):
        return {name: values[name] for name in space if name in values}
    known = dict(settings)
    for name in parents_first(space):
        if name in values and space[name].applies(known):
            known[name] = values[name]
    return {name: known[name] for name in space if name in known}


def check_conditions(space: Space, settings: Params) -> None:
    for name, entry in space.items():
        for parent, wanted in entry.when.items():
            place = f"[space] {name}: when names {parent}"
            if parent in settings:
                continue
            if parent not in space:
                hint = suggest(parent, [*space, *settings])
                raise ValueError(f"{place}, which is no parameter or setting. {hint}")
            listed = space[parent].points
            values = wanted_values(wanted)
            if not values or not set(map(value_key, values)) <= set(map(value_key, listed)):
                raise ValueError(
                    f"{place} = {json.dumps(wanted)}, which is not among its choices or also "
                    f"points. Use one of: {json.dumps(listed)}."
                )
    try:
        parents_first(space)
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise ValueError(f"[space]: when goes in a circle ({circle}). Remove one.") from None
