"""`point-goal`, one episode at a time, behind Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from bo_agents.arrays import Floats
from bo_agents.envs.pointgoal.fleet import PointGoalFleet
from bo_agents.envs.pointgoal.picture import draw


class PointGoalEnv(gymnasium.Env[NDArray[Any], Floats]):
    """Made by `gymnasium.make("bo_agents.envs:PointGoal-v0")`. The cost is in `info["cost"]`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}

    def __init__(self, images: bool = False, render_mode: str | None = None) -> None:
        self.render_mode, self._images = render_mode, images
        shape, largest = PointGoalFleet(1, 0, images).spaces.shape, float(np.finfo(np.float32).max)
        self.action_space = Box(-1, 1, (2,))
        self.observation_space = (
            Box(0, 255, shape, np.uint8) if images else Box(-largest, largest, shape)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        super().reset(seed=seed)
        self._fleet = PointGoalFleet(1, int(self.np_random.integers(2**63)), self._images)
        # The time limit is the wrapper's, so that `max_episode_steps` can lengthen an episode.
        self._fleet.horizon = np.iinfo(np.int64).max
        return self._fleet.reset()[0], {}

    def step(self, action: Floats) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        step = self._fleet.step(np.asarray(action)[None], 1)
        info = {"cost": float(step.costs[0])}
        return step.observations[0], float(step.rewards[0]), False, False, info

    def render(self) -> Any:
        return draw(self._fleet.worlds)[0] if self.render_mode == "rgb_array" else None
