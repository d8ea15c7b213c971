"""Each recipe's optimiser and schedule, stepping a whole stack's flat weights at once.

What changes from one update to the next comes as a tensor, which a CUDA graph can be given.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bo_agents.spibb.settings import DqnSettings

BETAS, ADAM_EPSILON = (0.9, 0.99), 1e-8
RMS_DECAY, RMS_EPSILON = 0.95, 1e-7
PAPER_ANNEALING_SAMPLES = 20_000


def learning_rate(settings: DqnSettings, update: int, rows: int) -> float:
    """A linear rise over the warm-up, times a decay: linear to 0, or the authors' 1 / (k + 1)."""
    rise = min(1, (update + 1) / max(1, settings.warm_up * settings.updates))
    if settings.recipe == "paper":
        k = update * settings.batch_size // max(PAPER_ANNEALING_SAMPLES, rows)
        return settings.learning_rate * rise / (k + 1)
    return settings.learning_rate * (rise * (1 - update / settings.updates))


class RMSprop:
    """With decoupled weight decay."""

    def __init__(self, weights: Tensor, decay: float) -> None:
        self.weights, self.decay, self.square = weights, decay, torch.zeros_like(weights)
        # Torch would make a tensor of a number at every step.
        self._epsilon = weights.new_tensor(RMS_EPSILON)

    def plan(self, rates: Sequence[float], done: int) -> Tensor:
        """`step`'s `size` and `kept` for the updates that follow `done` others, `2 x updates`."""
        sizes = [rate * self._unbias(number) for number, rate in enumerate(rates, done + 1)]
        kept = [1 - rate * self.decay for rate in rates]
        return torch.from_numpy(np.array([sizes, kept], np.float32))

    def step(self, gradient: Tensor, size: Tensor, kept: Tensor) -> None:
        """It overwrites `gradient`."""
        if self.decay:
            self.weights.mul_(kept)
        self.weights.addcmul_(self._direction(gradient), size, value=-1)

    def _unbias(self, number: int) -> float:
        return 1.0

    def _direction(self, gradient: Tensor) -> Tensor:
        self.square.lerp_(gradient * gradient, 1 - RMS_DECAY)
        return gradient.div_(self.square.sqrt().add_(self._epsilon))


class AdamW(RMSprop):
    """RMSprop on the running mean of the gradient, with both moments' bias removed."""

    def __init__(self, weights: Tensor, decay: float) -> None:
        super().__init__(weights, decay)
        self.mean, self._epsilon = torch.zeros_like(weights), weights.new_tensor(ADAM_EPSILON)

    def _unbias(self, number: int) -> float:
        return math.sqrt(1 - BETAS[1] ** number) / (1 - BETAS[0] ** number)

    def _direction(self, gradient: Tensor) -> Tensor:
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.lerp_(gradient.mul_(gradient), 1 - BETAS[1])
        return torch.div(self.mean, self.square.sqrt().add_(self._epsilon), out=gradient)
