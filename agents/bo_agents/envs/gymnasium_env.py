"""The helicopter, one episode at a time, behind Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np

from bo_agents.envs.helicopter import Helicopter
from bo_agents.envs.simulator import Floats


class HelicopterEnv(gymnasium.Env[Floats, np.int64]):
    """Made by `gymnasium.make("bo_agents.envs:Helicopter-v0")`, which adds the time limit."""

    def __init__(self) -> None:
        self._simulator = Helicopter()
        self.action_space = gymnasium.spaces.Discrete(Helicopter.actions)
        # An episode's last observation lies just outside the square or the speed limit.
        self.observation_space = gymnasium.spaces.Box(
            np.array([-1, -1, -2, -2], np.float32), np.array([2, 2, 2, 2], np.float32)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._states = self._simulator.start(1, self.np_random)
        return self._states[0].copy(), {}

    def step(self, action: np.int64) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ValueError(f"helicopter: {action!r} is not an action. Use an integer, 0 to 8.")
        noise = self._simulator.noise(1, self.np_random)
        self._states, rewards, ended = self._simulator.step(self._states, np.array([action]), noise)
        return self._states[0].copy(), float(rewards[0]), bool(ended[0]), False, {}
