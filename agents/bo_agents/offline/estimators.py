"""Two estimates of a policy's undiscounted return from another policy's episodes, and their errors.

Each is a function of sums over episodes. So it costs little to repeat with one group of episodes
left out, which is the jackknife: arrays here have a first axis of such `replicates`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from bo_agents.arrays import Doubles


class Sums(NamedTuple):
    """What fitted Q evaluation needs of the rows, for Q(x, a) = φ(x, a) · θ and row weights w."""

    gram: Doubles  # ... x d x d: Σ w φ φᵀ
    onward: Doubles  # ... x d x d: Σ w φ φ′ᵀ, where φ′ = Σₐ π(a | x′) φ(x′, a), or 0 at a true end
    rewards: Doubles  # ... x d: Σ w φ r
    starts: Doubles  # ... x d: Σ Σₐ π(a | x₀) φ(x₀, a)


def fitted_q(sums: Sums, ridge: Doubles, horizon: int) -> Doubles:
    """Σ over starts of V_H(x₀), where θ₀ = 0 and θₕ is the ridge regression on r + φ′ · θₕ₋₁.

    A Q for each number of steps left needs no discount. The regressions are one affine map, so H of
    them are a matrix power. The result is `...`, and infinite or NaN where they diverge.
    """
    targets = np.concatenate([sums.onward, sums.rewards[..., None]], axis=-1)
    step = np.linalg.solve(sums.gram + np.diag(ridge), targets)
    constant = np.zeros_like(step[..., :1, :])
    constant[..., -1] = 1
    step, theta = np.concatenate([step, constant], axis=-2), constant.swapaxes(-1, -2)
    with np.errstate(over="ignore", invalid="ignore"):
        while horizon:
            # Squaring the map costs about as much as applying it d / 16 times.
            if horizon % 2 or horizon <= len(ridge) // 8:
                theta, horizon = step @ theta, horizon - 1
            else:
                step, horizon = step @ step, horizon // 2
        return (sums.starts * theta[..., :-1, 0]).sum(axis=-1)


def weighted_importance_sampling(log_ratios: Doubles, returns: Doubles) -> Doubles:
    """Σ wᵢ Gᵢ / Σ wᵢ, where wᵢ = Πₜ π(aₜ | xₜ) / π_b(aₜ | xₜ). `... x episodes` to `...`."""
    weights = np.exp(log_ratios - log_ratios.max(axis=-1, keepdims=True))
    return weights @ returns / weights.sum(axis=-1)


def effective_episodes(log_ratios: Doubles) -> float:
    """(Σ w)² / Σ w²: how many on-policy episodes the weighted ones are worth."""
    weights = np.exp(log_ratios - log_ratios.max())
    return float(weights.sum() ** 2 / (weights**2).sum())


def replicates(by_group: Doubles | Sequence[Doubles]) -> Doubles:
    """`groups x ...` to `(1 + groups) x ...`: the sum of all, then of all but each."""
    sums = np.empty((1 + len(by_group), *np.shape(by_group[0])))
    sums[0] = total = sum(by_group)
    for group, own in enumerate(by_group, 1):
        sums[group] = total - own
    return sums


def jackknife_error(estimates: Doubles) -> float:
    """The standard error of `estimates[0]`, from the `replicates` after it.

    It is widened by Student's t over the normal, so that ±1.96 of it allows for having few groups.
    """
    freedom = len(estimates) - 2
    widening = scipy.special.stdtrit(freedom, 0.975) / 1.96
    return float(np.sqrt(freedom) * estimates[1:].std() * widening)
