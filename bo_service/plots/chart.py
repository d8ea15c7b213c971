"""The few shapes that every view is drawn with, so that a new view needs no renderer of its own.

All text is plain text, and each renderer escapes it. A NaN leaves a gap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bo_service.core.statistics import Array

INK, BACKGROUND, RED = "#1b1b1b", "#e9ebef", "#e8202a"
# Okabe and Ito's colours and viridis can be told apart with any colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")
COLOUR_MAP = "viridis"
BAND_OPACITY = 0.2
Limits = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    """Without `limits` or `ticks`, the renderer chooses them."""

    title: str
    limits: Limits | None = None
    ticks: Sequence[tuple[float, str]] | None = None


@dataclass(frozen=True)
class Cells:
    """`values` is `rows x columns`, between the edges `y` and `x`."""

    x: Array
    y: Array
    values: Array
    column_names: Sequence[str]
    row_names: Sequence[str]


@dataclass(frozen=True)
class Line:
    """A dashed line is outlined in white, so that it shows on any colour."""

    label: str
    x: Array
    y: Array
    colour: str
    dashed: bool = False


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


@dataclass(frozen=True)
class Markers:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    symbol: Symbol
    names: Sequence[str]


Mark = Cells | Line | Band | Markers


@dataclass(frozen=True)
class Panel:
    """Later marks lie on top. `colours` holds the values at the ends of the colour map."""

    title: str
    x: Scale
    y: Scale
    marks: Sequence[Mark]
    colours: Limits | None = None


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
