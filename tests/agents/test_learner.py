import copy

import numpy as np
import pytest
import torch
from torch import nn

from bo_agents.datasets.experience import Experience
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.optimisers import BETAS, learning_rate
from bo_agents.spibb.settings import SpibbSettings
from bo_agents.spibb.variants import problem
from bo_agents.task import DataSettings

# At Adam's usual ε, a gradient that is only rounding error still makes a full step.
EPSILON = 1e-3


@pytest.fixture(autouse=True)
def large_epsilon(monkeypatch):
    monkeypatch.setattr("bo_agents.spibb.optimisers.ADAM_EPSILON", EPSILON)
    monkeypatch.setattr("bo_agents.spibb.optimisers.RMS_EPSILON", EPSILON)


def prepare(settings, seeds):
    members = [Experience(DataSettings(dataset_size=2000), seed) for seed in seeds]
    problems = [problem(settings, member.evidence(True, False)) for member in members]
    learner = Learner(settings, 4, 9, [np.random.default_rng(seed) for seed in seeds])
    return learner, problems


def trained(settings, seeds):
    learner, problems = prepare(settings, seeds)
    learner.fit(problems, until=settings.updates)
    return learner, problems


def first_members_weights(learner):
    return [tensor[0] for layer in learner.weights.layers for tensor in layer]


def textbook_training(settings, weights, task, rng):
    """One network, autograd, torch's AdamW, and the environment's own units."""
    data, units = task.data, task.units
    states, actions, rewards, after, ended = map(torch.from_numpy, vars(data).values())
    weights = [tensor.clone().requires_grad_() for tensor in weights]
    target = [tensor.detach().clone() for tensor in weights]
    optimiser = torch.optim.AdamW(weights, betas=BETAS, weight_decay=settings.weight_decay)
    loss = nn.functional.huber_loss if settings.loss == "huber" else nn.functional.mse_loss
    loss_scale = (1 if settings.loss == "huber" else 0.5) / units.reward**2

    def q(tensors, x):
        x = units.standardise(x)
        for index in range(0, len(tensors), 2):
            x = nn.functional.linear(
                x.relu() if index else x, tensors[index], tensors[index + 1][:, 0]
            )
        return (x[:, :9] + x[:, 9:]) * units.reward

    for update in range(settings.updates):
        rows = rng.integers(len(data), size=settings.batch_size)
        values, baseline, trusted = q(target, after[rows]), task.baseline[rows], task.trust[rows]
        best = values.masked_fill(trusted == 0, -1e9).amax(1, keepdim=True)
        value = (baseline * torch.where(trusted == 1, best, values)).sum(1)
        wanted = rewards[rows] + settings.discount * ~ended[rows] * value
        predicted = q(weights, states[rows]).gather(1, actions[rows, None])[:, 0]
        optimiser.zero_grad()
        (loss(predicted, wanted, reduction="sum") * loss_scale).backward()
        # Torch adds ε after the bias correction, and we add it before.
        optimiser.param_groups[0]["eps"] = EPSILON / (1 - BETAS[1] ** (update + 1)) ** 0.5
        optimiser.param_groups[0]["lr"] = learning_rate(settings, update, len(data))
        optimiser.step()
        if (update + 1) % settings.target_period == 0:
            for old, new in zip(target, weights, strict=True):
                old.lerp_(new.detach(), 1 - (1 - settings.target_rate) ** settings.target_period)
    return [tensor.detach() for tensor in weights]


@pytest.mark.parametrize(("loss", "depth"), [("squared", 2), ("huber", 3), ("squared", 1)])
def test_the_hand_written_loop_matches_autograd_and_torchs_adamw(loss, depth):
    settings = SpibbSettings(
        n_wedge=1.5, loss=loss, depth=depth, width=16, updates=20, weight_decay=0.3
    )
    start, problems = prepare(settings, [0])
    expected = textbook_training(settings, first_members_weights(start), problems[0], start.rngs[0])
    ours = first_members_weights(trained(settings, [0])[0])
    torch.testing.assert_close(ours, expected, atol=1e-5, rtol=1e-4)


def test_the_papers_recipe_matches_plain_double_dqn_with_torchs_rmsprop(monkeypatch):
    monkeypatch.setattr("bo_agents.spibb.learner.UPDATES_AT_ONCE", 4)
    settings = SpibbSettings(recipe="paper", n_wedge=1.5, updates=25, learning_rate=0.001)
    start, [task] = prepare(settings, [0])
    states, actions, rewards, after, ended = map(torch.from_numpy, vars(task.data).values())
    layers = [nn.Linear(*sizes) for sizes in [(4, 32), (32, 128), (128, 32), (32, 9)]]
    for linear, (weight, bias) in zip(layers, start.weights.layers, strict=True):
        rows = linear.out_features
        linear.load_state_dict({"weight": weight[0, :rows], "bias": bias[0, :rows, 0]})
    network = nn.Sequential(*[part for linear in layers for part in (linear, nn.ReLU())][:-1])
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.001, alpha=0.95, eps=EPSILON)

    for update in range(settings.updates):
        if update % 11 == 0:
            target = copy.deepcopy(network)
        rows = start.rngs[0].integers(2000, size=32)
        with torch.no_grad():
            values, trusted = target(after[rows]), task.trust[rows] == 1
            best = network(after[rows]).masked_fill(~trusted, -1e9).argmax(1, keepdim=True)
            value = (task.baseline[rows] * values.gather(1, best).where(trusted, values)).sum(1)
        predicted = network(states[rows]).gather(1, actions[rows, None])[:, 0]
        wanted = rewards[rows] + 0.9 * ~ended[rows] * value
        optimiser.zero_grad()
        nn.functional.huber_loss(predicted, wanted, reduction="sum").backward()
        optimiser.step()

    learner, problems = prepare(settings, [0])
    [ours] = learner.fit(problems, until=settings.updates)
    torch.testing.assert_close(ours(states), network(states).detach(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("rows", "period"), [(10_000, 625), (32_000, 1000)])
def test_the_papers_rate_falls_after_each_pass_or_20_000_samples(rows, period):
    settings = SpibbSettings(recipe="paper")
    rates = [learning_rate(settings, n, rows) for n in (0, period - 1, period, 3 * period)]
    assert rates == [0.01, 0.01, 0.005, 0.0025]


def test_a_network_trains_alike_alone_and_in_a_stack():
    settings = SpibbSettings(n_wedge=1.5, updates=20)
    alone, stacked = (trained(settings, seeds)[0] for seeds in ([0], [0, 1, 2]))
    torch.testing.assert_close(
        first_members_weights(alone), first_members_weights(stacked), atol=1e-5, rtol=1e-4
    )
