"""The prior over runs.

An input is a trial's features, then 1 for an early report or 0 for a result, then the run's number.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from bo_service.core.statistics import Array
from bo_service.search.encoding import Encoding


class Hyperprior(NamedTuple):
    """Student's t on a hyperparameter's unconstrained value, and that value's bounds.

    Heavy tails let a variance fall to almost nothing where a trainer has no noise.
    """

    mean: float
    scale: float
    freedom: float
    low: float
    high: float


# Variances on a log scale, then correlations on an atanh scale. Log length scales follow them.
HYPERPRIORS = {
    "joint": Hyperprior(math.log(0.4), 1.0, 4, -7, 5),
    "additive": Hyperprior(0.0, 1.0, 2, -14, 4),
    "rough": Hyperprior(math.log(0.05), 1.5, 2, -20, 0),
    "noise": Hyperprior(math.log(0.2), 1.3, 3, -16, 2),
    "early noise": Hyperprior(math.log(0.2), 1.3, 3, -12, 2),
    "early correlation": Hyperprior(0.85, 0.4, 4, -2.5, 2.5),
    "run correlation": Hyperprior(0.4, 0.3, 30, -1.5, 1.5),
}
ROUGHNESS = 4.0
# Blocks of about this many covariances stay in the processor's cache.
BLOCK = 30_000
# Gaussian bumps, whose sum of squares is 1 inside a range: a kernel of this length scale.
_WIDTH = 0.15
_BUMPS = torch.linspace(-0.1, 1.1, 9, dtype=torch.float64)
_HEIGHT = (2 / math.pi) ** 0.25
# People put a range around the values that they think likely. So before any data, an end of a
# range is thought this much worse than its middle, in standard deviations, give or take as much.
EDGE_LOSS = 0.12


@dataclass(frozen=True)
class Prior:
    """`hyperpriors` is `5 x hyperparameters`. For each column of the features, `groups` says which
    length scale it has, and `edges` what the ends of its range are expected to lose."""

    hyperpriors: Array
    groups: Tensor
    edges: Tensor


def prior_for(encoding: Encoding, is_objective: bool) -> Prior:
    lengths = np.full(len(encoding.labels), math.log(0.5 * math.sqrt(len(encoding.axes))))
    edges = np.zeros(len(encoding.groups))
    for axis, start in zip(encoding.axes, encoding.starts, strict=True):
        if axis.ranged:
            edges[start] = EDGE_LOSS * is_objective
        if axis.ranged and axis.entry.log:
            # More tends to change across many powers of ten.
            low, high = axis.entry.bounds
            lengths[encoding.groups[start]] -= 0.4 * math.log1p(math.log10(high) - math.log10(low))
    table = [*HYPERPRIORS.values(), *(Hyperprior(mean, 1.4, 30, -6, 4) for mean in lengths)]
    hyperpriors = np.array(table).T
    # The fewer the parameters, the sooner their joint effect can be learnt, and the more a belief
    # in separate effects would mislead.
    few = 1 - min(1, len(encoding.axes) / 9)
    hyperpriors[0, :2] += few * np.array([1.2, -3.0])
    return Prior(hyperpriors, torch.from_numpy(encoding.groups), torch.from_numpy(edges))


class Terms(NamedTuple):
    """A covariance and the steps to it, which its gradient uses again.

    `scaled` and `basis` have a row for each point; the rest are `points x other points`. `r` is √5
    times the distance. `across` marks the pairs of an early report and a result, if any may be.
    """

    scaled: Tensor
    basis: Tensor
    r: Tensor
    decay: Tensor
    matern: Tensor
    smoothed: Tensor
    rough: Tensor
    shape: Tensor
    across: Tensor | None
    covariance: Tensor


class RunKernel(Kernel):  # type: ignore[misc]
    """Real differences between settings, with the noise of seeds kept apart in `noise`.

    They are a sum of a constant, each parameter's own effect, a Matérn 5/2 term over all the
    parameters, and a rough term for differences between close neighbours.
    """

    def __init__(self, prior: Prior, hyperparameters: Tensor) -> None:
        super().__init__()
        count = len(HYPERPRIORS)
        variances = hyperparameters[:5].exp()
        self.joint, additive, self.rough, self.final_noise, self.early_noise = variances
        self.early_correlation, self.run_correlation = hyperparameters[5:count].tanh()
        self.inverse_lengths = (-hyperparameters[count:]).exp()[prior.groups]
        # A parameter that matters jointly is likely to matter alone too.
        self.effects = (
            self.inverse_lengths * (additive / self.inverse_lengths.square().sum()).sqrt()
        )
        self.edges = prior.edges

    def trend(self, x: Tensor) -> Tensor:
        """The prior mean. It averages to zero over the space."""
        return (1 / 3 - (2 * x[:, :-2] - 1).square().clamp_max(1)) @ self.edges

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: object) -> Tensor:
        if diag:
            return self.joint + self.rough + self._basis(x1).square().sum(-1)
        others, rows = self._basis(x2), max(1, BLOCK // len(x2))
        blocks = [self.terms(block, x2, others).covariance for block in x1.split(rows)]
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks)

    def terms(self, x1: Tensor, x2: Tensor, others: Tensor | None = None) -> Terms:
        """`others` is the basis of `x2`, where that is not `x1`."""
        basis = self._basis(x1)
        a, b = ((x[:, :-2] - 0.5) * self.inverse_lengths for x in (x1, x2))
        norms = a.square().sum(-1, keepdim=True) + b.square().sum(-1)
        squares = norms.addmm_(a, b.T, beta=5, alpha=-10).clamp_min_(1e-30)
        r = squares.sqrt()
        decay = r.neg().exp_()
        matern = torch.add(r, squares, alpha=1 / 3).add_(1).mul_(decay)
        # The rough term is smoothed at the very top, where rounding errors in r would show.
        smoothed = (squares + 1e-6).sqrt_()
        rough = (smoothed - 1e-3).mul_(-ROUGHNESS).exp_()
        near = (matern * self.joint).addcmul_(rough, self.rough)
        shape = near.addmm_(basis, (basis if others is None else others).T)
        across = x1[:, -2:-1] != x2[:, -2] if x1[:, -2].any() or x2[:, -2].any() else None
        covariance = (
            shape if across is None else shape.where(~across, shape * self.early_correlation)
        )
        return Terms(a, basis, r, decay, matern, smoothed, rough, shape, across, covariance)

    def noise(self, x: Tensor, diag: bool = False) -> Tensor:
        """A run's early report and its result share part of their seed's luck."""
        early = x[:, -2] == 1
        variances = torch.where(early, self.early_noise, self.final_noise)
        if diag or not early.any():
            return variances if diag else variances.diag()
        shared = self.run_correlation * (self.early_noise * self.final_noise).sqrt()
        return ((x[:, -1:] == x[:, -1]) * shared).diagonal_scatter(variances)

    def _basis(self, x: Tensor) -> Tensor:
        """Their inner products give the constant, the trend's doubt and the own effects."""
        bumps = (-((x[:, :-2, None] - _BUMPS) / _WIDTH).square()).exp()
        own = (bumps * (_HEIGHT * self.effects[:, None])).flatten(1)
        return torch.cat([x.new_ones(len(x), 1), self.trend(x)[:, None], own], dim=1)
