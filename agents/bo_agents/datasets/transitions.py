"""A batch of transitions, and how to log one from a simulator."""

from dataclasses import dataclass

import numpy as np

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.episodes import Environment, Policy, Step, episodes_at_once, play


@dataclass(frozen=True)
class Transitions:
    """One row for each transition, episode after episode.

    A time-out is not `terminated`: the value of its next state still counts.
    """

    states: Floats
    actions: Ints
    rewards: Floats
    next_states: Floats
    terminated: Bools

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in vars(self).values())


def collect(env: Environment, policy: Policy, size: int, rng: np.random.Generator) -> Transitions:
    """The first `size` transitions of a run of episodes. Only the last episode is cut short."""
    steps: list[Step] = []
    episodes = logged = 0
    while logged < size:
        length = logged / episodes if episodes else env.horizon
        more = min(int(1.1 * (size - logged) / length) + 1, episodes_at_once(env))
        for step in play(env, policy, more, rng):
            steps.append(step._replace(episodes=step.episodes + episodes))
            logged += len(step.episodes)
        episodes += more

    columns = map(np.concatenate, zip(*steps, strict=True))
    # Keeping the earliest time steps instead would drop the ends of long episodes.
    rows = np.argsort(next(columns), kind="stable")[:size]
    return Transitions(*(column.take(rows, axis=0) for column in columns))
