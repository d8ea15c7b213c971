import numpy as np
import pytest
import torch

from bo_agents.spibb.bellman import bellman_target, ramdp_rewards, spibb_policy, spibb_value


@pytest.fixture
def rows():
    """Q-values, a baseline and trust, including states that trust no action and every action."""
    rng = np.random.default_rng(0)
    q, baseline = rng.normal(-1, 3, (300, 5)), rng.dirichlet(np.ones(5), 300)
    trusted = rng.random((300, 5)) < np.linspace(0, 1, 300)[:, None]
    return tuple(torch.tensor(array, dtype=torch.float32) for array in (q, baseline, trusted))


def best_allowed_value(q, baseline, trusted):
    """The maximum over Π_b, by trying each of its corners: a linear objective peaks at one."""
    corners = []
    for favourite in np.flatnonzero(trusted):
        policy = np.where(trusted, 0, baseline)
        policy[favourite] = 1 - policy.sum()
        corners.append(policy)
    return max(policy @ q for policy in corners or [baseline])


def test_the_target_is_the_papers_maximum_over_allowed_policies(rows):
    rewards, discounts = torch.linspace(-1, 10, 300), 0.9 * (torch.arange(300) % 4 > 0)
    values = [best_allowed_value(*row) for row in zip(*(x.numpy() for x in rows), strict=True)]
    expected = rewards.numpy() + discounts.numpy() * values
    np.testing.assert_allclose(
        bellman_target(rewards, discounts, spibb_value(*rows)), expected, atol=1e-5
    )


def test_the_acting_policy_is_the_one_that_the_target_values(rows):
    torch.testing.assert_close((spibb_policy(*rows) * rows[0]).sum(-1), spibb_value(*rows))


def test_the_policy_copies_the_baseline_on_bootstrapped_actions(rows):
    _, baseline, trusted = rows
    policy = spibb_policy(*rows)
    assert torch.equal(policy[trusted == 0], baseline[trusted == 0])
    torch.testing.assert_close(policy.sum(-1), torch.ones(300))


def test_trusting_every_action_gives_dqns_maximum(rows):
    q, baseline, trusted = rows
    torch.testing.assert_close(spibb_value(q, baseline, torch.ones_like(trusted)), q.amax(-1))


def test_ramdp_takes_kappa_over_the_root_of_the_count():
    adjusted = ramdp_rewards(torch.tensor([0.0, 10.0]), torch.tensor([1.0, 16.0]), kappa=2)
    assert adjusted.tolist() == [-2, 9.5]
