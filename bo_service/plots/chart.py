"""The few shapes that every view is drawn with, so that a new view needs no renderer of its own.

All text is plain text, and each renderer escapes it. A NaN leaves a gap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bo_service.core.statistics import Array

INK, BACKGROUND, RED = "#1b1b1b", "#e9ebef", "#e8202a"
# Okabe and Ito's colours and viridis can be told apart with any colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")
GREY, VERMILION = "#8b9199", "#d55e00"
COLOUR_MAP = "viridis"
BAND_OPACITY = 0.2
# The decimals of a named place. A cell's centre has one more, so that its name is found exactly.
PLACES = 6
Limits = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    """Without `limits` or `ticks`, the renderer chooses them.

    Where places are not the values themselves, `names` gives the value at each, for hovering.
    """

    title: str
    limits: Limits | None = None
    ticks: Sequence[tuple[float, str]] | None = None
    names: Sequence[tuple[float, str]] = ()
    log: bool = False


@dataclass(frozen=True)
class Cells:
    """`values` is `rows x columns`, between the edges `y` and `x`."""

    x: Array
    y: Array
    values: Array


@dataclass(frozen=True)
class Line:
    """A dashed line is outlined in white, so that it shows on any colour."""

    label: str
    x: Array
    y: Array
    colour: str
    dashed: bool = False
    width: float = 1.7


@dataclass(frozen=True)
class Band:
    label: str
    x: Array
    low: Array
    high: Array
    colour: str


@dataclass(frozen=True)
class Symbol:
    """`size` is in points. Without a `fill`, it is hollow."""

    shape: Literal["circle", "diamond", "star", "x", "square"]
    fill: str | None
    edge: str
    size: float

    def among(self, count: int) -> "Symbol":
        """Smaller in a crowd, so that what lies beneath still shows."""
        return replace(self, size=self.size * min(1, max(0.45, (60 / max(count, 1)) ** 0.3)))


OBSERVED = Symbol("circle", "white", INK, 6.5)
FAILED = Symbol("x", INK, "white", 9)
BREAKS = Symbol("square", None, VERMILION, 5.5)
STAR = Symbol("star", "white", INK, 17)


@dataclass(frozen=True)
class Markers:
    """`names` are shown on hovering. `trials` lets a page open the trial that was clicked."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    symbol: Symbol
    names: Sequence[str]
    trials: Sequence[int] = ()


@dataclass(frozen=True)
class Bars:
    """Level bars from 0, each centred on its `y`."""

    label: str
    y: Array
    lengths: Array
    thickness: float
    colour: str


Mark = Cells | Line | Band | Markers | Bars


@dataclass(frozen=True)
class Panel:
    """Later marks lie on top. The limits of `colours` are at the ends of the colour map."""

    title: str
    x: Scale
    y: Scale
    marks: Sequence[Mark]
    colours: Scale | None = None


@dataclass(frozen=True)
class Chart:
    """Marks with the same label share an entry in the legend; those with an empty one have none."""

    title: str
    captions: Sequence[str]
    panels: Sequence[Panel]
    columns: int = 1

    @property
    def rows(self) -> int:
        return -(-len(self.panels) // self.columns)


def segments(starts: Array, ends: Array) -> Array:
    """One coordinate of a `Line` made of separate strokes."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def with_gaps(values: Array) -> list[Any]:
    """Lists for JSON, with None for what is not finite."""
    known = np.isfinite(values)
    return (values if known.all() else np.where(known, values, np.array(None))).tolist()
