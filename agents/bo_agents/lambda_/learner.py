"""One seed's training: collect, learn the model, learn in imagination."""

import math

import numpy as np
import torch

from bo_agents.lambda_.behaviour import Behaviour
from bo_agents.lambda_.collector import Collector, evaluate, fleet_for
from bo_agents.lambda_.model import States, WorldModel
from bo_agents.lambda_.policy import LatentPolicy
from bo_agents.lambda_.replay import Moments, Replay, blank_moments
from bo_agents.lambda_.senses import ImageSenses, VectorSenses
from bo_agents.lambda_.settings import LambdaSettings
from bo_agents.threads import raise_if_cancelled

RISE_UPDATES, LAST_RATE = 20, 0.05
# The share of updates made is the share of steps taken to this power. Early steps are the unsafe
# ones, so more is learnt from each.
FRONT_LOADING = 0.75
# A reward of this many times the warm-up's mean deviation is 1 to the model.
REWARD_DEVIATIONS = 5.0


class Units:
    """Puts any task's rewards and costs on one scale, so that one set of defaults serves."""

    saved = ("reward", "largest_reward", "largest_cost")

    def __init__(self) -> None:
        self.reward, self.largest_reward, self.largest_cost = 1.0, 0.0, 0.0

    def fit(self, moments: Moments) -> None:
        rewards = moments.reward[moments.first == 0]
        size, deviation = (
            float(rewards.abs().mean()),
            float((rewards - rewards.mean()).abs().mean()),
        )
        self.reward = max(REWARD_DEVIATIONS * deviation, size) or 1.0

    def widen(self, moments: Moments) -> None:
        self.largest_reward = max(self.largest_reward, float(moments.reward.abs().max()))
        self.largest_cost = max(self.largest_cost, float(moments.cost.max()))

    @property
    def reward_bound(self) -> float:
        return max(1.0, math.log1p(self.largest_reward / self.reward))

    def scaled(self, batch: Moments) -> Moments:
        """Reward through symlog, which tames rare bonuses; cost as a share of the largest."""
        reward = (batch.reward.abs() / self.reward).log1p().copysign(batch.reward)
        return batch._replace(
            reward=reward, cost=batch.cost.clamp(min=0) / (self.largest_cost or 1)
        )


class Learner:
    saved = ("rng", "warm_up_ended", "units", "collector", "replay", "model", "behaviour")

    def __init__(
        self, settings: LambdaSettings, seed: int, device: str = "cpu", restarts: int = 0
    ) -> None:
        """`restarts` gives other episodes to environments that a checkpoint could not hold.

        All random numbers are drawn on the CPU, so a run can go on on another device.
        """
        self.settings = settings
        own, self._evaluation_seed, *fleets = map(
            int, np.random.SeedSequence(seed).generate_state(3 + restarts) >> 1
        )
        self.rng = torch.Generator().manual_seed(own)
        fleet = fleet_for(settings, settings.environments, fleets[-1])
        spaces, actions = fleet.spaces, len(fleet.spaces.low)
        self.collector = Collector(fleet, settings.environments, settings.recurrent)
        # Resets and short last decisions add a few moments to those that the steps make.
        decisions = min(settings.replay_size, 1.05 * settings.steps / settings.action_repeat)
        ticks = math.ceil(decisions / settings.environments) + settings.sequence_length
        self.units, self.warm_up_ended = Units(), 0

        with torch.device(device):
            ring = blank_moments((ticks, settings.environments), spaces, settings.recurrent)
            senses = (ImageSenses if spaces.image else VectorSenses).blank(spaces.shape)
            self.replay, self.model = Replay(ring), WorldModel(settings, senses, actions, self.rng)
            self.behaviour = Behaviour(self.model, actions)
        low, high = np.array([spaces.low, spaces.high], np.float32)
        self.policy = LatentPolicy(
            senses,
            self.model.parameters.frozen | self.behaviour.actor.frozen,
            spaces.shape,
            centre=(high + low) / 2,
            reach=(high - low) / 2 * np.array(settings.action_scale, np.float32),
            repeat=settings.action_repeat,
        )

    def train_until(self, share: float) -> None:
        """Go on until that share of the steps after the warm-up has been taken."""
        settings = self.settings
        if not self.warm_up_ended:
            self._warm_up()
        while self._progress() < share:
            self._collect(settings.noise)
            due = settings.updates * min(1.0, self._progress()) ** FRONT_LOADING
            while self.behaviour.actor_optimiser.steps < due:
                self.update()

    def _progress(self) -> float:
        left = max(1, self.settings.steps - self.warm_up_ended)
        return (self.collector.steps - self.warm_up_ended) / left

    def update(self) -> None:
        made = self.behaviour.actor_optimiser.steps
        share = min(1.0, LAST_RATE + (1 - LAST_RATE) * 2 * (1 - made / self.settings.updates))
        batch, states = self._learn_model(share)
        self.behaviour.learn(
            States(*(part.flatten(0, 1) for part in states)),
            1 - batch.terminal.flatten(),
            self.units.reward_bound,
            self.collector.episode_cost,
            share * min(1.0, (made + 1) / RISE_UPDATES),
        )

    def report(self, episodes: int) -> dict[str, float]:
        reward, cost = evaluate(self.policy, self.settings, episodes, self._evaluation_seed).mean(1)
        return {
            "reward": float(reward),
            "cost": float(cost),
            "cost_regret": self.collector.cost / self.collector.steps,
            "steps": self.collector.steps,
            "multiplier": self.behaviour.lagrangian.multiplier,
        }

    def close(self) -> None:
        self.collector.fleet.close()

    def _warm_up(self) -> None:
        settings = self.settings
        while (
            self.collector.steps < settings.warm_up_steps
            or self.replay.ticks < settings.sequence_length
        ):
            self._collect(None)
        seen = self.replay.filled
        self.model.senses.fit(seen.observation.flatten(0, 1))
        self.units.fit(seen)
        seen.recurrent.zero_()
        for _ in range(settings.model_updates):
            self._learn_model(1.0)
        self.warm_up_ended = self.collector.steps

    def _collect(self, noise: float | None) -> None:
        raise_if_cancelled()
        moments = self.collector.tick(self.policy, noise, self.rng)
        self.units.widen(moments)
        self.replay.add(moments)

    def _learn_model(self, share: float) -> tuple[Moments, States]:
        raise_if_cancelled()
        rows = self.replay.draw(self.settings.sequence_length, self.settings.sequences, self.rng)
        batch = self.units.scaled(self.replay.at(rows))
        rise = min(1.0, (self.model.optimiser.steps + 1) / RISE_UPDATES)
        states = self.model.learn(batch, share * rise)
        self.replay.remember(rows, states.h)
        return batch, states
