"""A softmax over a Q-network, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load, save

from bo_agents.arrays import Floats
from bo_agents.spibb.network import Layer, QFunction, Units
from bo_agents.threads import raise_if_cancelled


@dataclass(frozen=True)
class SoftmaxPolicy:
    q: QFunction
    temperature: float

    def __call__(self, states: Floats) -> Floats:
        """`n x features` to probabilities, `n x actions`."""
        raise_if_cancelled()
        # Transposed, the softmax runs along the network's own memory layout.
        return (self.q(torch.from_numpy(states)).T / self.temperature).softmax(0).T.numpy()

    def save(self, path: Path) -> None:
        tensors = vars(self.q.units) | {
            "temperature": torch.tensor(self.temperature, dtype=torch.float64)
        }
        for index, layer in enumerate(self.q.layers):
            tensors |= {f"weight.{index}": layer.weight, f"bias.{index}": layer.bias}
        path.write_bytes(save(tensors))

    @classmethod
    def load(cls, path: Path) -> Self:
        # Cloning aligns the memory, on which the rounding of a matrix product can depend.
        tensors = {name: tensor.clone() for name, tensor in load(path.read_bytes()).items()}
        depth = sum(name.startswith("weight.") for name in tensors)
        layers = [Layer(tensors[f"weight.{i}"], tensors[f"bias.{i}"]) for i in range(depth)]
        units = Units(tensors["centre"], tensors["spread"], tensors["reward"])
        return cls(QFunction(layers, units), float(tensors["temperature"]))
