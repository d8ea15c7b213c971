"""Play many episodes of a policy at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from bo_agents.arrays import Bools, Doubles, Floats, Ints
from bo_agents.envs.gymnasium_task import GymnasiumTask
from bo_agents.envs.simulator import Advance, Simulator

Policy: TypeAlias = Callable[[Floats], Floats]
"""States, `n x features`, to action probabilities, `n x actions`."""
Environment: TypeAlias = Simulator | GymnasiumTask


class Step(NamedTuple):
    """One time step, with a row for each episode that is still going."""

    episodes: Ints
    states: Floats
    actions: Ints
    rewards: Floats
    next_states: Floats
    terminated: Bools


def episodes_at_once(env: Environment) -> int:
    return 128 if isinstance(env, GymnasiumTask) else 4096


def choose(probabilities: Floats, draws: Doubles) -> Ints:
    """An action for each row of `n x actions`, given `n` uniform draws from [0, 1)."""
    # With the rows last, each addition runs along memory; `cumsum` would not.
    cumulative = probabilities.T.astype(np.float64, order="C")
    for before, total in pairwise(cumulative):
        total += before
    return (cumulative[:-1] <= draws * cumulative[-1]).sum(axis=0)


def play(
    env: Environment, policy: Policy, episodes: int, rng: np.random.Generator
) -> Iterator[Step]:
    """Random numbers are drawn for ended episodes too, so what an episode meets does not depend on
    the policy, and the difference between two policies is measured with less noise.
    """
    going = np.arange(episodes)
    begin = env.begin if isinstance(env, GymnasiumTask) else partial(_simulate, env)
    with begin(episodes, rng) as (states, advance):
        for _ in range(env.horizon):
            actions = choose(policy(states), rng.random(episodes)[going])
            after, rewards, terminated, truncated = advance(going, states, actions)
            yield Step(going, states, actions, rewards, after, terminated)
            left = ~(terminated | truncated)
            going, states = going[left], after.compress(left, axis=0)
            if not len(going):
                return


@contextmanager
def _simulate(
    env: Simulator, episodes: int, rng: np.random.Generator
) -> Iterator[tuple[Floats, Advance]]:
    def advance(going: Ints, states: Floats, actions: Ints) -> tuple[Floats, Floats, Bools, Bools]:
        noise = env.noise(episodes, rng).take(going, axis=0)
        return *env.step(states, actions, noise), np.zeros(len(going), np.bool_)

    yield env.start(episodes, rng), advance


def mean_return(env: Environment, policy: Policy, episodes: int, rng: np.random.Generator) -> float:
    """The mean undiscounted return."""
    total, at_once = 0.0, episodes_at_once(env)
    for first in range(0, episodes, at_once):
        for step in play(env, policy, min(at_once, episodes - first), rng.spawn(1)[0]):
            total += float(step.rewards.sum(dtype=np.float64))
    return total / episodes
