"""The GP's mathematics, against GPyTorch's own inference, autograd and closed forms."""

import gpytorch
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bo_service.search import gp as gp_module
from bo_service.search.believing import believe
from bo_service.search.fitting import loss_and_gradient
from bo_service.search.gp import RunGP, as_results
from bo_service.search.improvement import CURIOSITY
from bo_service.search.kernel import HYPERPRIORS, Prior, RunKernel
from bo_service.search.observations import without_jitter
from bo_service.search.warp import fit_warp

HYPERS = np.array([*HYPERPRIORS.values(), *[(-0.5, 1.4, 30, -6, 4)] * 3]).T
PRIOR = Prior(HYPERS, torch.arange(3), torch.full((3,), 0.1, dtype=torch.float64))


def problem(count, early=False):
    rng = np.random.default_rng(0)
    features, runs = rng.random((count, 3)), np.arange(count)
    flags = runs % 2 if early else np.zeros(count)
    inputs = torch.tensor(np.column_stack([features, flags, runs // 2 if early else runs]))
    targets = torch.tensor(np.sin(5 * features).sum(1) + 0.1 * rng.normal(size=count))
    return (
        RunKernel(PRIOR, torch.tensor(HYPERS[0])),
        inputs,
        targets,
        torch.tensor(rng.random((7, 3))),
    )


class Reference(gpytorch.models.ExactGP):
    def __init__(self, kernel, inputs, targets):
        likelihood = gpytorch.likelihoods.GaussianLikelihood().double()
        likelihood.noise = kernel.final_noise
        super().__init__(inputs, targets, likelihood)
        self.trend, self.covariance = kernel.trend, kernel

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(
            self.trend(x), self.covariance.forward(x, x)
        )


def test_the_posterior_is_gpytorchs():
    kernel, inputs, targets, features = problem(30)
    expected = Reference(kernel, inputs, targets).eval()(as_results(features))
    model = RunGP(kernel, inputs, targets)
    mean, sd = model.marginals(features)
    torch.testing.assert_close(mean, expected.mean)
    torch.testing.assert_close(sd, expected.stddev)
    torch.testing.assert_close(model.joint(features)[1], expected.covariance_matrix)


def test_the_sparse_posterior_is_titsiass():
    kernel, inputs, targets, features = problem(60)
    z, x, k = inputs[:15], as_results(features), kernel.forward
    sigma = (k(z, z) + k(z, inputs) @ k(inputs, z) / kernel.final_noise).inverse()
    pull = k(z, inputs) @ (targets - kernel.trend(inputs)) / kernel.final_noise
    covariance = k(x, x) - k(x, z) @ (k(z, z).inverse() - sigma) @ k(z, x)
    mean, sd = RunGP(kernel, inputs, targets, z).marginals(features)
    torch.testing.assert_close(mean, kernel.trend(x) + k(x, z) @ sigma @ pull, atol=1e-5, rtol=0)
    torch.testing.assert_close(sd, covariance.diagonal().sqrt(), atol=1e-5, rtol=0)


def test_past_a_thousand_runs_the_gp_is_sparse_and_close_to_the_exact_one(monkeypatch):
    kernel, inputs, targets, features = problem(1100)
    sparse = RunGP(kernel, inputs, targets)
    monkeypatch.setattr(gp_module, "SPARSE_ABOVE", 2000)
    exact = RunGP(kernel, inputs, targets)
    assert sparse.sparse and not exact.sparse
    assert (sparse.marginals(features)[0] - exact.marginals(features)[0]).abs().max() < 0.1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("groups", [[0, 1, 2], [0, 1, 1]])
def test_the_fits_gradient_is_autograds(early, groups, seed):
    _, inputs, targets, _ = problem(20, early)
    inputs[:4, :3] = inputs[4:8, :3]
    hypers = HYPERS[:, : len(HYPERPRIORS) + len(set(groups))]
    prior = Prior(hypers, torch.tensor(groups), PRIOR.edges)
    values = hypers[0] + np.random.default_rng(seed).normal(0, 0.5, len(hypers[0]))
    free = torch.tensor(values, requires_grad=True)
    kernel = RunKernel(prior, free)
    covariance = kernel.forward(inputs, inputs) + kernel.noise(inputs)
    mean, scale, freedom = torch.tensor(hypers[:3])
    density = torch.distributions.MultivariateNormal(kernel.trend(inputs), covariance).log_prob(
        targets
    )
    (-density - torch.distributions.StudentT(freedom, mean, scale).log_prob(free).sum()).backward()
    np.testing.assert_allclose(
        loss_and_gradient(values, prior, inputs, targets)[1], free.grad, atol=1e-6
    )


def test_left_out_residuals_match_refitting_without_the_row():
    kernel, inputs, targets, _ = problem(12)
    residuals, variances = RunGP(kernel, inputs, targets).left_out()
    mean, sd = RunGP(kernel, inputs[1:], targets[1:]).marginals(inputs[:1, :3])
    torch.testing.assert_close(residuals[:1], targets[:1] - mean)
    torch.testing.assert_close(variances[:1], sd**2 + kernel.final_noise)


def test_a_pending_run_narrows_the_posterior_without_moving_it():
    kernel, inputs, targets, features = problem(12)
    model = RunGP(kernel, inputs, targets)
    (mean, sd), (after, narrower) = (
        model.marginals(features),
        model.assuming(features[:1]).marginals(features),
    )
    torch.testing.assert_close(after, mean)
    assert narrower[0] < 0.9 * sd[0]


@pytest.mark.parametrize("xi", [0.0, 0.05])
def test_expected_improvement_matches_its_closed_form(open_study, xi):
    study = open_study()
    study.run(lambda params, seed: np.sin(6 * params["x"]))
    belief = believe(study.history, xi)
    features = torch.linspace(0, 1, 50, dtype=torch.float64)[:, None]
    mean, sd = (part.numpy() for part in belief.objective.gp.marginals(features))
    best = float(belief.objective.gp.marginals(belief.tried)[0].max())
    gain = mean - best - xi / belief.objective.warp.scale
    expected = gain * stats.norm.cdf(gain / sd) + sd * stats.norm.pdf(gain / sd)
    np.testing.assert_allclose(belief.log_acquisition(features).exp(), expected + CURIOSITY * sd)


def test_the_gp_tells_seed_noise_from_real_differences(open_study):
    study = open_study(budget={"trials": 12, "seeds": 6})
    study.run(lambda params, seed: 10 * params["x"] + np.random.default_rng(seed).normal(0, 0.5))
    surface = believe(study.history).objective
    assert float(surface.gp.kernel.final_noise.sqrt()) * surface.warp.scale == pytest.approx(
        0.5, rel=0.3
    )


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30),
    st.none() | st.floats(-1e3, 1e3),
)
@settings(derandomize=True, deadline=None, max_examples=200)
def test_the_warp_keeps_order_and_stays_finite_for_any_scores(values, limit):
    values = np.sort(values)
    warp = fit_warp(values, limit)
    warped = warp(values)
    assert np.abs(warped).max() < 10
    assert (np.diff(warped) >= -1e-6).all()
    assert np.isfinite(warp.undo(np.array([-10.0, 0.0, 10.0]))).all()


def test_the_warp_can_be_undone():
    values = np.array([-20.0, 0.1, 2.9, 3.0, 3.1, 3.3, 3.4, 9.0])
    warp = fit_warp(values)
    np.testing.assert_allclose(warp.undo(warp(values)), values)


def test_jitter_is_removed_from_curves_but_a_trend_is_not():
    rng = np.random.default_rng(0)
    levels, jitter = rng.normal(0, 2, (200, 1)), rng.normal(size=(200, 3))
    assert (without_jitter(levels + jitter) - levels[:, 0]).std() < 0.7
    rising = levels + rng.random((200, 1)) * np.arange(3)
    np.testing.assert_allclose(without_jitter(rising), rising[:, -1])
    unrelated = np.column_stack([9 * jitter[:, :2], levels])
    np.testing.assert_allclose(without_jitter(unrelated), levels[:, 0])
