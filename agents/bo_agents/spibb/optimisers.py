"""Each recipe's optimiser and schedule, stepping a whole stack's flat weights at once."""

import math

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


class AdamW:
    def __init__(self, weights: Tensor) -> None:
        self.weights = weights
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)

    def step(self, gradient: Tensor, rate: float, number: int) -> None:
        """Update `number`, counted from 1. It overwrites `gradient`."""
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.lerp_(gradient.square_(), 1 - BETAS[1])
        unbias = math.sqrt(1 - BETAS[1] ** number) / (1 - BETAS[0] ** number)
        self.weights.addcdiv_(
            self.mean, self.square.sqrt().add_(ADAM_EPSILON), value=-rate * unbias
        )


class RMSprop:
    def __init__(self, weights: Tensor) -> None:
        self.weights, self.square = weights, torch.zeros_like(weights)

    def step(self, gradient: Tensor, rate: float, number: int) -> None:
        self.square.mul_(RMS_DECAY).addcmul_(gradient, gradient, value=1 - RMS_DECAY)
        self.weights.addcdiv_(gradient, self.square.sqrt().add_(RMS_EPSILON), value=-rate)
