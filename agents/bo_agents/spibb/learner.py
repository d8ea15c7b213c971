"""The one training loop: fit a stack of Q-networks to SPIBB's Bellman target."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bo_agents.spibb.bellman import bellman_target
from bo_agents.spibb.network import Layer, QFunction, Units, Weights, backward, duelling, forward
from bo_agents.spibb.replay import Replay
from bo_agents.spibb.settings import DqnSettings
from bo_agents.threads import raise_if_cancelled

# The target network stands still for a round, so a round's sampling and targets are one batch.
UPDATES_PER_ROUND = 8
BETAS = (0.9, 0.99)
EPSILON = 1e-8


def learning_rate(settings: DqnSettings, update: int) -> float:
    """A linear rise over the warm-up, times a linear decay to 0 over all of training."""
    rise = min(1, (update + 1) / max(1, settings.warm_up * settings.updates))
    return settings.learning_rate * (rise * (1 - update / settings.updates))


class Learner:
    """The whole state of a stack's training. It holds no data, so it is cheap to keep."""

    def __init__(
        self,
        settings: DqnSettings,
        features: int,
        actions: int,
        rngs: Sequence[np.random.Generator],
    ) -> None:
        self.settings, self.rngs, self.updates = settings, rngs, 0
        sizes = [features, *[settings.width] * settings.depth, actions + 1]
        self.weights = Weights.initial(sizes, rngs)
        self.target, self.gradient = Weights(len(rngs), sizes), Weights(len(rngs), sizes)
        self.target.flat.copy_(self.weights.flat)
        self.mean, self.square = (torch.zeros_like(self.weights.flat) for _ in range(2))

    def q_function(self, member: int, units: Units) -> QFunction:
        one = slice(member, member + 1)
        return QFunction(
            [Layer(w[one].clone(), b[one].clone()) for w, b in self.weights.layers], units
        )

    def train_round(self, replay: Replay) -> None:
        size = self.settings.batch_size
        updates = min(UPDATES_PER_ROUND, self.settings.updates - self.updates)
        batch = replay.sample(updates * size, self.rngs)
        q = duelling(forward(self.target.layers, batch.next_states)[-1])
        targets = bellman_target(
            batch.rewards[:, 0], batch.discounts[:, 0], q.mT, batch.baseline.mT, batch.trusted.mT
        )
        columns = (batch.states, batch.taken, targets[:, None])
        for states, taken, target in zip(*(c.split(size, 2) for c in columns), strict=True):
            raise_if_cancelled()
            self._differentiate(states, taken, target, replay.huber_limit)
            self._step_adamw()
        self.target.flat.lerp_(self.weights.flat, 1 - (1 - self.settings.target_rate) ** updates)

    def _differentiate(self, states: Tensor, taken: Tensor, targets: Tensor, limit: Tensor) -> None:
        """The gradient of the loss summed over the batch; Adam makes its scale irrelevant."""
        activations = forward(self.weights.layers, states)
        errors = (activations[-1] * taken).sum(1, keepdim=True).sub_(targets)
        if self.settings.loss == "huber":
            errors.clamp_(-limit, limit)
        backward(self.weights.layers, activations, taken * errors, self.gradient.layers)

    def _step_adamw(self) -> None:
        rate = learning_rate(self.settings, self.updates)
        self.updates += 1
        weights, gradient = self.weights.flat, self.gradient.flat
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.lerp_(gradient.square_(), 1 - BETAS[1])
        unbias = math.sqrt(1 - BETAS[1] ** self.updates) / (1 - BETAS[0] ** self.updates)
        weights.add_(weights, alpha=-rate * self.settings.weight_decay)
        weights.addcdiv_(self.mean, self.square.sqrt().add_(EPSILON), value=-rate * unbias)
