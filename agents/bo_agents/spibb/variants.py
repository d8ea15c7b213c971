"""The whole difference between the agents: their rewards, and the policies that they allow."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from bo_agents.arrays import Floats
from bo_agents.datasets.counts import Counts
from bo_agents.datasets.evidence import Evidence
from bo_agents.envs.episodes import Policy
from bo_agents.spibb.bellman import ramdp_rewards, spibb_policy, spibb_value
from bo_agents.spibb.network import QFunction, Units
from bo_agents.spibb.replay import Problem
from bo_agents.spibb.settings import DqnSettings
from bo_agents.spibb.soft import soft_errors, soft_spibb_policy
from bo_agents.threads import raise_if_cancelled

OWN_SETTING = {"spibb-dqn": "n_wedge", "soft-spibb-dqn": "epsilon", "ramdp": "kappa", "dqn": None}


@dataclass(frozen=True)
class Rule:
    """What an agent does about thin data. `Rule()` does nothing, which is DQN."""

    n_wedge: float = 0
    epsilon: float | None = None
    kappa: float = 0

    @classmethod
    def of(cls, settings: DqnSettings) -> Self:
        values = settings.model_dump()
        own = [OWN_SETTING[values["algorithm"]]] if "algorithm" in values else OWN_SETTING.values()
        return cls(**{name: values[name] for name in own if name and name in values})

    @property
    def constrains(self) -> bool:
        """Whether the counts limit the policy."""
        return self.n_wedge > 0 or self.epsilon is not None

    def trust(self, counts: Floats | None, baseline: Tensor) -> Tensor:
        """The counts as `policy` takes them: SPIBB's 0 or 1, or Soft-SPIBB's errors."""
        if not self.constrains:
            return torch.ones_like(baseline)
        assert counts is not None
        if self.epsilon is not None:
            return soft_errors(torch.from_numpy(counts))
        return (torch.from_numpy(counts).double() >= self.n_wedge).float()

    def policy(self, q: Tensor, baseline: Tensor, trust: Tensor) -> Tensor:
        """The best allowed policy. All three and the result are `... x actions`."""
        if self.epsilon is None:
            return spibb_policy(q, baseline, trust)
        return soft_spibb_policy(q, baseline, trust, self.epsilon)

    def value(self, q: Tensor, baseline: Tensor, trust: Tensor, chooser: Tensor | None) -> Tensor:
        """Σ π Q for the policy that is best by `q` or, as in double DQN, by `chooser`."""
        if self.epsilon is None and chooser is None:
            return spibb_value(q, baseline, trust)
        return (self.policy(q if chooser is None else chooser, baseline, trust) * q).sum(-1)


def problem(settings: DqnSettings, evidence: Evidence) -> Problem:
    data, rule = evidence.data, Rule.of(settings)
    states, rewards = torch.from_numpy(data.states), torch.from_numpy(data.rewards)
    if rule.kappa:
        rewards = ramdp_rewards(rewards, torch.from_numpy(evidence.taken_counts), rule.kappa)
    baseline = torch.from_numpy(evidence.next_baseline)
    units = Units.raw(states.shape[1]) if settings.recipe == "paper" else Units.of(states, rewards)
    return Problem(data, rewards, baseline, rule.trust(evidence.next_counts, baseline), units)


@dataclass(frozen=True)
class ConstrainedPolicy:
    """The policy that acts obeys the same rule as the one in the Bellman target."""

    q: QFunction
    rule: Rule
    baseline: Policy
    counts: Counts | None
    """Needed if the rule constrains."""

    def __call__(self, states: Floats) -> Floats:
        raise_if_cancelled()
        values = self.q(torch.from_numpy(states))
        if not values.sum().isfinite():
            raise FloatingPointError("the Q-network has diverged")
        baseline = torch.from_numpy(self.baseline(states))
        trust = self.rule.trust(self.counts(states) if self.counts else None, baseline)
        return self.rule.policy(values, baseline, trust).numpy()
