"""The whole difference between DQN, RaMDP and SPIBB-DQN: their rewards, and what they trust."""

import torch
from torch import Tensor

from bo_agents.envs.episodes import Policy
from bo_agents.envs.simulator import Floats
from bo_agents.spibb.bellman import ramdp_rewards, spibb_policy
from bo_agents.spibb.experience import Experience
from bo_agents.spibb.network import QFunction, Units
from bo_agents.spibb.replay import Problem
from bo_agents.spibb.settings import DqnSettings, RamdpSettings, SpibbSettings
from bo_agents.threads import raise_if_cancelled


def problem(settings: DqnSettings, experience: Experience) -> Problem:
    data = experience.data
    rewards = torch.from_numpy(data.rewards)
    if isinstance(settings, RamdpSettings):
        rewards = ramdp_rewards(
            rewards, torch.from_numpy(experience.taken_counts()), settings.kappa
        )
    baseline = torch.from_numpy(experience.next_baseline())
    n_wedge = _n_wedge(settings)
    trusted = _trusted(experience.next_counts(), n_wedge) if n_wedge else torch.ones_like(baseline)
    units = Units.of(torch.from_numpy(data.states), rewards)
    return Problem(data, rewards, baseline, trusted, units)


def acting_policy(settings: DqnSettings, experience: Experience, q: QFunction) -> Policy:
    """The policy that acts obeys the same constraint as the one in the Bellman target."""
    n_wedge = _n_wedge(settings)

    def policy(states: Floats) -> Floats:
        raise_if_cancelled()
        values = q(torch.from_numpy(states))
        if not values.isfinite().all():
            raise FloatingPointError("the Q-network has diverged")
        baseline = torch.from_numpy(experience.baseline(states))
        trusted = (
            _trusted(experience.counts(states), n_wedge) if n_wedge else torch.ones_like(values)
        )
        return spibb_policy(values, baseline, trusted).numpy()

    return policy


def _n_wedge(settings: DqnSettings) -> float:
    """At 0 every action is trusted whatever its count, and SPIBB-DQN is DQN."""
    return settings.n_wedge if isinstance(settings, SpibbSettings) else 0


def _trusted(counts: Floats, n_wedge: float) -> Tensor:
    return (torch.from_numpy(counts).double() >= n_wedge).float()
