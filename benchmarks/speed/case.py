"""One row of the table: a feature through one interface, its peer, and what is asked of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from speed.inputs import Inputs
from speed.meter import Cost

Side = Callable[[Inputs, int], Cost]
"""Prepares the work for one size, and measures it."""


class Size(NamedTuple):
    """`tiny` warms a process up, and is the size for tests. `needs` is how many times more the job
    itself takes at ten times the `usual` size; 0 where it has only one size."""

    unit: str
    tiny: int
    usual: int
    needs: int = 10


class Peer(NamedTuple):
    """`target` is the most that our time should be over the peer's: above 1 where the peer is a
    floor, which does only a part of the job."""

    name: str
    side: Side
    target: float = 1


@dataclass(frozen=True)
class Case:
    name: str
    """FEATURE/INTERFACE."""
    size: Size
    ours: Side
    peer: Peer | None = None


ONCE = Size("", 1, 1, needs=0)
TRIALS = Size("trials", 12, 100)
