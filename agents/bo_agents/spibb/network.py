"""Q-networks stacked on a leading axis, with a hand-written backward pass.

Activations are `stack x units x batch`. With the batch last, sums and maxima over a handful of
actions run along contiguous memory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

_through_relu = torch.ops.aten.threshold_backward.default


class Layer(NamedTuple):
    weight: Tensor  # stack x outputs x inputs
    bias: Tensor  # stack x outputs x 1


class Weights:
    """ReLU networks whose layers are views of one `flat` tensor, which an optimiser steps whole."""

    def __init__(self, stack: int, sizes: Sequence[int], device: str = "cpu") -> None:
        shapes = [(stack, rows, n) for columns, rows in pairwise(sizes) for n in (columns, 1)]
        lengths = [math.prod(shape) for shape in shapes]
        self.flat = torch.zeros(sum(lengths), dtype=torch.float32, device=device)
        views = [
            part.view(shape) for part, shape in zip(self.flat.split(lengths), shapes, strict=True)
        ]
        self.layers = [Layer(*pair) for pair in zip(views[::2], views[1::2], strict=True)]

    @classmethod
    def initial(
        cls, sizes: Sequence[int], rngs: Sequence[np.random.Generator], zero_last: bool = True
    ) -> Self:
        """He-uniform weights and zero biases, which put every first-layer kink through the data.

        With `zero_last`, the first targets hold rewards and no noise. V always starts at zero.
        """
        weights = cls(len(rngs), sizes)
        for member, rng in enumerate(rngs):
            for weight, _ in weights.layers[: -1 if zero_last else None]:
                bound = math.sqrt(6 / weight.shape[2])
                weight[member] = torch.from_numpy(rng.uniform(-bound, bound, weight.shape[1:]))
        weights.layers[-1].weight[:, -1] = 0
        return weights


def forward(layers: Sequence[Layer], inputs: Tensor) -> list[Tensor]:
    """The input of every layer, and then the output."""
    activations = [inputs]
    for weight, bias in layers[:-1]:
        activations.append(torch.baddbmm(bias, weight, activations[-1]).relu_())
    weight, bias = layers[-1]
    return [*activations, torch.baddbmm(bias, weight, activations[-1])]


def backward(
    layers: Sequence[Layer], activations: Sequence[Tensor], delta: Tensor, into: Sequence[Layer]
) -> None:
    """Write the gradient of each layer `into`, given `delta`, the gradient of the output."""
    for index in reversed(range(len(layers))):
        torch.bmm(delta, activations[index].mT, out=into[index].weight)
        torch.sum(delta, 2, keepdim=True, out=into[index].bias)
        if index:
            delta = torch.bmm(layers[index].weight.mT, delta)
            delta = _through_relu(delta, activations[index], 0)


def duelling(outputs: Tensor) -> Tensor:
    """Q(a) = V + A(a), from `stack x (actions + 1) x batch` with V last.

    Every transition trains V, so a rarely taken action starts from its state's value, not from 0.
    """
    return outputs[:, :-1] + outputs[:, -1:]


@dataclass(frozen=True)
class Units:
    """Shifts and scales under which a network sees states and rewards of about unit size."""

    centre: Tensor  # features
    spread: Tensor  # features
    reward: Tensor  # a scalar

    @classmethod
    def of(cls, states: Tensor, rewards: Tensor) -> Self:
        spread, reward = states.std(0, correction=0), rewards.square().mean().sqrt()
        return cls(states.mean(0), spread.where(spread > 0, 1), reward.where(reward > 0, 1))

    @classmethod
    def raw(cls, features: int) -> Self:
        return cls(torch.zeros(features), torch.ones(features), torch.tensor(1.0))

    def standardise(self, states: Tensor) -> Tensor:
        return (states - self.centre) / self.spread


@dataclass(frozen=True)
class QFunction:
    """One network, in the environment's own units."""

    layers: Sequence[Layer]  # a stack of one
    units: Units

    @classmethod
    def plain(cls, linears: Sequence[tuple[Tensor, Tensor]]) -> Self:
        """From the weights and biases of an ordinary ReLU network, which has no V."""
        layers = [Layer(w.float()[None], b.float()[None, :, None]) for w, b in linears]
        layers[-1] = Layer(*(torch.nn.functional.pad(part, (0, 0, 0, 1)) for part in layers[-1]))
        return cls([Layer(w.contiguous(), b) for w, b in layers], Units.raw(linears[0][0].shape[1]))

    def __call__(self, states: Tensor) -> Tensor:
        """`n x features` to `n x actions`."""
        # Elementwise work is quick only along the rows, so they lie last in memory.
        inputs = self.units.standardise(states.T.contiguous().T).T
        return duelling(forward(self.layers, inputs[None])[-1]).mul_(self.units.reward)[0].T
