"""What an environment provides, so that many of its episodes can advance as one array."""

from collections.abc import Callable
from typing import ClassVar, Protocol, TypeAlias

import numpy as np

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.spaces import Spaces

Advance: TypeAlias = Callable[[Ints, Floats, Ints], tuple[Floats, Floats, Bools, Bools]]
"""Episode numbers, their states and actions, to next states, rewards, terminated and truncated."""


class Simulator(Protocol):
    """Stateless dynamics. Noise is an argument, so that two policies can meet the same noise."""

    spaces: ClassVar[Spaces]
    horizon: ClassVar[int]

    def start(self, episodes: int, rng: np.random.Generator) -> Floats:
        """First states, `episodes x features`."""

    def noise(self, episodes: int, rng: np.random.Generator) -> Floats:
        """The randomness of one step, a row for each episode."""

    def step(self, states: Floats, actions: Ints, noise: Floats) -> tuple[Floats, Floats, Bools]:
        """Next states, rewards, and whether each episode has terminated."""
