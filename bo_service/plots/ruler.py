"""Where a parameter's values lie along one side of a panel.

A range, or a list of choices, runs from 0 to 1. Values that have no place in it (`also` points and
"unused") each get a strip of their own below 0, so that nothing is drawn between them.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_service.core.space import Params, is_number, value_key
from bo_service.core.statistics import Array
from bo_service.plots.chart import PLACES, Scale
from bo_service.plots.limits import round_numbers
from bo_service.plots.slicing import Sweep
from bo_service.plots.wording import label

STRIP, GAP = 0.11, 0.035
MAX_TICKS = 16
# The width of a tick label's character, as a share of the range.
CHARACTER = 0.035
UNUSED = "unused"
Trace = tuple[Array, NDArray[np.int64]]


@dataclass(frozen=True)
class Strip:
    """The sweep's `entries`, side by side. Only a `smooth` one has values between its places."""

    entries: slice
    places: Array
    edges: Array
    smooth: bool = False

    @property
    def centres(self) -> Array:
        """Of the cells as a page is given them, whose edges are rounded."""
        return _halfway(self.edges.round(PLACES))

    def trace(self) -> Trace:
        """Places for a line, and the entry at each. Separate values are drawn as level steps."""
        indices = np.arange(self.entries.start, self.entries.stop)
        if self.smooth:
            return self.places, indices
        # A step's ends stop just short of its edges, so that each has a place of its own to name.
        inset = np.diff(self.edges)[:, None] * [1e-3, -1e-3]
        return self.edges.repeat(2)[1:-1] + inset.ravel(), indices.repeat(2)


class Ruler:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        apart = sweep.unused + (len(sweep.listed) if sweep.numbers else 0)
        squeeze = min(1, 6 / max(apart, 1))
        starts = (np.arange(apart) - apart) * (STRIP + GAP) * squeeze
        self.strips = [
            _even(index, np.array([start, start + STRIP * squeeze]))
            for index, start in enumerate(starts)
        ]
        if sweep.numbers:
            numbers = np.array(sweep.numbers, dtype=float)
            places, entries = self._position(numbers), slice(apart, apart + len(numbers))
            if sweep.whole:
                edges = np.concatenate([[0], self._position(_halfway(numbers)), [1]])
            else:
                # The end cells are whole too, since Plotly paints an even grid many times faster.
                edges = _halfway(np.pad(places, 1, "reflect", reflect_type="odd"))
            self.strips.append(Strip(entries, places, edges, not sweep.whole))
        else:
            self.strips.append(_even(apart, np.linspace(0, 1, len(sweep.listed) + 1)))
        self._places = np.concatenate([strip.places for strip in self.strips]).tolist()
        self._listed = {value_key(v): i for i, v in enumerate(sweep.listed, sweep.unused)}
        self._labels = [UNUSED] * sweep.unused + [label(v) for v in (*sweep.listed, *sweep.numbers)]

    @cached_property
    def scale(self) -> Scale:
        sweep = self.sweep
        count = sweep.unused + len(sweep.listed)
        ticks = list(zip(self._places, self._labels[:count], strict=False))
        ticks = ticks[:: max(1, math.ceil(count / MAX_TICKS))]
        for place, text in ((float(self._position(v)), f"{v:.12g}") for v in self._round_numbers()):
            # A long label at the range's start would run into the last strip's.
            if not ticks or place - ticks[-1][0] > CHARACTER * (len(text) + len(ticks[-1][1])) / 2:
                ticks.append((place, text))
        title = f"{sweep.name} (log scale)" if sweep.log else sweep.name
        names = [
            pair
            for strip in self.strips
            for pair in zip(strip.centres.tolist(), self._labels[strip.entries], strict=True)
        ]
        ends = float(self.strips[0].edges[0]), float(self.strips[-1].edges[-1])
        return Scale(title, ends, ticks, names)

    @cached_property
    def curve_scale(self) -> Scale:
        """With names for the places that a line passes through."""
        traces = (strip.trace() for strip in self.strips)
        pairs = (zip(at.round(PLACES).tolist(), i, strict=True) for at, i in traces)
        names = [(place, self._labels[entry]) for trace in pairs for place, entry in trace]
        return replace(self.scale, names=names)

    def place(self, params: Params) -> float | None:
        """None for a value that the parameter no longer offers."""
        sweep = self.sweep
        if sweep.name not in params:
            return self._places[0] if sweep.unused else None
        value = params[sweep.name]
        if self._listed and value_key(value) in self._listed:
            return self._places[self._listed[value_key(value)]]
        if sweep.numbers and is_number(value) and sweep.numbers[0] <= value <= sweep.numbers[-1]:
            return float(self._position(value))
        return None

    def _position(self, values: Any) -> Any:
        low, high = self._ends
        return ((np.log(values) if self.sweep.log else values) - low) / (high - low)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        sweep = self.sweep
        margin = 0.5 if sweep.whole else 0.0
        low, high = sweep.numbers[0] - margin, sweep.numbers[-1] + margin
        return (np.log(low), np.log(high)) if sweep.log else (low, high)

    def _round_numbers(self) -> list[float]:
        sweep = self.sweep
        if not sweep.numbers:
            return []
        low, high = sweep.numbers[0], sweep.numbers[-1]
        values = round_numbers(low, high, sweep.whole)
        if sweep.log and high / low > 7:
            first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
            leads = (1, 2, 5) if high / low < 300 else (1,)
            powers = range(first, last + 1, math.ceil((last - first + 1) / 7))
            values = [float(f"{lead}e{power}") for power in powers for lead in leads]
        return [v for v in values if math.isclose(v, min(max(v, low), high))]


def _even(first: int, edges: Array) -> Strip:
    return Strip(slice(first, first + len(edges) - 1), _halfway(edges), edges)


def _halfway(values: Array) -> Array:
    return values[:-1] + np.diff(values) / 2
