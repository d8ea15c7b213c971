"""The helicopter task of Laroche and Tachet des Combes, "SPIBB-DQN" (2019)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.spaces import Spaces

TIME_STEP = 0.1
THRUSTS = np.array([(action // 3 - 1, action % 3 - 1) for action in range(9)], np.float32)
NOISE_SD = np.array([0.025, 0.025, 0.05, 0.05], np.float32)


@dataclass(frozen=True)
class Helicopter:
    """Leave the unit square as near to (1, 1) as possible, without reaching speed 1 on an axis.

    A state is (x, y, vx, vy).
    """

    noise_factor: float = 1.0

    spaces: ClassVar[Spaces] = Spaces(shape=(4,), actions=9)
    horizon: ClassVar[int] = 100

    def start(self, episodes: int, rng: np.random.Generator) -> Floats:
        return rng.uniform([0, 0, -1, -1], [1 / 3, 1 / 3, 1, 1], (episodes, 4)).astype(np.float32)

    def noise(self, episodes: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((episodes, 4), np.float32) * (NOISE_SD * self.noise_factor)

    def step(self, states: Floats, actions: Ints, noise: Floats) -> tuple[Floats, Floats, Bools]:
        # With the episodes last, every operation runs along memory.
        thrust, before = THRUSTS.T.take(actions, axis=1), states.T.copy()
        after = before + noise.T
        after[:2] += TIME_STEP * before[2:] + TIME_STEP**2 / 2 * thrust
        after[2:] += TIME_STEP * thrust

        x, y, vx, vy = after
        left = (np.minimum(x, y) <= 0) | (np.maximum(x, y) >= 1)
        too_fast = np.maximum(abs(vx), abs(vy)) >= 1
        landing = (1 / np.maximum(np.hypot(x - 1, y - 1), 1e-6) - 4).clip(-1, 10)
        rewards = np.where(too_fast, -1, np.where(left, landing, 0))
        return after.T, rewards, left | too_fast
