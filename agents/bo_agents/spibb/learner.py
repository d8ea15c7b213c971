"""The one training loop: fit a stack of Q-networks to SPIBB's Bellman target."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from torch import Tensor

from bo_agents.graphs import Graphs, occupying
from bo_agents.spibb.bellman import bellman_target
from bo_agents.spibb.network import Layer, QFunction, Weights, backward, duelling, forward
from bo_agents.spibb.optimisers import AdamW, RMSprop, learning_rate
from bo_agents.spibb.replay import Batch, Problem, Replay
from bo_agents.spibb.settings import DqnSettings
from bo_agents.spibb.variants import Rule
from bo_agents.threads import raise_if_cancelled

# For each member. They bound the memory of a long `target_period`, and the size of a CUDA graph.
ROWS_AT_ONCE, UPDATES_AT_ONCE = 4096, 50
ROWS_DRAWN_AT_ONCE = 2**14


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
        device: str = "cpu",
    ) -> None:
        self.settings, self.rule, self.rngs, self.device = settings, Rule.of(settings), rngs, device
        self.paper, self.updates = settings.recipe == "paper", 0
        sizes = [features, *settings.hidden_sizes, actions + 1]
        initial = Weights.initial(sizes, rngs, zero_last=not self.paper).flat
        with occupying(device):
            self.weights, self.target, self.gradient = (
                Weights(len(rngs), sizes, device) for _ in range(3)
            )
            self.target.flat.copy_(self.weights.flat.copy_(initial))
            optimiser = RMSprop if self.paper else AdamW
            self.optimiser = optimiser(self.weights.flat, settings.weight_decay)

    def fit(self, problems: Sequence[Problem], until: float) -> list[QFunction]:
        """Train in whole rounds until `until` updates are done; gives each member's network.

        The target network stands still for a round, so its values come in large batches.
        """
        settings, period = self.settings, self.settings.target_period
        with occupying(self.device):
            replay = Replay(problems, settings.discount, not self.paper, self.device)
            graphs = Graphs(self.device)

            def train(picks: Tensor, plan: Tensor) -> None:
                self._train_on(replay.at(picks), plan, replay.huber_limit)

            for spell, picks in self._spells(replay, until):
                rates = [learning_rate(settings, update, replay.size) for update in spell]
                graphs.call(train, picks, self.optimiser.plan(rates, self.updates))
                self.updates = spell.stop
                if self.updates % period == 0:
                    moved = 1 - (1 - settings.target_rate) ** period
                    self.target.flat.lerp_(self.weights.flat, moved)
            layers = [Layer(weight.cpu(), bias.cpu()) for weight, bias in self.weights.layers]
        return [
            QFunction([Layer(w[[member]], b[[member]]) for w, b in layers], each.units)
            for member, each in enumerate(problems)
        ]

    def _spells(self, replay: Replay, until: float) -> Iterator[tuple[range, Tensor]]:
        """Consecutive updates within one round, and the rows for their batches."""
        settings, size, period = (
            self.settings,
            self.settings.batch_size,
            self.settings.target_period,
        )
        longest = min(ROWS_AT_ONCE // size, UPDATES_AT_ONCE, period)
        spells = (
            range(first, min(first + longest, start + period, settings.updates))
            for start in range(self.updates, math.ceil(until), period)
            for first in range(start, min(start + period, settings.updates), longest)
        )
        while group := list(islice(spells, ROWS_DRAWN_AT_ONCE // (longest * size))):
            counts = [len(spell) * size for spell in group]
            yield from zip(group, replay.draw(sum(counts), self.rngs).split(counts, 1), strict=True)

    def _train_on(self, rows: Batch, plan: Tensor, huber_limit: Tensor) -> None:
        count, huber = plan.shape[1], self.settings.loss == "huber"
        q = duelling(forward(self.target.layers, rows.next_states)[-1])
        if self.paper:
            # Double DQN asks the trained network for the best action, so each target has to wait.
            batches = map(Batch, *(column.chunk(count, 2) for column in rows))
            targets: Iterable[Tensor] = map(self._double_targets, batches, q.chunk(count, 2))
        else:
            targets = self._targets(rows, q).chunk(count, 2)
        parts = rows.states.chunk(count, 2), rows.taken.chunk(count, 2), targets, *plan
        for states, taken, wanted, step, kept in zip(*parts, strict=True):
            raise_if_cancelled()
            # One step down the loss summed over the batch.
            activations = forward(self.weights.layers, states)
            errors = (activations[-1] * taken).sum(1, keepdim=True).sub_(wanted)
            if huber:
                errors.clamp_(-huber_limit, huber_limit)
            backward(self.weights.layers, activations, taken * errors, self.gradient.layers)
            self.optimiser.step(self.gradient.flat, step, kept)

    def _double_targets(self, batch: Batch, q: Tensor) -> Tensor:
        chooser = duelling(forward(self.weights.layers, batch.next_states)[-1])
        return self._targets(batch, q, chooser.mT)

    def _targets(self, batch: Batch, q: Tensor, chooser: Tensor | None = None) -> Tensor:
        values = self.rule.value(q.mT, batch.baseline.mT, batch.trust.mT, chooser)
        return bellman_target(batch.rewards, batch.discounts, values[:, None])
