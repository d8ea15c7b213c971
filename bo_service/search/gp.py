"""The GP's posterior, exact or sparse, as a BoTorch model."""

from typing import Any

import torch
from botorch.models.model import Model
from botorch.models.utils.inducing_point_allocators import GreedyVarianceReduction
from botorch.posteriors.torch import TorchPosterior
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor
from torch.distributions import Normal
from torch.linalg import solve_triangular

from bo_service.search.kernel import RunKernel

SPARSE_ABOVE = 1000
INDUCING_POINTS = 400
# Points that are taken at a time, which bounds the memory.
BATCH = 512


def cholesky(matrix: Tensor) -> Tensor:
    """Adds jitter if it must, and then warns; the belief records such warnings."""
    factor: Tensor = psd_safe_cholesky(matrix, jitter=1e-8, max_tries=8)
    return factor


class RunGP(Model):  # type: ignore[misc]
    """The posterior of a setting's true mean, given noisy runs.

    The factors are computed once, here. GPyTorch's lazy operators cost several milliseconds a
    call, which is more than all of the arithmetic at a study's usual size.
    """

    num_outputs = 1

    def __init__(
        self, kernel: RunKernel, inputs: Tensor, targets: Tensor, inducing: Tensor | None = None
    ) -> None:
        super().__init__()
        self.kernel, self.inputs, self.targets = kernel, inputs, targets
        if inducing is None and len(inputs) > SPARSE_ABOVE:
            inducing = inducing_points(kernel, inputs, targets)
        self.inducing, self.sparse = inducing, inducing is not None
        targets = targets - kernel.trend(inputs)
        if inducing is None:
            self._basis, self._inner = inputs, None
            self._factor = cholesky(kernel.noise(inputs).add_(kernel.forward(inputs, inputs)))
            self._weights = solve_triangular(self._factor, targets[:, None], upper=False)[:, 0]
            return
        # Titsias (2009): the best variational distribution of the inducing values.
        self._basis = inducing
        identity = torch.eye(len(inducing), dtype=inputs.dtype)
        self._factor = cholesky(kernel.forward(inducing, inducing) + 1e-8 * identity)
        deviations = kernel.noise(inputs, diag=True).sqrt()
        precision, pull = identity, torch.zeros(len(inducing), dtype=inputs.dtype)
        for rows in torch.arange(len(inputs)).split(BATCH):
            scaled = self._whiten(inputs[rows]) / deviations[rows]
            precision = torch.addmm(precision, scaled, scaled.T)
            pull = pull + scaled @ (targets[rows] / deviations[rows])
        self._inner = cholesky(precision)
        self._weights = torch.cholesky_solve(pull[:, None], self._inner)[:, 0]

    def _whiten(self, x: Tensor) -> Tensor:
        return solve_triangular(self._factor, self.kernel.forward(x, self._basis).T, upper=False)

    def marginals(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and standard deviation of the true final value at each row of `features`."""
        means, variances = [], []
        for x in as_results(features).split(BATCH):
            whitened = self._whiten(x)
            variance = self.kernel.forward(x, x, diag=True) - whitened.square().sum(0)
            if self._inner is not None:
                variance = variance + solve_triangular(
                    self._inner, whitened, upper=False
                ).square().sum(0)
            means.append(self.kernel.trend(x) + self._weights @ whitened)
            variances.append(variance)
        return torch.cat(means), torch.cat(variances).clamp_min(1e-12).sqrt()

    def joint(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and covariance of the true final values of a few rows."""
        x = as_results(features)
        whitened = self._whiten(x)
        covariance = self.kernel.forward(x, x) - whitened.T @ whitened
        if self._inner is not None:
            rest = solve_triangular(self._inner, whitened, upper=False)
            covariance = covariance + rest.T @ rest
        return self.kernel.trend(x) + self._weights @ whitened, covariance

    def posterior(self, X: Tensor, **_: Any) -> TorchPosterior:
        """For BoTorch's analytic acquisition functions: `X` is `points x 1 x features`."""
        mean, sd = self.marginals(X[:, 0])
        return TorchPosterior(Normal(mean[:, None, None], sd[:, None, None], validate_args=False))

    def assuming(self, features: Tensor) -> "RunGP":
        """As if runs at `features` had come out just as expected: only the uncertainty changes."""
        inputs = as_results(features)
        inputs[:, -1] = -1.0 - torch.arange(len(inputs))
        targets = torch.cat([self.targets, self.marginals(features)[0]])
        inducing = None if self.inducing is None else torch.cat([self.inducing, inputs[-64:]])
        return RunGP(self.kernel, torch.cat([self.inputs, inputs]), targets, inducing)

    def left_out(self) -> tuple[Tensor, Tensor]:
        """Each row's residual and its variance under the exact GP of all the other rows."""
        precision = torch.cholesky_inverse(self._factor)
        residuals = self.targets - self.kernel.trend(self.inputs)
        return precision @ residuals / precision.diagonal(), 1 / precision.diagonal()


def as_results(features: Tensor) -> Tensor:
    return torch.nn.functional.pad(features, (0, 2))


def inducing_points(kernel: RunKernel, inputs: Tensor, targets: Tensor) -> Tensor:
    """Half at the best results, where the choice is made, and half spread to cover the rest."""
    half = INDUCING_POINTS // 2
    places = torch.nn.functional.pad(inputs[:, :-1], (0, 1))
    best = places[(targets - 10 * inputs[:, -2]).argsort(descending=True, stable=True)[:half]]
    some = places[:: max(1, len(places) // 1500)]
    spread = GreedyVarianceReduction().allocate_inducing_points(some, kernel, half, torch.Size())
    return torch.cat([best, spread]).unique(dim=0)
