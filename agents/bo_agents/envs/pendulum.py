"""Gymnasium's Pendulum, with three torques to choose from."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.spaces import Spaces

TORQUES = np.array([-2, 0, 2], np.float32)
GRAVITY, TIME_STEP, MAX_SPIN = 10.0, 0.05, 8.0


def _states(angle: Floats, spin: Floats) -> Floats:
    return np.stack([np.cos(angle), np.sin(angle), spin], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Pendulum:
    """Swing up and stay up. A state is (cos θ, sin θ, dθ/dt), with θ = 0 upright."""

    spaces: ClassVar[Spaces] = Spaces(shape=(3,), actions=len(TORQUES))
    horizon: ClassVar[int] = 200

    def start(self, episodes: int, rng: np.random.Generator) -> Floats:
        angle, spin = rng.uniform([-np.pi, -1], [np.pi, 1], (episodes, 2)).T
        return _states(angle, spin)

    def noise(self, episodes: int, rng: np.random.Generator) -> Floats:
        return np.empty((episodes, 0), np.float32)

    def step(self, states: Floats, actions: Ints, noise: Floats) -> tuple[Floats, Floats, Bools]:
        cos, sin, spin = states.T
        angle, torque = np.arctan2(sin, cos), TORQUES[actions]
        rewards = -(angle**2 + 0.1 * spin**2 + 0.001 * torque**2)
        spin = np.clip(spin + TIME_STEP * (1.5 * GRAVITY * sin + 3 * torque), -MAX_SPIN, MAX_SPIN)
        return _states(angle + TIME_STEP * spin, spin), rewards, np.zeros(len(states), np.bool_)
