"""SWAG (Maddox et al., 2019): a Gaussian over weights, fitted to the path that training takes."""

import torch
from torch import Tensor


class Swag:
    """Its covariance is half diagonal and half the last `rank` deviations from the running mean."""

    saved = ("snapshots", "mean", "variance", "deviations")

    def __init__(self, weights: Tensor, rank: int, decay: float) -> None:
        self.decay, self.snapshots = decay, 0
        self.mean = weights.clone()
        self.variance = torch.zeros_like(weights)
        self.deviations = weights.new_zeros(rank, len(weights))

    def observe(self, weights: Tensor) -> None:
        """The first snapshots weigh equally, and later ones fade by `decay`."""
        share = max(1 - self.decay, 1 / (self.snapshots + 1))
        step = weights - self.mean
        self.mean += share * step
        # Unlike E[w²] − E[w]², this form cannot cancel to nothing in single precision.
        self.variance.addcmul_(step, step, value=share).mul_(1 - share)
        self.deviations[self.snapshots % len(self.deviations)] = weights - self.mean
        self.snapshots += 1

    def sample(self, count: int, scale: float, rng: torch.Generator) -> Tensor:
        """`count x weights`, from N(mean, scale² (diag(variance) + DᵀD / (K − 1)) / 2)."""
        kept = self.deviations[: self.snapshots]
        apart, together = (
            torch.randn(count, size, generator=rng).to(self.mean, non_blocking=True)
            for size in (len(self.mean), len(kept))
        )
        draws = torch.addcmul(self.mean, apart, self.variance.sqrt(), value=scale / 2**0.5)
        return draws.addmm_(together, kept, alpha=scale / (2 * max(1, len(kept) - 1)) ** 0.5)
