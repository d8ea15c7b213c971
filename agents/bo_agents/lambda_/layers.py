"""Linear layers whose weights are views of one flat tensor.

That tensor is what an optimiser steps, SWAG samples and a checkpoint holds. A network is a function
of a mapping of named layers, so the same code runs a stack of sampled weights.
"""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import silu

Shapes: TypeAlias = Mapping[str, tuple[int, int]]
"""Each layer's inputs and outputs."""


class Linear(NamedTuple):
    weight: Tensor  # [stack x] inputs x outputs
    bias: Tensor  # [stack x] 1 x outputs

    def __call__(self, rows: Tensor) -> Tensor:
        """`[stack x] rows x inputs` to `[stack x] rows x outputs`."""
        product = torch.addmm if self.weight.ndim == 2 else torch.baddbmm
        return product(self.bias, rows, self.weight)


Layers: TypeAlias = Mapping[str, Linear]


def size_of(shapes: Shapes) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in shapes.values())


def matrices(flat: Tensor, shapes: Shapes) -> list[Tensor]:
    """Views of `[stack x] size`, each `[stack x] (inputs + 1) x outputs` with the bias last."""
    parts = flat.split([(inputs + 1) * outputs for inputs, outputs in shapes.values()], -1)
    return [
        part.unflatten(-1, (-1, n)) for part, (_, n) in zip(parts, shapes.values(), strict=True)
    ]


def layers_of(flat: Tensor, shapes: Shapes) -> dict[str, Linear]:
    named = zip(shapes, matrices(flat, shapes), strict=True)
    return {name: Linear(matrix[..., :-1, :], matrix[..., -1:, :]) for name, matrix in named}


def mlp_shapes(name: str, *sizes: int) -> dict[str, tuple[int, int]]:
    """The last layer is `name`, and those before it `name.0`, `name.1` and so on."""
    *hidden, last = pairwise(sizes)
    return {f"{name}.{index}": shape for index, shape in enumerate(hidden)} | {name: last}


def mlp(layers: Layers, name: str, rows: Tensor) -> Tensor:
    index = 0
    while layer := layers.get(f"{name}.{index}"):
        rows, index = silu(layer(rows)), index + 1
    return layers[name](rows)


class Parameters:
    """Trainable layers. Autograd adds their gradients straight into `gradient`."""

    saved = ("flat",)

    def __init__(self, shapes: Shapes, rng: torch.Generator, zeroed: Collection[str] = ()) -> None:
        self.shapes = shapes
        self.flat = torch.zeros(size_of(shapes), dtype=torch.float32)
        self.gradient = torch.zeros_like(self.flat)
        self.frozen = layers_of(self.flat, shapes)
        """The same weights, out of autograd's sight."""
        self.layers: dict[str, Linear] = {}
        for name, gradients in layers_of(self.gradient, shapes).items():
            if name not in zeroed:
                bound = math.sqrt(3 / shapes[name][0])
                drawn = torch.empty(shapes[name], dtype=torch.float32, device=rng.device)
                self.frozen[name].weight.copy_(drawn.uniform_(-bound, bound, generator=rng))
            self.layers[name] = Linear(*(x.detach().requires_grad_() for x in self.frozen[name]))
            for leaf, gradient in zip(self.layers[name], gradients, strict=True):
                leaf.grad = gradient
