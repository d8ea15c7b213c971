"""States in standard deviations, so that nothing after this depends on a column's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Doubles, Floats


@dataclass(frozen=True)
class Scale:
    """In double precision: in single, a column such as 1e9 ± 1 would lose all of its spread."""

    centre: Doubles  # features
    spread: Doubles  # features

    @classmethod
    def of(cls, states: NDArray[Any]) -> Self:
        centre = states.mean(axis=0, dtype=np.float64)
        varies = states.max(axis=0) > states.min(axis=0)
        # A column that never varied has taught nothing, so it is made 0 whatever it holds later.
        return cls(centre, np.where(varies, states.std(axis=0, dtype=np.float64), np.inf))

    def __call__(self, states: NDArray[Any]) -> Floats:
        """`n x features` to the same."""
        shifted = states - self.centre
        shifted /= self.spread
        return shifted.astype(np.float32)


@dataclass(frozen=True)
class Scaled:
    """Lets a policy or a count that knows scaled states take the user's own."""

    scale: Scale
    function: Callable[[Floats], Floats]

    def __call__(self, states: NDArray[Any]) -> Floats:
        return self.function(self.scale(states))


@dataclass(frozen=True)
class Unscaled:
    """Lets a policy that knows the user's own states take scaled ones."""

    scale: Scale
    function: Callable[[Floats], Floats]

    def __call__(self, states: Floats) -> Floats:
        spread = np.nan_to_num(self.scale.spread, posinf=0)
        return self.function((states * spread + self.scale.centre).astype(np.float32))
