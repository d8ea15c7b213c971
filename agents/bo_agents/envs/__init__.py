"""Built-in environments. Importing this package registers them with Gymnasium."""

import gymnasium

from bo_agents.envs.helicopter import Helicopter
from bo_agents.envs.simulator import Simulator

__all__ = ["SIMULATORS", "Helicopter", "Simulator"]

SIMULATORS: dict[str, Simulator] = {"helicopter": Helicopter()}

gymnasium.register(
    "Helicopter-v0",
    entry_point="bo_agents.envs.gymnasium_env:HelicopterEnv",
    max_episode_steps=Helicopter.horizon,
)
