"""A stack's transitions, laid out so that one gather draws every member's batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bo_agents.datasets.transitions import Transitions
from bo_agents.spibb.network import Units


class Batch(NamedTuple):
    """What an update needs. Sampled, each is `stack x columns x batch`."""

    states: Tensor
    taken: Tensor  # 1 for the two outputs that add up to Q(x, a): the action's and the state's
    rewards: Tensor
    discounts: Tensor
    next_states: Tensor
    baseline: Tensor
    trust: Tensor


class Problem(NamedTuple):
    """One member's data. The agents differ only in what they put here."""

    data: Transitions
    rewards: Tensor  # rows
    baseline: Tensor  # rows x actions, at the next state
    trust: Tensor  # rows x actions, at the next state; see `Rule.trust`
    units: Units


class Replay:
    """Members have equally many rows."""

    def __init__(
        self, problems: Sequence[Problem], discount: float, duelling: bool, device: str
    ) -> None:
        self.size = len(problems[0].data)
        self._widths = [part.shape[1] for part in _columns(problems[0], discount, duelling)]
        self._rows = torch.cat(
            [torch.cat(_columns(each, discount, duelling), 1).to(device) for each in problems]
        )
        self._firsts = self.size * torch.arange(len(problems), device=device)[:, None]
        # Huber's loss turns linear at an error of 1 in the environment's own units.
        units = torch.stack([each.units.reward for each in problems])
        self.huber_limit = 1 / units.view(-1, 1, 1).to(device)

    def draw(self, count: int, rngs: Sequence[np.random.Generator]) -> Tensor:
        """Row numbers, `stack x count`. They are the same on every device, and however many are
        drawn at a time."""
        picks = np.stack([rng.integers(self.size, size=count, dtype=np.int32) for rng in rngs])
        return torch.from_numpy(picks).to(self._rows.device) + self._firsts

    def at(self, picks: Tensor) -> Batch:
        rows = self._rows.index_select(0, picks.flatten()).unflatten(0, picks.shape)
        return Batch(*rows.mT.contiguous().split(self._widths, 1))


def _columns(problem: Problem, discount: float, duelling: bool) -> Batch:
    data, units = problem.data, problem.units
    taken = np.eye(problem.baseline.shape[1] + 1, dtype=np.float32)[data.actions]
    # Without duelling, V gets no gradient and stays at zero.
    taken[:, -1] = duelling
    return Batch(
        units.standardise(torch.from_numpy(data.states)),
        torch.from_numpy(taken),
        problem.rewards[:, None] / units.reward,
        torch.from_numpy(~data.terminated).float()[:, None] * discount,
        units.standardise(torch.from_numpy(data.next_states)),
        problem.baseline,
        problem.trust,
    )
