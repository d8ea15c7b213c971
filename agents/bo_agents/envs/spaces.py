"""How an environment's observations and actions map to the agents' states and action numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_agents.arrays import Floats


@dataclass(frozen=True)
class Spaces:
    """A state is a flattened observation or, for a discrete observation, a one-hot row."""

    shape: Sequence[int]
    """Of one observation; empty for a discrete one."""
    actions: int
    cells: int = 0
    """How many discrete observations there are; 0 for continuous ones."""
    first_cell: int = 0
    first_action: int = 0
    action_names: Sequence[int | float | str] = ()
    """What a log calls its actions; empty for an environment, which numbers them."""
    double: bool = False
    """Whether states keep double precision, for a policy that scales them itself."""
    state_names: Sequence[str] = ()
    """A log's state columns, in the order in which an observation holds them."""

    @property
    def features(self) -> int:
        return self.cells or math.prod(self.shape)

    def states(self, observations: ArrayLike) -> Floats:
        """One observation, or `n` of them, to `n x features`."""
        values, shape = np.asarray(observations), tuple(self.shape)
        if shape not in (values.shape, values.shape[1:]):
            raise ValueError(f"an observation has shape {shape}, but got {values.shape}.")
        if not self.cells:
            precision: Any = np.float64 if self.double else np.float32
            states: Floats = np.array(values, precision).reshape(-1, self.features)
            if not np.isfinite(states).all():
                raise ValueError("an observation holds NaN or infinity.")
            return states
        cells = values.reshape(-1, 1) - self.first_cell
        states = (cells == np.arange(self.cells)).astype(np.float32)
        if not states.any(axis=1).all():
            last = self.first_cell + self.cells - 1
            raise ValueError(f"an observation is a whole number from {self.first_cell} to {last}.")
        return states
