"""The GP's hyperparameters, at the mode of their posterior."""

import math

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from bo_service.core.statistics import Array
from bo_service.search.gp import cholesky
from bo_service.search.kernel import RunKernel
from bo_service.search.knobs import K

MAX_ROWS = 400
COLD_STEPS = 40
WARM_STEPS = K("steps", 8)


def negative_log_posterior(
    values: Array, priors: Array, groups: Tensor, inputs: Tensor, targets: Tensor
) -> tuple[float, Array]:
    """The loss and its gradient. The likelihood's gradient in K is (K⁻¹ - ααᵀ) / 2, with α = K⁻¹y."""
    hyperparameters = torch.tensor(values, requires_grad=True)
    with torch.enable_grad():
        kernel = RunKernel(hyperparameters, groups)
        covariance = kernel.forward(inputs, inputs) + kernel.noise(inputs)
    factor = cholesky(covariance.detach())
    precision = torch.cholesky_inverse(factor)
    alpha = precision @ targets
    loss = float(targets @ alpha / 2 + factor.diagonal().log().sum())
    (gradient,) = torch.autograd.grad(
        covariance, hyperparameters, (precision - alpha.outer(alpha)) / 2
    )
    z = (values - priors[0]) / priors[1]
    return loss + float(z @ z) / 2, gradient.numpy() + z / priors[1]


def fit(
    priors: Array, groups: Tensor, inputs: Tensor, targets: Tensor, start: Array | None
) -> Array:
    """A few L-BFGS steps from the last fit, or more from the prior where there was none."""
    if len(inputs) > MAX_ROWS:
        # Whole runs of neighbouring trials, so that repeats still show the noise.
        order = inputs[:, -1].argsort(stable=True)
        blocks = torch.linspace(0, len(order) - 10, MAX_ROWS // 10).long()
        rows = order[(blocks[:, None] + torch.arange(10)).flatten()]
        inputs, targets = inputs[rows], targets[rows]
    found = minimize(
        negative_log_posterior,
        priors[0] if start is None else start,
        args=(priors, groups, inputs, targets),
        jac=True,
        method="L-BFGS-B",
        bounds=priors[2:].T,
        options={"maxfun": COLD_STEPS if start is None else WARM_STEPS, "gtol": 0.05, "ftol": 1e-4},
    )
    if not math.isfinite(found.fun):
        raise FloatingPointError("the likelihood is not finite")
    return np.asarray(found.x)
