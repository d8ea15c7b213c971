import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from bo_agents.envs.control import ControlSpaces
from bo_agents.lambda_ import rssm
from bo_agents.lambda_.behaviour import Behaviour
from bo_agents.lambda_.lagrangian import Lagrangian, price
from bo_agents.lambda_.layers import Parameters, layers_of, mlp, mlp_shapes
from bo_agents.lambda_.model import States, WorldModel
from bo_agents.lambda_.replay import Replay, blank_moments
from bo_agents.lambda_.returns import lambda_returns
from bo_agents.lambda_.senses import VectorSenses
from bo_agents.lambda_.settings import LambdaSettings
from bo_agents.lambda_.soap import Soap
from bo_agents.lambda_.swag import Swag

quick = settings(max_examples=40, deadline=None, derandomize=True)


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


@quick
@given(st.integers(0, 2**31), st.integers(1, 8), st.sampled_from([0, 0.3, 0.95, 1]))
def test_lambda_returns_are_the_weighted_mean_of_n_step_returns(seed, steps, lambda_):
    rng = np.random.default_rng(seed)
    gains, values = rng.normal(size=(2, steps))
    discounts = rng.choice([0, 0.5, 0.99], steps, p=[0.15, 0.25, 0.6])

    def n_step(t, n):
        reach = np.cumprod([1, *discounts[t : t + n]])
        return reach[:-1] @ gains[t : t + n] + reach[-1] * values[t + n - 1]

    expected = [
        sum((1 - lambda_) * lambda_ ** (n - 1) * n_step(t, n) for n in range(1, steps - t))
        + lambda_ ** (steps - t - 1) * n_step(t, steps - t)
        for t in range(steps)
    ]
    found = lambda_returns(*map(torch.tensor, (gains, values, discounts, np.float64(lambda_))))
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_swag_samples_have_the_moments_of_the_snapshots():
    rng, decay, rank = np.random.default_rng(0), 0.8, 4
    path = 100 + rng.normal(size=(12, 3)) @ np.array([[1, 0.8, 0], [0, 0.5, 0], [0, 0, 0.01]])
    swag, deviations = Swag(torch.zeros(3), rank, decay), []
    for count, snapshot in enumerate(path, 1):
        swag.observe(torch.tensor(snapshot, dtype=torch.float32))
        # Five snapshots weigh equally; each later one takes a fifth of the whole.
        weights = np.array([decay ** (count - max(5, age)) for age in range(1, count + 1)])
        mean = np.average(path[:count], 0, weights)
        deviations.append(snapshot - mean)
    diagonal = np.average((path - mean) ** 2, 0, weights)
    last = np.array(deviations[-rank:])
    covariance = (np.diag(diagonal) + last.T @ last / (rank - 1)) / 2

    draws = swag.sample(200_000, 1.0, generator()).double().numpy()
    spread = np.sqrt(np.diag(covariance))
    np.testing.assert_allclose((draws.mean(0) - mean) / spread, 0, atol=0.01)
    np.testing.assert_allclose(
        (np.cov(draws.T) - covariance) / np.outer(spread, spread), 0, atol=0.02
    )


@quick
@given(st.floats(-3, 3), st.floats(0, 2), st.floats(0.1, 4))
def test_the_price_is_the_proximal_maximiser_over_multipliers(violation, multiplier, coefficient):
    prices = np.linspace(0, 20, 200_001)
    gains = prices * violation - (prices - multiplier) ** 2 / (2 * coefficient)
    expected = prices[gains.argmax()]
    assert price(violation, multiplier, coefficient) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("episode_cost", "paid", "after"), [(20, 1.5, 1.0), (10, 0.5, 0.5), (0, 0, 0), (999, 2.5, 1.5)]
)
def test_real_cost_sets_the_price_of_imagined_cost(episode_cost, paid, after):
    lagrangian = Lagrangian(
        LambdaSettings(
            cost_limit=20, cost_margin=0.5, multiplier=0.5, multiplier_step=0.5, penalty=1
        )
    )
    assert (lagrangian.step(episode_cost), lagrangian.multiplier) == pytest.approx((paid, after))


def test_the_divergence_is_torchs():
    q, p = (rssm.Gaussian(*(0.1 + torch.rand(2, 5, 3, generator=generator(n)))) for n in (1, 2))
    expected = kl_divergence(Normal(*q), Normal(*p)).sum(-1)
    torch.testing.assert_close(rssm.divergence(q, p), expected)


