"""Parameter values as the GP's inputs, and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_service.core.history import History
from bo_service.core.space import (
    Parameter,
    Params,
    is_number,
    parents_first,
    value_key,
    wanted_values,
)
from bo_service.core.statistics import Array

# A point's entry for one parameter is a place in the axis's list of values, or one of these.
IN_RANGE, OFF = -1, -2
ALSO_SHARE = 0.15
Places = NDArray[np.int64]


@dataclass(frozen=True)
class Points:
    """`points x parameters`. Where a place is IN_RANGE, the position says where, from 0 to 1."""

    places: Places
    positions: Array

    def __getitem__(self, rows: Any) -> "Points":
        return Points(self.places[rows], self.positions[rows])

    def __add__(self, other: "Points") -> "Points":
        return Points(
            np.vstack([self.places, other.places]), np.vstack([self.positions, other.positions])
        )

    def __len__(self) -> int:
        return len(self.places)


class Axis:
    """One parameter's columns: a position, then a flag for each value that has no place in order.

    `seen` may hold values from earlier editions that the parameter no longer offers.
    """

    def __init__(self, entry: Parameter, seen: Sequence[Any]) -> None:
        self.entry, self.offered = entry, len(entry.points)
        self.ranged = entry.choices is None
        odd = [value for value in seen if not (self.ranged and self._on_scale(value))]
        self.values = list({value_key(value): value for value in [*entry.points, *odd]}.values())
        self.place = {value_key(value): i for i, value in enumerate(self.values)}
        count = len(self.values)
        if self.ranged:
            # Each whole number gets a cell of its own, so the ends are as likely as the rest.
            low, high = entry.bounds
            margin = 0.5 if entry.type == "int" else 0.0
            self._low, self._high = self._scale(low - margin), self._scale(high + margin)
            edges = [
                float(np.clip(self.position(v), 0, 1))
                if self._on_scale(v)
                else 0.0
                if is_number(v)
                else 0.5
                for v in self.values
            ]
            table = np.column_stack([edges, np.eye(count)])
        elif count <= 2 or all(map(is_number, self.values)):
            ranks = np.argsort(np.argsort(self.values)) if count > 2 else np.arange(count)
            table = ranks[:, None] / max(1, count - 1)
        else:
            table = np.column_stack([np.full(count, 0.5), np.eye(count) / math.sqrt(2)])
        # Two more rows, which the places OFF and IN_RANGE index from the end.
        neutral = np.eye(1, table.shape[1]) / 2
        self.table = np.vstack([table, neutral, neutral])

    def _scale(self, value: Any) -> Any:
        return np.log(value) if self.entry.log else value

    def _on_scale(self, value: Any) -> bool:
        return is_number(value) and (value > 0 or not self.entry.log)

    def position(self, value: Any) -> Any:
        return (self._scale(value) - self._low) / (self._high - self._low)

    def numbers(self, positions: Array) -> Array:
        scaled = self._low + positions * (self._high - self._low)
        numbers = np.exp(scaled) if self.entry.log else scaled
        low, high = self.entry.bounds
        if self.entry.type == "int":
            return np.asarray(np.round(numbers).clip(low, high))
        return np.where(
            positions <= 0, low, np.where(positions >= 1, high, numbers.clip(low, high))
        )

    def spread(self, units: Array) -> tuple[Places, Array]:
        """Uniform numbers as places and positions. The `also` points take the lowest share."""
        share = min(0.5, ALSO_SHARE * self.offered) if self.ranged else 1.0
        places = np.minimum(units / (share or 1) * self.offered, self.offered - 1).astype(np.int64)
        positions = ((units - share) / ((1 - share) or 1)).clip(0, 1)
        return np.where(units < share, places, IN_RANGE), positions


def middle_of(entry: Parameter) -> Any:
    """The middle of a range on its own scale, or the first choice."""
    if entry.choices is not None:
        return entry.choices[0]
    return entry.cast(float(Axis(entry, []).numbers(np.array(0.5))))


class Encoding:
    """The axes of today's parameters, then those of parameters that an edit has fixed."""

    def __init__(self, history: History) -> None:
        self.definition = definition = history.definition
        self.tuned = len(definition.space)
        space = dict(definition.space)
        for edition in reversed(history.editions):
            space |= {n: p for n, p in edition.definition.space.items() if n not in space}
        self.names = list(space)
        self._fixed = {
            name: definition.settings[name] for name in space if name in definition.settings
        }
        rows = [{**self._fixed, **trial.values} for trial in history.trials] or [self._fixed]
        self.axes = [
            Axis(entry, [row[name] for row in (self._fixed, *rows) if name in row])
            for name, entry in space.items()
        ]
        widths = [axis.table.shape[1] for axis in self.axes]
        self.starts = np.cumsum([0, *widths[:-1]])
        # An axis's position has one length scale, and its flags share another.
        labels = [
            f"{name}{'' if column == 0 else ' (listed)'}"
            for name, width in zip(space, widths, strict=True)
            for column in range(width)
        ]
        self.labels = list(dict.fromkeys(labels))
        self.groups = np.array([self.labels.index(label) for label in labels])
        self.tried = self.locate([trial.values for trial in history.trials])
        self._blank = self.locate([{}])

    def locate(self, rows: Sequence[Params]) -> Points:
        places = np.full((len(rows), len(self.axes)), OFF)
        positions = np.full(places.shape, 0.5)
        for column, (name, axis) in enumerate(zip(self.names, self.axes, strict=True)):
            source = rows if name not in self._fixed else [{**self._fixed, **row} for row in rows]
            given = [i for i, row in enumerate(source) if name in row]
            places[given, column] = [
                axis.place.get(value_key(source[i][name]), IN_RANGE) for i in given
            ]
            if ranged := np.flatnonzero(places[:, column] == IN_RANGE).tolist():
                numbers = np.array([source[i][name] for i in ranged], dtype=float)
                positions[ranged, column] = axis.position(numbers).clip(-100, 100)
        return Points(places, positions)

    def spread(self, units: Array) -> Points:
        """`points x tuned` uniform numbers as points. Apply `settle` before using them."""
        points = self._blank[np.zeros(len(units), dtype=int)]
        for column, axis in enumerate(self.axes[: self.tuned]):
            points.places[:, column], points.positions[:, column] = axis.spread(units[:, column])
        return points

    def settle(self, points: Points) -> Points:
        """Round whole numbers, and switch off the parameters whose `when` is not met."""
        places, positions = points.places.copy(), points.positions.copy()
        space, settings = self.definition.space, self.definition.settings
        conditional = any(entry.when for entry in space.values())
        for name in parents_first(space) if conditional else space:
            column = self.names.index(name)
            axis = self.axes[column]
            if axis.entry.type == "int" and axis.ranged:
                numbers = axis.numbers(positions[:, column])
                positions[:, column] = axis.position(numbers)
            for value, place in axis.place.items() if axis.ranged else ():
                if axis.entry.in_range(value):
                    same = (places[:, column] == IN_RANGE) & (
                        axis.numbers(positions[:, column]) == value
                    )
                    places[same, column] = place
            for parent, wanted in axis.entry.when.items():
                keys = [value_key(value) for value in wanted_values(wanted)]
                if parent in space:
                    at = self.names.index(parent)
                    met = np.isin(places[:, at], [self.axes[at].place[key] for key in keys])
                else:
                    met = np.full(len(places), value_key(settings[parent]) in keys)
                places[~met, column] = OFF
        return Points(places, positions)

    def features(self, points: Points) -> Array:
        """`points x columns`."""
        features = np.hstack([axis.table[points.places[:, i]] for i, axis in enumerate(self.axes)])
        ranged = points.places == IN_RANGE
        features[:, self.starts] = np.where(ranged, points.positions, features[:, self.starts])
        return features

    def params(self, points: Points, row: int = 0) -> dict[str, Any]:
        params = {}
        for column, axis in enumerate(self.axes[: self.tuned]):
            place = points.places[row, column]
            if place == IN_RANGE:
                number = float(axis.numbers(points.positions[row, column]))
                params[self.names[column]] = axis.entry.cast(number)
            elif place != OFF:
                params[self.names[column]] = axis.values[place]
        return params
