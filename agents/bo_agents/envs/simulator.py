"""What an environment provides, so that many of its episodes can advance as one array."""

from typing import ClassVar, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


class Simulator(Protocol):
    """Stateless dynamics. Noise is an argument, so that two policies can meet the same noise."""

    actions: ClassVar[int]
    horizon: ClassVar[int]
    count_radius: ClassVar[float]
    """States further apart than this add nothing to each other's pseudo-counts."""

    def start(self, episodes: int, rng: np.random.Generator) -> Floats:
        """First states, `episodes x features`."""

    def noise(self, episodes: int, rng: np.random.Generator) -> Floats:
        """The randomness of one step, a row for each episode."""

    def step(self, states: Floats, actions: Ints, noise: Floats) -> tuple[Floats, Floats, Bools]:
        """Next states, rewards, and whether each episode has terminated."""
