"""The built-in simulators, one episode at a time, behind Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from bo_agents.envs import SIMULATORS


class SimulatorEnv(gymnasium.Env[Any, np.int64]):
    """Made by, say, `gymnasium.make("bo_agents.envs:Helicopter-v0")`, which adds the time limit."""

    def __init__(self, name: str, **options: float) -> None:
        self._name, self._simulator = name, SIMULATORS[name](**options)
        spaces, largest = self._simulator.spaces, float(np.finfo(np.float32).max)
        self.action_space = Discrete(spaces.actions)
        self.observation_space = (
            Discrete(spaces.cells) if spaces.cells else Box(-largest, largest, spaces.shape)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._states = self._simulator.start(1, self.np_random)
        return self._observation(), {}

    def step(self, action: np.int64) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            last = self._simulator.spaces.actions - 1
            raise ValueError(
                f"{self._name}: {action!r} is not an action. Use an integer, 0 to {last}."
            )
        noise = self._simulator.noise(1, self.np_random)
        self._states, rewards, ended = self._simulator.step(self._states, np.array([action]), noise)
        return self._observation(), float(rewards[0]), bool(ended[0]), False, {}

    def _observation(self) -> Any:
        state = self._states[0]
        return int(state.argmax()) if self._simulator.spaces.cells else state.copy()
