"""SPIBB-DQN, Soft-SPIBB-DQN, RaMDP and DQN: batch agents that share one training loop."""

from bo_agents.agent import Agent
from bo_agents.offline.agent import LogAgent
from bo_agents.spibb.settings import (
    AnyDqnSettings,
    DqnSettings,
    RamdpSettings,
    SoftSpibbSettings,
    SpibbSettings,
)

__all__ = ["ANY_DQN", "DQN", "RAMDP", "SOFT_SPIBB_DQN", "SPIBB_DQN", "Agent"]

_TRAINING = "bo_agents.spibb.training"

SPIBB_DQN = LogAgent(SpibbSettings, _TRAINING)
SOFT_SPIBB_DQN = LogAgent(SoftSpibbSettings, _TRAINING)
RAMDP = LogAgent(RamdpSettings, _TRAINING)
DQN = LogAgent(DqnSettings, _TRAINING)
ANY_DQN = LogAgent(AnyDqnSettings, _TRAINING)
