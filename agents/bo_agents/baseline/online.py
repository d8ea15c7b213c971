"""Online learning, by the batch agents' own means: DQN, or planning for discrete observations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from bo_agents.arrays import Floats
from bo_agents.datasets.transitions import Transitions, collect
from bo_agents.envs.episodes import Environment, Policy
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.network import QFunction, Units
from bo_agents.spibb.replay import Problem
from bo_agents.spibb.settings import DqnSettings
from bo_agents.tabular.planning import Model, q_values, spibb_policy_iteration

RANDOM_TRANSITIONS = 5000


@dataclass(frozen=True)
class Schedule:
    """Learn for `updates`, then explore for `transitions`, and again."""

    settings: DqnSettings
    updates: int
    transitions: int
    explorer: Callable[[QFunction], Policy]


def uniform(actions: int, states: Floats) -> Floats:
    return np.full((len(states), actions), 1 / actions, np.float32)


def epsilon_greedy(q: QFunction, epsilon: float) -> Policy:
    def policy(states: Floats) -> Floats:
        values = q(torch.from_numpy(states)).numpy()
        probabilities = np.full(values.shape, epsilon / values.shape[1], np.float32)
        probabilities[np.arange(len(states)), values.argmax(axis=1)] += 1 - epsilon
        return probabilities

    return policy


def online_dqn(
    env: Environment, schedule: Schedule, rng: np.random.Generator
) -> Iterator[QFunction]:
    """The network after each spell of learning."""
    settings, at_random = schedule.settings, partial(uniform, env.spaces.actions)
    data = collect(env, at_random, RANDOM_TRANSITIONS, rng)
    units = Units.of(torch.from_numpy(data.states), torch.from_numpy(data.rewards))
    learner = Learner(settings, env.spaces.features, env.spaces.actions, [rng])
    while learner.updates < settings.updates:
        # With every action trusted, the target is DQN's whatever the baseline is.
        anything = torch.from_numpy(at_random(data.states))
        rewards = torch.from_numpy(data.rewards)
        problem = Problem(data, rewards, anything, torch.ones_like(anything), units)
        [q] = learner.fit([problem], until=learner.updates + schedule.updates)
        yield q
        data = _joined(data, collect(env, schedule.explorer(q), schedule.transitions, rng))


def online_planning(
    env: Environment, schedule: Schedule, rng: np.random.Generator
) -> Iterator[QFunction]:
    """The optimal values of the model learnt so far, as a linear network, after each spell."""
    spaces, discount = env.spaces, schedule.settings.discount
    data = collect(env, partial(uniform, spaces.actions), RANDOM_TRANSITIONS, rng)
    anything = torch.full((spaces.cells, spaces.actions), 1 / spaces.actions, dtype=torch.float64)
    for _ in range(0, schedule.settings.updates, schedule.updates):
        model = Model.estimate(data, spaces.actions)
        values = q_values(model, spibb_policy_iteration(model, anything, 0, discount), discount)
        q = QFunction.plain([(values.T, torch.zeros(spaces.actions))])
        yield q
        data = _joined(data, collect(env, schedule.explorer(q), schedule.transitions, rng))


def _joined(old: Transitions, new: Transitions) -> Transitions:
    columns = zip(vars(old).values(), vars(new).values(), strict=True)
    return Transitions(*map(np.concatenate, columns))
