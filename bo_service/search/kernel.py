"""The covariance of runs.

An input is a trial's features, then 1 for an early report or 0 for a result, then the run's number.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from bo_service.core.statistics import Array
from bo_service.search.encoding import Encoding
from bo_service.search.knobs import K


class Prior(NamedTuple):
    """A normal prior on a hyperparameter's unconstrained value, and that value's bounds."""

    mean: float
    sd: float
    low: float
    high: float


# Variances on a log scale, then correlations on a logit scale. The length scales come after them.
PRIORS = {
    "joint": Prior(math.log(K("joint", 0.5)), 1.0, -7, 5),
    "additive": Prior(math.log(K("add", 0.3)), 1.0, -12, 4),
    "rough": Prior(math.log(K("rough", 0.05)), K("rough_sd", 1.5), -18, 2),
    "noise": Prior(math.log(K("noise", 0.2)), K("noise_sd", 1.5), -16, 2),
    "early noise": Prior(math.log(K("noise", 0.2)), K("noise_sd", 1.5), -12, 2),
    "early correlation": Prior(K("rho", 1.5), 1.0, -4, 5),
    "run correlation": Prior(-0.5, 1.0, -4, 3),
}
_BUMPS = torch.linspace(-0.1, 1.1, 7, dtype=torch.float64)


def priors(encoding: Encoding) -> Array:
    """`4 x hyperparameters`: the rows are Prior's fields."""
    base = math.log(K("ls", 0.5)) + K("lsd", 0.5) * math.log(len(encoding.axes))
    means = np.full(len(encoding.labels), base)
    for axis, start in zip(encoding.axes, encoding.starts, strict=True):
        if axis.ranged and axis.entry.log:
            means[encoding.groups[start]] -= K("logbonus", 0.0)
    lengths = [Prior(mean, K("ls_sd", 1.0), -5, 5) for mean in means]
    return np.array([*PRIORS.values(), *lengths]).T


class RunKernel(Kernel):  # type: ignore[misc]
    """Real differences between settings, with the noise of seeds kept apart in `noise`."""

    def __init__(self, hyperparameters: Tensor, groups: Tensor) -> None:
        super().__init__()
        count = len(PRIORS)
        self.joint, self.additive, self.rough, self.final_noise, self.early_noise = hyperparameters[
            :5
        ].exp()
        self.early_correlation, self.run_correlation = hyperparameters[5:count].sigmoid()
        self.inverse_lengths = (-hyperparameters[count:]).exp()[groups]
        relevance = self.inverse_lengths ** K("relp", 1.0)
        self.effects = relevance * (self.additive / relevance.square().sum()).sqrt()

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: object) -> Tensor:
        same = x1 is x2
        effects1 = self._bumps(x1)
        if diag:
            return 1 + self.joint + self.rough + effects1.square().sum(-1)
        a = (x1[:, :-2] - 0.5) * self.inverse_lengths
        b = a if same else (x2[:, :-2] - 0.5) * self.inverse_lengths
        squares = torch.addmm(
            a.square().sum(-1, keepdim=True) + b.square().sum(-1), a, b.T, alpha=-2
        )
        r = (5 * squares).clamp_min(1e-30).sqrt()
        matern = (1 + r + r * r / 3) * (-r).exp()
        shape = self.joint * matern + self.rough * (-K("rscale", 4) * r).exp()
        shape = torch.addmm(shape + 1, effects1, (effects1 if same else self._bumps(x2)).T)
        across = x1[:, -2:-1] != x2[:, -2]
        return shape * torch.where(across, self.early_correlation, 1.0) if across.any() else shape

    def noise(self, x: Tensor, diag: bool = False) -> Tensor:
        """A run's early report and its result share part of their seed's luck."""
        variances = torch.where(x[:, -2] == 1, self.early_noise, self.final_noise)
        if diag:
            return variances
        shared = self.run_correlation * (self.early_noise * self.final_noise).sqrt()
        return ((x[:, -1:] == x[:, -1]) * shared).diagonal_scatter(variances)

    def _bumps(self, x: Tensor) -> Tensor:
        bumps = (-((x[:, :-2, None] - _BUMPS) / K("bw", 0.3)).square()).exp()
        return (bumps * (0.73 * self.effects[:, None])).flatten(1)
