"""SPIBB-DQN, Soft-SPIBB-DQN, RaMDP and DQN: batch agents that share one training loop."""

from bo_agents.agent import Agent
from bo_agents.spibb.settings import (
    AnyDqnSettings,
    DqnSettings,
    RamdpSettings,
    SoftSpibbSettings,
    SpibbSettings,
)

__all__ = ["ANY_DQN", "DQN", "RAMDP", "SOFT_SPIBB_DQN", "SPIBB_DQN", "Agent"]

_TRAINING = "bo_agents.spibb.training"

SPIBB_DQN = Agent(SpibbSettings, _TRAINING)
SOFT_SPIBB_DQN = Agent(SoftSpibbSettings, _TRAINING)
RAMDP = Agent(RamdpSettings, _TRAINING)
DQN = Agent(DqnSettings, _TRAINING)
ANY_DQN = Agent(AnyDqnSettings, _TRAINING)
