"""Small networks fitted to logged targets, in a time that does not grow with the log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bo_agents.arrays import Floats
from bo_agents.spibb.network import Layer, Weights, backward, forward
from bo_agents.spibb.optimisers import AdamW
from bo_agents.threads import raise_if_cancelled

Batches = Callable[[np.random.Generator, int], tuple[Floats, Floats]]
"""Draws inputs, `n x features`, and their targets, `n x outputs`."""

ROWS_AT_ONCE = 8192
HIDDEN, BATCH, LEARNING_RATE, WEIGHT_DECAY = (64, 64), 256, 0.02, 0.05


@dataclass(frozen=True)
class Network:
    layers: Sequence[Layer]  # a stack of one

    def __call__(self, inputs: Floats) -> Floats:
        """`n x features` to probabilities, `n x outputs`."""
        return self._map(inputs, lambda activations: activations[-1].softmax(1))

    def hidden(self, inputs: Floats) -> Floats:
        """`n x features` to the last hidden layer, `n x units`."""
        return self._map(inputs, lambda activations: activations[-2])

    def _map(self, inputs: Floats, pick: Callable[[list[Tensor]], Tensor]) -> Floats:
        parts = torch.from_numpy(inputs).split(ROWS_AT_ONCE)
        return torch.cat([pick(forward(self.layers, p.T[None]))[0].T for p in parts]).numpy()


def rows_of(inputs: Floats, targets: Floats) -> Batches:
    def draw(rng: np.random.Generator, size: int) -> tuple[Floats, Floats]:
        rows = rng.integers(len(inputs), size=size)
        return inputs.take(rows, axis=0), targets.take(rows, axis=0)

    return draw


def fit(batches: Batches, updates: int, *, classify: bool, lasso: float = 0) -> Network:
    """By cross-entropy or squared error. The result depends on the data alone, not on a seed.

    `lasso` is a group lasso on the inputs, which silences the columns that predict nothing.
    """
    rng = np.random.default_rng(0)
    features, outputs = (part.shape[1] for part in batches(rng, 2))
    sizes = [features, *HIDDEN, outputs]
    weights, gradient = Weights.initial(sizes, [rng]), Weights(1, sizes)
    optimiser = AdamW(weights.flat, WEIGHT_DECAY)
    rates = [LEARNING_RATE * (1 - update / updates) for update in range(updates)]
    for rate, size, kept in zip(rates, *optimiser.plan(rates, 0), strict=True):
        raise_if_cancelled()
        inputs, targets = (torch.from_numpy(part).T[None] for part in batches(rng, BATCH))
        activations = forward(weights.layers, inputs)
        predicted = activations[-1].softmax(1) if classify else activations[-1]
        backward(weights.layers, activations, predicted - targets, gradient.layers)
        optimiser.step(gradient.flat, size, kept)
        if lasso:
            first = weights.layers[0].weight
            first.mul_((1 - rate * lasso / (first.norm(dim=1, keepdim=True) + 1e-12)).clamp_(min=0))
    return Network(weights.layers)
