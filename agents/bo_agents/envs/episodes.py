"""Play many episodes of a policy at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from bo_agents.envs.simulator import Bools, Floats, Ints, Simulator

Policy: TypeAlias = Callable[[Floats], Floats]
"""States, `n x features`, to action probabilities, `n x actions`."""

EPISODES_AT_ONCE = 4096


class Step(NamedTuple):
    """One time step, with a row for each episode that is still going."""

    episodes: Ints
    states: Floats
    probabilities: Floats
    actions: Ints
    rewards: Floats
    next_states: Floats
    terminated: Bools


def play(env: Simulator, policy: Policy, episodes: int, rng: np.random.Generator) -> Iterator[Step]:
    """Random numbers are drawn for ended episodes too, so what an episode meets does not depend on
    the policy, and the difference between two policies is measured with less noise.
    """
    going = np.arange(episodes)
    states = env.start(episodes, rng)
    for _ in range(env.horizon):
        probabilities = policy(states)
        cumulative = probabilities.cumsum(axis=1, dtype=np.float64)
        draws = rng.random(episodes)[going] * cumulative[:, -1]
        actions = (cumulative[:, :-1] <= draws[:, None]).sum(axis=1)
        after, rewards, terminated = env.step(states, actions, env.noise(episodes, rng)[going])
        yield Step(going, states, probabilities, actions, rewards, after, terminated)
        going, states = going[~terminated], after[~terminated]
        if not len(going):
            return


def mean_return(env: Simulator, policy: Policy, episodes: int, rng: np.random.Generator) -> float:
    """The mean undiscounted return."""
    total = 0.0
    for first in range(0, episodes, EPISODES_AT_ONCE):
        for step in play(env, policy, min(EPISODES_AT_ONCE, episodes - first), rng.spawn(1)[0]):
            total += float(step.rewards.sum(dtype=np.float64))
    return total / episodes
