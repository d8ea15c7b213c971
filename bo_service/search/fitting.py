"""The GP's hyperparameters, at the mode of their posterior."""

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from bo_service.core.statistics import Array
from bo_service.search.gp import cholesky
from bo_service.search.kernel import ROUGHNESS, Prior, RunKernel, Terms

MAX_ROWS = 400
COLD_STEPS = 30
WARM_STEPS = 8


def loss_and_gradient(
    values: Array, prior: Prior, inputs: Tensor, targets: Tensor
) -> tuple[float, Array]:
    """The negative log posterior, up to a constant.

    Its gradient in the covariance K is (K⁻¹ - ααᵀ) / 2, with α = K⁻¹y.
    """
    kernel = RunKernel(prior, torch.from_numpy(values))
    terms, residuals = kernel.terms(inputs, inputs), targets - kernel.trend(inputs)
    factor = cholesky(kernel.noise(inputs).add_(terms.covariance))
    # It is symmetric, and its transpose lies in memory as the terms do.
    precision = torch.cholesky_inverse(factor).T
    alpha = precision @ residuals
    misfit = float(residuals @ alpha / 2 + factor.diagonal().log().sum())
    slope = precision.addr_(alpha, alpha, beta=0.5, alpha=-0.5)
    gradient = _gradient(kernel, prior, inputs, terms, slope)
    mean, scale, freedom = prior.hyperpriors[:3]
    z = (values - mean) / scale
    penalty = float((freedom + 1) / 2 @ np.log1p(z**2 / freedom))
    return misfit + penalty, gradient + (freedom + 1) * z / (freedom + z**2) / scale


def _gradient(kernel: RunKernel, prior: Prior, x: Tensor, terms: Terms, slope: Tensor) -> Array:
    """From the slope in each entry of the covariance to that in each hyperparameter, in the order
    of `HYPERPRIORS`. Autograd takes several times as long."""
    early = x[:, -2] == 1
    noise, early_noise = (slope.diagonal()[rows].sum() for rows in (~early, early))
    early_correlation = run_correlation = shared = slope.new_zeros(())
    if terms.across is not None:
        same_run = (x[:, -1:] == x[:, -1]).fill_diagonal_(False)
        pairs = (slope * same_run).sum() * (kernel.early_noise * kernel.final_noise).sqrt()
        shared = pairs * kernel.run_correlation / 2
        run_correlation = pairs * (1 - kernel.run_correlation**2)
        crossing = slope * terms.across
        early_correlation = _dot(crossing, terms.shape) * (1 - kernel.early_correlation**2)
        slope = slope.addcmul(crossing, kernel.early_correlation - 1)

    # The slope in r², from d matern / d r² = -(1 + r) exp(-r) / 6. Then r² = 5 Σ (a_i - a_j)².
    radial = (terms.r + 1).mul_(terms.decay).mul_(-kernel.joint / 6)
    radial.addcdiv_(terms.rough, terms.smoothed, value=-ROUGHNESS / 2 * float(kernel.rough))
    a = terms.scaled
    radial.mul_(slope).fill_diagonal_(0)
    columns = 20 * (radial.sum(1) @ a.square() - (a * (radial @ a)).sum(0))
    # Each effect is an inverse length over the norm of them all, times √additive.
    own = terms.basis[:, 2:]
    effects = 2 * (own * (slope @ own)).sum(0).view(len(columns), -1).sum(1)
    shares = kernel.inverse_lengths.square() / kernel.inverse_lengths.square().sum()
    columns += effects - shares * effects.sum()
    fixed = [
        kernel.joint * _dot(slope, terms.matern),
        effects.sum() / 2,
        kernel.rough * _dot(slope, terms.rough),
        kernel.final_noise * noise + shared,
        kernel.early_noise * early_noise + shared,
        early_correlation,
        run_correlation,
    ]
    return torch.cat([torch.stack(fixed), -prior.groups.bincount(columns)]).numpy()


def _dot(one: Tensor, other: Tensor) -> Tensor:
    return one.flatten() @ other.flatten()


def fit(prior: Prior, inputs: Tensor, targets: Tensor, start: Array | None) -> Array:
    """A few L-BFGS steps from the last fit, or more from the prior's mode where there was none."""
    if len(inputs) > MAX_ROWS:
        # Blocks of consecutive runs, so that a trial's repeats still show the noise.
        order = inputs[:, -1].argsort(stable=True)
        blocks = torch.linspace(0, len(order) - 10, MAX_ROWS // 10).long()
        rows = order[(blocks[:, None] + torch.arange(10)).flatten()]
        inputs, targets = inputs[rows], targets[rows]
    steps = COLD_STEPS if start is None else WARM_STEPS
    found = minimize(
        loss_and_gradient,
        prior.hyperpriors[0] if start is None else start,
        args=(prior, inputs, targets),
        jac=True,
        method="L-BFGS-B",
        bounds=prior.hyperpriors[3:].T,
        options={"maxfun": steps, "gtol": 0.05, "ftol": 1e-4},
    )
    if not np.isfinite([found.fun, *found.x]).all():
        raise FloatingPointError("its likelihood is not finite")
    return found.x
