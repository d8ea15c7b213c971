"""Exact pseudo-counts: Ñ(x, a) = Σᵢ [aᵢ = a] max(0, 1 − ‖x − xᵢ‖ / radius)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from bo_agents.arrays import Floats, Ints
from bo_agents.threads import raise_if_cancelled

Counts: TypeAlias = Callable[[Floats], Floats]
"""States, `n x features`, to the count of each action there, `n x actions`."""

# Bounds the time for which Ctrl-C goes unheeded.
TERMS_AT_ONCE = 2 * 10**10


@dataclass(eq=False)
class PseudoCounts:
    """Counts for any states. A state's counts do not depend on those asked about with it."""

    states: Floats
    actions: Ints
    action_count: int
    radius: float

    def __post_init__(self) -> None:
        # The compiled loops check no index, and a saved policy's arrays may be damaged.
        if self.states.ndim != 2 or not self.states.size:
            raise ValueError("the logged states must be a table with something in it")
        known = (self.actions >= 0) & (self.actions < self.action_count)
        if self.actions.shape != (len(self.states),) or not known.all():
            raise ValueError("each logged state needs one known action")
        # Deferred, since Numba is slow to import and DQN needs no counts.
        from bo_agents.datasets.similarity import arrange

        states = np.ascontiguousarray(self.states, np.float32)
        self._arranged = arrange(states, self.actions.astype(np.int64), self.action_count)

    def __call__(self, states: Floats) -> Floats:
        """`n x features` to `n x actions`."""
        from bo_agents.datasets.similarity import count

        states = np.ascontiguousarray(states, np.float32).reshape(len(states), self.states.shape[1])
        counts = np.empty((len(states), self.action_count), np.float32)
        size = 1 + TERMS_AT_ONCE // self.states.size
        for first in range(0, len(states), size):
            raise_if_cancelled()
            rows = slice(first, first + size)
            counts[rows] = count(states[rows], *self._arranged, float(self.radius))
        return counts


@dataclass(frozen=True)
class VisitCounts:
    """True counts, for one-hot states."""

    table: Floats  # cells x actions

    @classmethod
    def of(cls, states: Floats, actions: Ints, action_count: int) -> Self:
        table = np.zeros((states.shape[1], action_count), np.float32)
        np.add.at(table, (states.argmax(axis=1), actions), 1)
        return cls(table)

    def __call__(self, states: Floats) -> Floats:
        return self.table[states.argmax(axis=1)]
