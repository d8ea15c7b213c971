"""The one training loop: fit a stack of Q-networks to SPIBB's Bellman target."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from bo_agents.spibb.bellman import bellman_target
from bo_agents.spibb.network import Layer, QFunction, Units, Weights, backward, duelling, forward
from bo_agents.spibb.optimisers import AdamW, RMSprop, learning_rate
from bo_agents.spibb.replay import Batch, Problem, Replay
from bo_agents.spibb.settings import DqnSettings
from bo_agents.spibb.variants import Rule
from bo_agents.threads import raise_if_cancelled

# Bounds the memory of a round with a long `target_period`.
ROWS_AT_ONCE = 2**15


class Learner:
    """The whole state of a stack's training. It holds no data, so it is cheap to keep.

    The paper's recipe is double DQN with RMSprop, a random last layer and no duelling head.
    """

    def __init__(
        self,
        settings: DqnSettings,
        features: int,
        actions: int,
        rngs: Sequence[np.random.Generator],
    ) -> None:
        self.settings, self.rule, self.rngs, self.updates = settings, Rule.of(settings), rngs, 0
        self.paper = settings.recipe == "paper"
        sizes = [features, *settings.hidden_sizes, actions + 1]
        self.weights = Weights.initial(sizes, rngs, zero_last=not self.paper)
        self.target, self.gradient = Weights(len(rngs), sizes), Weights(len(rngs), sizes)
        self.target.flat.copy_(self.weights.flat)
        self.optimiser = (RMSprop if self.paper else AdamW)(self.weights.flat)

    def fit(self, problems: Sequence[Problem], until: float) -> list[QFunction]:
        """Train in whole rounds until `until` updates are done; gives each member's network."""
        replay = Replay(problems, self.settings.discount, duelling=not self.paper)
        while self.updates < until:
            self._train_round(replay)
        return [self._q_function(member, each.units) for member, each in enumerate(problems)]

    def _q_function(self, member: int, units: Units) -> QFunction:
        one = slice(member, member + 1)
        return QFunction(
            [Layer(w[one].clone(), b[one].clone()) for w, b in self.weights.layers], units
        )

    def _train_round(self, replay: Replay) -> None:
        """The target network stands still for a round, so its values come in large batches."""
        size = self.settings.batch_size
        updates = min(self.settings.target_period, self.settings.updates - self.updates)
        at_once = ROWS_AT_ONCE // size
        for done in range(0, updates, at_once):
            self._train_on(replay.sample(min(at_once, updates - done) * size, self.rngs), replay)
        self.target.flat.lerp_(self.weights.flat, 1 - (1 - self.settings.target_rate) ** updates)

    def _train_on(self, rows: Batch, replay: Replay) -> None:
        size = self.settings.batch_size
        q = duelling(forward(self.target.layers, rows.next_states)[-1])
        if self.paper:
            # Double DQN asks the trained network for the best action, so each target has to wait.
            for *columns, values in zip(*(c.split(size, 2) for c in (*rows, q)), strict=True):
                batch = Batch(*columns)
                chooser = duelling(forward(self.weights.layers, batch.next_states)[-1]).mT
                targets = self._targets(batch, values, chooser)
                self._update(batch.states, batch.taken, targets, replay)
            return
        parts = (c.split(size, 2) for c in (rows.states, rows.taken, self._targets(rows, q)))
        for states, taken, targets in zip(*parts, strict=True):
            self._update(states, taken, targets, replay)

    def _targets(self, batch: Batch, q: Tensor, chooser: Tensor | None = None) -> Tensor:
        values = self.rule.value(q.mT, batch.baseline.mT, batch.trust.mT, chooser)
        return bellman_target(batch.rewards, batch.discounts, values[:, None])

    def _update(self, states: Tensor, taken: Tensor, targets: Tensor, replay: Replay) -> None:
        """One step down the loss summed over the batch."""
        raise_if_cancelled()
        activations = forward(self.weights.layers, states)
        errors = (activations[-1] * taken).sum(1, keepdim=True).sub_(targets)
        if self.settings.loss == "huber":
            errors.clamp_(-replay.huber_limit, replay.huber_limit)
        backward(self.weights.layers, activations, taken * errors, self.gradient.layers)
        rate = learning_rate(self.settings, self.updates, replay.size)
        self.updates += 1
        if self.settings.weight_decay:
            self.weights.flat.mul_(1 - rate * self.settings.weight_decay)
        self.optimiser.step(self.gradient.flat, rate, self.updates)
