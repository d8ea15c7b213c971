"""The maximum-likelihood model of a finite task, and policy iteration over Π_b within it."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from bo_agents.datasets.transitions import Transitions
from bo_agents.spibb.bellman import spibb_policy
from bo_agents.threads import raise_if_cancelled

TOLERANCE = 1e-10


class Model(NamedTuple):
    """A pair that was never seen pays nothing and ends the episode."""

    counts: Tensor  # cells x actions
    rewards: Tensor  # cells x actions
    moves: Tensor  # cells x actions x cells; what a row lacks of 1 is the chance of terminating

    @classmethod
    def estimate(cls, data: Transitions, actions: int) -> Self:
        """From one-hot states."""
        cells = data.states.shape[1]
        pairs = (data.states.argmax(axis=1), data.actions)
        counts, rewards = np.zeros((2, cells, actions))
        moves = np.zeros((cells, actions, cells))
        np.add.at(counts, pairs, 1)
        np.add.at(rewards, pairs, data.rewards)
        np.add.at(moves, (*pairs, data.next_states.argmax(axis=1)), ~data.terminated)
        visits = counts.clip(min=1)
        return cls(*map(torch.from_numpy, (counts, rewards / visits, moves / visits[..., None])))


def q_values(model: Model, policy: Tensor, discount: float) -> Tensor:
    """Q = R + γ P V, where V solves (I − γ P_π) V = R_π. `policy` and Q are `cells x actions`."""
    moves = torch.einsum("xa,xay->xy", policy, model.moves)
    system = torch.eye(len(moves), dtype=moves.dtype) - discount * moves
    values = torch.linalg.solve(system, (policy * model.rewards).sum(-1))
    return model.rewards + discount * model.moves @ values


def spibb_policy_iteration(
    model: Model, baseline: Tensor, n_wedge: float, discount: float
) -> Tensor:
    """The best policy in the model among those that copy the baseline on pairs seen under N∧ times.

    `baseline` and the result are `cells x actions`.
    """
    trusted, policy = (model.counts >= n_wedge).double(), baseline
    while True:
        raise_if_cancelled()
        q = q_values(model, policy, discount)
        better = spibb_policy(q, baseline, trusted)
        # Changing only where there is a gain keeps ties from cycling.
        gains = ((better - policy) * q).sum(-1, keepdim=True) > TOLERANCE * q.abs().max()
        if not gains.any():
            return policy
        policy = better.where(gains, policy)
