"""SPIBB-DQN, RaMDP and DQN: batch Q-learning agents that share one training loop."""

from bo_agents.spibb.agent import Agent
from bo_agents.spibb.settings import DqnSettings, RamdpSettings, SpibbSettings

__all__ = ["DQN", "RAMDP", "SPIBB_DQN", "Agent"]

SPIBB_DQN = Agent(SpibbSettings)
RAMDP = Agent(RamdpSettings)
DQN = Agent(DqnSettings)
