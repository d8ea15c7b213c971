"""A log that has been read and checked."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bo_agents.arrays import Bools, Doubles, Ints

Action: TypeAlias = int | float | str

MAX_ACTIONS = 64
# Rows × (state columns + actions). Training holds about 50 bytes for each.
MAX_CELLS = 100_000_000


class LogError(ValueError):
    """Says where the fault is, what it is, and what to do."""


@dataclass(frozen=True)
class Log:
    """One row for each transition, episode after episode, in the user's own units.

    An episode whose last row is not `terminated` timed out: the value of its next state counts.
    """

    format: str
    state_names: tuple[str, ...]
    action_names: tuple[Action, ...]
    """What the file calls each action. `actions` holds positions in this."""
    episodes: Ints  # rows; 0, 0, 0, 1, 1, 2, ...
    states: Doubles  # rows x features
    actions: Ints  # rows
    rewards: Doubles  # rows
    next_states: Doubles  # rows x features
    terminated: Bools  # rows
    probabilities: Doubles | None  # rows x actions
    propensities: Doubles | None  # rows; the probability of the action that was taken
    horizon: int
    """The longest episode, with any last row that had to be left out."""
    notes: tuple[str, ...]
    """What the reader had to work out, or leave out."""

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def lengths(self) -> Ints:
        return np.bincount(self.episodes)

    @property
    def returns(self) -> Doubles:
        return np.bincount(self.episodes, self.rewards).astype(np.float64)


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise LogError(
            f"{rows:,} rows of {columns:,} numbers are over the limit of {MAX_CELLS:,} numbers. "
            "Keep fewer episodes or fewer state columns."
        )
