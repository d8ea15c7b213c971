"""Share a log's episodes among training, the search and the verdict."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bo_agents.arrays import Bools, Doubles, Ints
from bo_agents.datasets.transitions import Transitions
from bo_agents.logs.log import Log
from bo_agents.offline.scale import Scale

PARTS = 5
FEWEST_EPISODES = 5 * PARTS


def split_rows(episodes: Ints, confirming: bool) -> tuple[Bools, Bools]:
    """The rows to train on and the rows to score on. No run's seed plays a part.

    The search trains on three fifths of the episodes and scores on a fourth. The verdict trains on
    all four, and scores on the last fifth, which nothing else has touched.
    """
    part = (np.random.default_rng(0).permutation(episodes[-1] + 1) % PARTS)[episodes]
    held_out = PARTS - 1 if confirming else PARTS - 2
    return part < held_out, part == held_out


@dataclass(frozen=True)
class Episodes:
    """Whole episodes of a log, in scaled states."""

    data: Transitions
    first: Bools  # rows; where an episode starts
    propensities: Doubles | None  # rows

    @classmethod
    def of(cls, log: Log, rows: Bools, scale: Scale) -> Self:
        data = Transitions(
            scale(log.states[rows]),
            log.actions[rows],
            log.rewards[rows].astype(np.float32),
            scale(log.next_states[rows]),
            log.terminated[rows],
        )
        propensities = None if log.propensities is None else log.propensities[rows]
        return cls(data, np.diff(log.episodes[rows], prepend=-1) != 0, propensities)

    @property
    def numbers(self) -> Ints:
        """Each row's episode, from 0."""
        return self.first.cumsum() - 1

    def remaining(self, values: Doubles, discount: float) -> Doubles:
        """Σ_{u ≥ t} discountᵘ⁻ᵗ values[u] within each row's episode, by doubling the reach."""
        sums, numbers, reach = values.astype(np.float64), self.numbers, 1
        while (same := numbers[reach:] == numbers[:-reach]).any():
            sums[:-reach] += discount**reach * same * sums[reach:]
            reach *= 2
        return sums
