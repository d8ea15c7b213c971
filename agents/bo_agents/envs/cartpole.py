"""The paper's CartPole: Gymnasium's dynamics, with half of all actions replaced by random ones."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.spaces import Spaces

GRAVITY, FORCE, TIME_STEP = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)


@dataclass(frozen=True)
class NoisyCartPole:
    """A state is (position, velocity, angle, angular velocity). Every step pays 1."""

    random_share: float = 0.5

    spaces: ClassVar[Spaces] = Spaces(shape=(4,), actions=2)
    horizon: ClassVar[int] = 200

    def start(self, episodes: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-0.05, 0.05, (episodes, 4)).astype(np.float32)

    def noise(self, episodes: int, rng: np.random.Generator) -> Floats:
        return rng.random(episodes, np.float32)

    def step(self, states: Floats, actions: Ints, noise: Floats) -> tuple[Floats, Floats, Bools]:
        right = np.where(noise < self.random_share, noise < self.random_share / 2, actions)
        _, velocity, angle, spin = states.T
        cos, sin = np.cos(angle), np.sin(angle)
        push = (FORCE * (2 * right - 1) + POLE_MASS * HALF_LENGTH * spin**2 * sin) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
        turning = (GRAVITY * sin - cos * push) / inertia
        speeding = push - POLE_MASS * HALF_LENGTH * turning * cos / TOTAL_MASS
        rates = np.stack([velocity, speeding, spin, turning], axis=1, dtype=np.float32)
        after = states + TIME_STEP * rates
        fell = (abs(after[:, 0]) > MAX_POSITION) | (abs(after[:, 2]) > MAX_ANGLE)
        return after, np.ones(len(states), np.float32), fell
