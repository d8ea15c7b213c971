"""Stepping the real environments, for training and for evaluation."""

import math
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bo_agents.envs.control import Fleet, Step, open_fleet
from bo_agents.lambda_.policy import LatentPolicy
from bo_agents.lambda_.replay import Moments, blank_moments
from bo_agents.lambda_.settings import LambdaSettings
from bo_agents.threads import raise_if_cancelled

# The recent cost of an episode is averaged over about this many episodes.
RECENT_EPISODES = 24


class Collector:
    """Episodes side by side. One that has ended spends the next tick on its reset."""

    saved = ("now", "ended", "steps", "cost", "recent_cost", "recent_steps", "lengths", "length")

    def __init__(self, fleet: Fleet, count: int, recurrent: int) -> None:
        self.fleet = fleet
        self.now = blank_moments((count,), fleet.spaces, recurrent)
        self.ended = torch.ones(count, dtype=torch.bool)
        self.steps, self.cost = 0, 0.0
        self.recent_cost, self.recent_steps = 0.0, 0.0
        self.lengths = torch.zeros(count, dtype=torch.int64)
        self.length = float(fleet.horizon)

    @property
    def episode_cost(self) -> float:
        """From the cost of a step, which is known long before a long episode ends."""
        return self.length * self.recent_cost / max(self.recent_steps, 1.0)

    def tick(self, policy: LatentPolicy, noise: float | None, rng: torch.Generator) -> Moments:
        """One decision in each environment. Where `noise` is None, the actions are uniform."""
        z, action = policy.decide(self.now.recurrent, self.now.observation)
        if noise is None:
            action.uniform_(-1, 1, generator=rng)
        else:
            action.add_(torch.randn(action.shape, generator=rng), alpha=noise).clamp_(-1, 1)
        first, h = self.ended, policy.advance(self.now.recurrent, z, action)
        if first.all():
            observations, gains = self.fleet.reset(), torch.zeros(3, len(first))
            self.ended = torch.zeros_like(first)
        else:
            step = _take(action, policy, self.fleet)
            observations = self.fleet.reset(first.numpy()) if first.any() else step.observations
            gains = torch.from_numpy(np.stack([step.rewards, step.costs, step.terminated])) * ~first
            self.ended = torch.from_numpy(step.terminated | step.truncated) & ~first
            self._count(torch.from_numpy(step.steps), float(step.costs.sum()))
        seen = torch.tensor(observations)
        reward, cost, terminal = gains
        self.now = Moments(seen, action, reward, cost, terminal, first.float(), h * ~first[:, None])
        return self.now

    def resume(self, fleet_state: dict[str, Any]) -> None:
        """Environments that could not be saved begin new episodes."""
        if fleet_state:
            self.fleet.restore(fleet_state)
        else:
            self.ended.fill_(True)
            self.lengths.zero_()

    def _count(self, steps: Tensor, cost: float) -> None:
        taken = int(steps.sum())
        self.steps, self.cost = self.steps + taken, self.cost + cost
        kept = math.exp(-taken / (RECENT_EPISODES * self.length))
        self.recent_cost = kept * self.recent_cost + cost
        self.recent_steps = kept * self.recent_steps + taken
        self.lengths += steps
        for length in self.lengths[self.ended].tolist():
            self.length += (length - self.length) / RECENT_EPISODES
        self.lengths[self.ended] = 0


def _take(actions: Tensor, policy: LatentPolicy, fleet: Fleet) -> Step:
    in_units = policy.in_units(actions)
    if not np.isfinite(in_units).all():
        raise FloatingPointError("training has diverged. Try a lower learning rate.")
    return fleet.step(in_units, policy.repeat)


def fleet_for(settings: LambdaSettings, count: int, seed: int) -> Fleet:
    return open_fleet(settings.env, count, seed, images=settings.images, python=settings.python)


def evaluate(policy: LatentPolicy, settings: LambdaSettings, episodes: int, seed: int) -> Tensor:
    """The undiscounted reward and cost of that many episodes without noise, `2 x episodes`."""
    rounds = math.ceil(episodes / settings.evaluation_environments)
    count = math.ceil(episodes / rounds)
    totals = np.zeros((2, rounds, count))
    with closing(fleet_for(settings, count, seed)) as fleet:
        for total in totals.swapaxes(0, 1):
            observations, h, over = fleet.reset(), policy.blank(count), False
            while not over:
                raise_if_cancelled()
                z, actions = policy.decide(h, torch.from_numpy(observations))
                step = _take(actions, policy, fleet)
                observations, h = step.observations, policy.advance(h, z, actions)
                total += step.rewards, step.costs
                over = bool((step.terminated | step.truncated).all())
    return torch.from_numpy(totals).flatten(1)[:, :episodes]