def test_a_stack_of_sampled_transitions_acts_as_each_alone():
    shapes = rssm.transition_shapes(LambdaSettings(preset="tiny"), 2)
    flats = torch.stack([Parameters(shapes, generator(n)).flat for n in range(3)])
    h, z, action = (torch.randn(3, 5, n, generator=generator()) for n in (8, 8, 2))
    stacked_h, stacked = rssm.transition(layers_of(flats, shapes), h, z, action)
    for n, flat in enumerate(flats):
        alone_h, alone = rssm.transition(layers_of(flat, shapes), h[n], z[n], action[n])
        torch.testing.assert_close((stacked_h[n], stacked.mean[n]), (alone_h, alone.mean))


def test_each_start_takes_its_best_sample_for_reward_and_its_worst_for_cost():
    model = WorldModel(LambdaSettings(preset="tiny"), VectorSenses.blank((3,)), 2, generator())
    behaviour = Behaviour(model, 2)
    behaviour.critics.flat.normal_(0, 0.3, generator=generator(1))
    states = States(*torch.randn(2, 4, 3, 20, 8, generator=generator(2)))
    chosen, picks = behaviour.extremes(states, 2.0), set()
    for start in range(20):
        for side in range(2):
            rollouts = [states.z[:, sample, start] for sample in range(3)]
            means = [
                behaviour.values(
                    behaviour.critics.frozen, z[:, None, None].expand(4, 2, 1, 8), 2.0
                )[:, side].mean()
                for z in rollouts
            ]
            best = int(np.argmax(means))
            picks.add(best)
            assert torch.equal(chosen.z[:, side, start], rollouts[best])
            assert torch.equal(chosen.h[:, side, start], states.h[:, best, start])
    assert picks == {0, 1, 2}


def test_soap_solves_a_problem_whose_narrow_valley_defeats_adam():
    rng = generator()
    turn = torch.linalg.qr(torch.randn(12, 12, generator=rng)).Q
    inputs = torch.randn(256, 12, generator=rng) * torch.logspace(0, -2, 12) @ turn
    targets = (
        inputs @ turn.T @ (torch.logspace(-1, 0, 12)[:, None] * torch.randn(12, 3, generator=rng))
    )

    def final_loss(use_soap):
        parameters = Parameters(mlp_shapes("line", 12, 3), generator(), ["line"])
        soap, adam = Soap(parameters, 0.03), torch.optim.Adam(parameters.layers["line"], 0.03)
        for step in range(200):
            loss = (mlp(parameters.layers, "line", inputs) - targets).square().mean()
            loss.backward()
            if use_soap:
                soap.step(1 - step / 200)
            else:
                adam.param_groups[0]["lr"] = 0.03 * (1 - step / 200)
                adam.step()
                adam.zero_grad()
        return loss.item()

    assert final_loss(True) < final_loss(False) / 10


@quick
@given(st.integers(4, 40), st.integers(1, 3))
def test_replayed_sequences_are_consecutive_and_from_one_environment(ticks, width):
    spaces = ControlSpaces((2,), (-1.0,), (1.0,))
    replay = Replay(blank_moments((9, width), spaces, 1))
    for tick in range(ticks):
        moments = blank_moments((width,), spaces, 1)
        moments.observation[:] = torch.tensor([[tick, n] for n in range(width)])
        replay.add(moments)
    times, environments = replay.at(replay.draw(4, 300, generator())).observation.unbind(-1)
    assert (times.diff(dim=0) == 1).all() and (environments.diff(dim=0) == 0).all()
    assert (times.min(), times.max()) == (max(0, ticks - 9), ticks - 1)


@quick
@given(st.integers(0, 2**31))
def test_a_row_drawn_twice_remembers_its_later_state(seed):
    replay = Replay(blank_moments((9, 2), ControlSpaces((2,), (-1.0,), (1.0,)), 1))
    replay.ticks = 9
    rows, states = replay.draw(4, 10, generator(seed)), torch.arange(40.0).view(4, 10, 1)
    replay.remember(rows, states)
    latest = dict(zip(rows.flatten().tolist(), range(40), strict=True))
    assert replay.at(torch.tensor(list(latest))).recurrent[:, 0].tolist() == list(latest.values())
