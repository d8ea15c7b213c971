"""Make a baseline as the paper does: train DQN online, and take a softmax of its values."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bo_agents.baseline.online import Schedule, epsilon_greedy, online_dqn, online_planning, uniform
from bo_agents.envs import NoisyCartPole, find_environment
from bo_agents.envs.episodes import Environment, Policy, mean_return
from bo_agents.envs.gymnasium_task import GymnasiumTask
from bo_agents.policies.softmax import SoftmaxPolicy
from bo_agents.spibb.network import QFunction
from bo_agents.spibb.settings import DqnSettings

# Names the cache's folder. Raise it when this file would make other baselines.
VERSION = 1

# Spelt out, so that a change to the agents' defaults does not change the baselines.
_SHARED = {"depth": 2, "warm_up": 0.15, "weight_decay": 0, "batch_size": 128, "target_period": 8}
HELICOPTER_TEMPERATURE = 0.1
HELICOPTER = Schedule(
    DqnSettings.model_validate(
        _SHARED
        | {"discount": 0.9, "width": 32, "loss": "huber", "learning_rate": 0.01}
        | {"updates": 2000, "target_rate": 0.05}
    ),
    updates=8,
    transitions=100,
    explorer=partial(SoftmaxPolicy, temperature=HELICOPTER_TEMPERATURE),
)
GENERAL = Schedule(
    DqnSettings.model_validate(
        _SHARED
        | {"discount": 0.98, "width": 64, "loss": "squared", "learning_rate": 0.005}
        | {"updates": 8000, "target_rate": 0.05}
    ),
    updates=400,
    transitions=2000,
    explorer=partial(epsilon_greedy, epsilon=0.2),
)

# Around the scores of the paper's own baselines.
HELICOPTER_RETURNS, CARTPOLE_RETURN = (2.23, 2.3), 78.0
# Baselines of equal score cover the states very differently; see docs/environments.md.
HELICOPTER_SEED = 9
ROUGH_ERROR = 0.25
# Any other baseline gets this share of the way from acting at random to the best network's return.
QUALITY = 0.7


def make_baseline(name: str, seed: int | None = None) -> SoftmaxPolicy:
    env = find_environment(name)
    if name == "helicopter":
        return stop_early(env, *HELICOPTER_RETURNS, HELICOPTER_SEED if seed is None else seed)
    seed = seed or 0
    if name == "noisy-cartpole":
        # The paper adds the noise after training.
        q = best_network(NoisyCartPole(random_share=0), seed)
        return soften(q, partial(_score, env, seed), CARTPOLE_RETURN)
    q, score = best_network(env, seed), partial(_score, env, seed)
    low, high = score(partial(uniform, env.spaces.actions)), score(epsilon_greedy(q, 0))
    return soften(q, score, low + QUALITY * max(0, high - low))


def stop_early(env: Environment, low: float, high: float, seed: int) -> SoftmaxPolicy:
    """The first policy of the helicopter's schedule whose mean return lies in the range."""
    training, evaluation = np.random.default_rng(seed).spawn(2)
    for q in online_dqn(env, HELICOPTER, training):
        policy = SoftmaxPolicy(q, HELICOPTER_TEMPERATURE)
        # A rough score spares most policies the long evaluation.
        near = low - ROUGH_ERROR <= mean_return(env, policy, 1000, evaluation) <= high + ROUGH_ERROR
        if near and low <= mean_return(env, policy, 100_000, evaluation) <= high:
            return policy
    raise ValueError(f"no policy scored between {low} and {high}. Try another seed.")


def best_network(env: Environment, seed: int) -> QFunction:
    """Online learning does not improve steadily, so every spell's network is tried."""
    learn = online_planning if env.spaces.cells else online_dqn
    networks = list(learn(env, GENERAL, np.random.default_rng(seed)))
    return max(reversed(networks), key=lambda q: _score(env, seed, epsilon_greedy(q, 0), 0.25))


def soften(q: QFunction, score: Callable[[Policy], float], wanted: float) -> SoftmaxPolicy:
    """The softmax that scores about `wanted`, by bisection of its temperature on a log scale."""
    cold, hot = 1e-4 * float(q.units.reward), 1e2 * float(q.units.reward)
    for _ in range(10):
        middle = math.sqrt(cold * hot)
        cold, hot = (middle, hot) if score(SoftmaxPolicy(q, middle)) >= wanted else (cold, middle)
    return SoftmaxPolicy(q, cold)


def _score(env: Environment, seed: int, policy: Policy, effort: float = 1) -> float:
    """Every policy meets the same episodes, so that they are ranked with little noise."""
    episodes = 64 if isinstance(env, GymnasiumTask) else 4000
    return mean_return(env, policy, int(effort * episodes), np.random.default_rng([seed, 1]))
