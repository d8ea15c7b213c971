"""Make a baseline as the paper does: train DQN online, stop it early, and take a softmax."""

from collections.abc import Iterator

import numpy as np
import torch

from bo_agents.baseline.softmax import SoftmaxPolicy
from bo_agents.datasets.transitions import Transitions, collect
from bo_agents.envs.episodes import mean_return
from bo_agents.envs.simulator import Floats, Simulator
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.network import Units
from bo_agents.spibb.replay import Problem, Replay
from bo_agents.spibb.settings import DqnSettings

# Spelt out, so that a change to the agents' defaults does not change the baseline.
SETTINGS = DqnSettings(
    discount=0.9,
    width=32,
    depth=2,
    loss="huber",
    learning_rate=0.01,
    warm_up=0.15,
    weight_decay=0,
    updates=2000,
    batch_size=128,
    target_rate=0.05,
)
TEMPERATURE = 0.1
RANDOM_TRANSITIONS = 5000
TRANSITIONS_PER_ROUND = 100
ROUGH_ERROR = 0.25


def online_dqn(env: Simulator, rng: np.random.Generator) -> Iterator[SoftmaxPolicy]:
    """The policy after each round of learning. It explores by acting on its own softmax."""

    def uniform(states: Floats) -> Floats:
        return np.full((len(states), env.actions), 1 / env.actions, np.float32)

    data = collect(env, uniform, RANDOM_TRANSITIONS, rng)
    units = Units.of(torch.from_numpy(data.states), torch.from_numpy(data.rewards))
    learner = Learner(SETTINGS, data.states.shape[1], env.actions, [rng])
    while learner.updates < SETTINGS.updates:
        # With every action trusted, the target is DQN's whatever the baseline is.
        anything = torch.from_numpy(uniform(data.states))
        rewards = torch.from_numpy(data.rewards)
        problem = Problem(data, rewards, anything, torch.ones_like(anything), units)
        learner.train_round(Replay([problem], SETTINGS.discount))
        policy = SoftmaxPolicy(learner.q_function(0, units), TEMPERATURE)
        yield policy
        fresh = collect(env, policy, TRANSITIONS_PER_ROUND, rng)
        columns = zip(vars(data).values(), vars(fresh).values(), strict=True)
        data = Transitions(*map(np.concatenate, columns))


def train_baseline(env: Simulator, low: float, high: float, seed: int) -> SoftmaxPolicy | None:
    """The first policy whose mean return lies between `low` and `high`, if there is one."""
    training, evaluation = np.random.default_rng(seed).spawn(2)
    for policy in online_dqn(env, training):
        # A rough score spares most policies the long evaluation.
        near = low - ROUGH_ERROR <= mean_return(env, policy, 1000, evaluation) <= high + ROUGH_ERROR
        if near and low <= mean_return(env, policy, 100_000, evaluation) <= high:
            return policy
    return None
