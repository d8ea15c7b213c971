"""Exact pseudo-counts: Ñ(x, a) = Σᵢ [aᵢ = a] max(0, 1 − ‖x − xᵢ‖ / radius)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from bo_agents.envs.simulator import Floats, Ints
from bo_agents.threads import raise_if_cancelled

Counts: TypeAlias = Callable[[Floats], Floats]
"""States, `n x features`, to the count of each action there, `n x actions`."""

# Below this many pairs, one more split costs more than the distances that it saves.
PAIRS_PER_LEAF = 200_000


@dataclass(eq=False)
class PseudoCounts:
    """Counts for any states, from a k-d tree over the queries.

    Each split halves the queries and drops the logged states that are out of a half's reach. A leaf
    takes all its remaining distances in one matrix product, which is several times faster than
    visiting neighbours one by one.
    """

    states: Floats
    actions: Ints
    action_count: int
    radius: float

    def __post_init__(self) -> None:
        self._centre = self.states.mean(axis=0, dtype=np.float64)
        points = self._in_radii(self.states)
        self._axes = np.ascontiguousarray(points.T)
        # ‖q − p‖² = (q, 1, ‖q‖²) · (−2p, ‖p‖², 1). The margin makes a state's distance from itself
        # exactly 0 despite rounding, so that a pair seen once counts as 1 and not just under.
        norms = np.square(points).sum(axis=1) * (1 - 1e-14)
        self._lifted = np.column_stack([-2 * points, norms, np.ones(len(points))])
        self._taken = np.eye(self.action_count, dtype=np.float32)[self.actions]

    def __call__(self, states: Floats) -> Floats:
        """`n x features` to `n x actions`."""
        queries = self._in_radii(states)
        lifted = np.column_stack([queries, np.ones(len(queries)), np.square(queries).sum(axis=1)])
        axes = np.ascontiguousarray(queries.T)
        counts = np.zeros((len(queries), self._taken.shape[1]), np.float32)
        nodes = [(np.arange(len(queries)), np.arange(len(self._taken)))]
        while nodes:
            raise_if_cancelled()
            rows, near = nodes.pop()
            if len(rows) * len(near) <= PAIRS_PER_LEAF or len(rows) == 1:
                counts[rows] = self._sum_similarities(lifted[rows], near)
                continue
            box = axes.take(rows, axis=1)
            axis = (box.max(axis=1) - box.min(axis=1)).argmax()
            order = box[axis].argsort()
            logged = self._axes[axis].take(near)
            for half in (order[: len(rows) // 2], order[len(rows) // 2 :]):
                low, high = box[axis, half[0]] - 1, box[axis, half[-1]] + 1
                nodes.append((rows[half], near.compress((logged > low) & (logged < high))))
        return counts

    def _in_radii(self, states: Floats) -> NDArray[np.float64]:
        points: NDArray[np.float64] = (states - self._centre) / self.radius
        return points

    def _sum_similarities(self, queries: NDArray[np.float64], near: Ints) -> Floats:
        # The product cancels large terms, so it alone needs double precision.
        squared = torch.from_numpy(queries) @ torch.from_numpy(self._lifted.take(near, axis=0)).T
        shortfalls = squared.float().clamp_(0, 1).sqrt_().sub_(1)
        # With the few actions as rows, the product is four times faster than its transpose.
        sums = torch.from_numpy(self._taken.take(near, axis=0)).T @ shortfalls.T
        return -sums.numpy().T


@dataclass(frozen=True)
class VisitCounts:
    """True counts, for one-hot states."""

    table: Floats  # cells x actions

    @classmethod
    def of(cls, states: Floats, actions: Ints, action_count: int) -> Self:
        table = np.zeros((states.shape[1], action_count), np.float32)
        np.add.at(table, (states.argmax(axis=1), actions), 1)
        return cls(table)

    def __call__(self, states: Floats) -> Floats:
        return self.table[states.argmax(axis=1)]
