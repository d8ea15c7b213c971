import numpy as np
import pytest
import torch
from scipy.optimize import linprog

from bo_agents.spibb.soft import soft_errors, soft_spibb_policy


def best_value(q, baseline, counts, epsilon):
    """The linear programme itself, over the mass that each action gains and loses."""
    errors, ones = 1 / np.sqrt(np.where(counts > 0, counts, 1)), np.ones(len(q))
    bounds = [(0, most) for most in np.r_[ones, baseline] * np.tile(counts > 0, 2)]
    budget, balance = [np.r_[errors, errors]], [np.r_[ones, -ones]]
    return baseline @ q - linprog(np.r_[-q, q], budget, [epsilon], balance, [0], bounds).fun


@pytest.mark.parametrize(("actions", "epsilon"), [(2, 0.1), (9, 0.05), (9, 0.5), (30, 1), (5, 1e6)])
def test_the_policy_solves_the_linear_programme_within_its_budget(actions, epsilon):
    rng = np.random.default_rng(0)
    q, baseline = rng.normal(3, 2, (80, actions)), rng.dirichlet(np.ones(actions), 80)
    q[:10] = q[:10].round()
    counts = rng.lognormal(0, 2, q.shape) * (rng.random(q.shape) < np.linspace(0, 2, 80)[:, None])
    tensors = [torch.tensor(array, dtype=torch.float32) for array in (q, baseline, counts)]
    errors = soft_errors(tensors[2])
    policy = soft_spibb_policy(*tensors[:2], errors, epsilon)

    expected = [best_value(*row, epsilon) for row in zip(q, baseline, counts, strict=True)]
    np.testing.assert_allclose((policy.numpy() * q).sum(1), expected, atol=1e-4)
    assert (errors * (policy - tensors[1]).abs()).sum(1).max() <= epsilon + 1e-5
    assert torch.equal(policy[errors == 0], tensors[1][errors == 0])
    torch.testing.assert_close(policy.sum(1), torch.ones(80))
