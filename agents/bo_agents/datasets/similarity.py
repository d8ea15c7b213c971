"""The pseudo-counts' inner loops, compiled.

States are asked about in groups of neighbours. A group passes over the logged states that are out
of reach of its bounding box, and meets each of the others in a few vector instructions. Indices
are unsigned where it matters, which spares a test for negative ones.
"""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Floats, Ints

Rows: TypeAlias = NDArray[np.uint32]
Function = TypeVar("Function", bound=Callable[..., object])

GROUP = 64
# The innermost loop holds this many logged states, with this many axes each, in registers.
TILE = 4


def compiled(function: Function) -> Function:
    """Without leave to reorder sums, so that a state's count does not depend on its group."""
    liberties = {"contract", "nnan", "nsz"}
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=liberties)(function)


@compiled
def arrange(states: Floats, actions: Ints, kinds: int) -> tuple[Floats, Ints]:
    """The log as `count` takes it: `features x rows`, and the row at which each action starts.

    States beyond all reach fill each action's last group, and zeros fill the axes of a tile.
    """
    edges = np.zeros(kinds + 1, np.int64)
    for action in actions:
        edges[action + 1] += 1
    for action in range(kinds):
        edges[action + 1] = edges[action] + GROUP * (edges[action + 1] // GROUP + 1)
    logged, free = np.zeros((max(TILE, states.shape[1]), edges[-1]), np.float32), edges.copy()
    logged[0, :] = 3e38
    for row in _tree_order(states):
        for axis in range(states.shape[1]):
            logged[axis, free[actions[row]]] = states[row, axis]
        free[actions[row]] += 1
    return logged, edges


@compiled
def count(states: Floats, logged: Floats, edges: Ints, radius: float) -> Floats:
    """`n x features` to `n x actions`."""
    features, rows = logged.shape
    order, counts = _tree_order(states), np.empty((len(states), len(edges) - 1), np.float32)
    group, sums = np.zeros((features, GROUP), np.float32), np.empty(GROUP, np.float32)
    gaps, near = np.empty(rows, np.float32), np.empty(rows + TILE, np.uint32)
    rest = np.zeros((TILE, GROUP), np.float32)
    for first in range(0, len(order), GROUP):
        members = order[first : first + GROUP]
        gaps[:] = 0
        for axis in range(states.shape[1]):
            low, high = _span(states, members, axis, 1)
            for row in range(rows):
                gap = max(low - logged[axis, row], logged[axis, row] - high, np.float32(0))
                gaps[row] += gap * gap
            for lane, member in enumerate(members):
                group[axis, lane] = states[member, axis]
        for action in range(len(edges) - 1):
            found = _within(gaps, np.float32(radius**2), edges[action], edges[action + 1], near)
            near[found : found + TILE] = rows - 1
            _sum_similarities(group, logged, near, found, np.float32(1 / radius), rest, sums)
            for lane, member in enumerate(members):
                counts[member, action] = sums[lane]
    return counts


@compiled
def _within(gaps: Floats, reach: np.float32, first: int, last: int, near: Rows) -> int:
    """Write into `near` the rows whose gap is under `reach`, and return how many there are."""
    found = 0
    for block in range(first, last, GROUP):
        hits = 0
        for at in range(GROUP):
            hits += gaps[np.uint64(block + at)] < reach
        for row in range(block, block + GROUP if hits else block):
            near[np.uint64(found)] = row
            found += gaps[np.uint64(row)] < reach
    return found


@compiled
def _sum_similarities(
    group: Floats,
    logged: Floats,
    near: Rows,
    found: int,
    inverse: np.float32,
    rest: Floats,
    sums: Floats,
) -> None:
    """`rest`, `TILE x GROUP`, is room for the squared distances along the axes past the tile."""
    sums[:] = 0
    for at in range(0, found, TILE):
        a, b, c, d = near[at], near[at + 1], near[at + 2], near[at + 3]
        if len(logged) > TILE:
            rest[:] = 0
            for k in range(TILE):
                for axis in range(TILE, len(logged)):
                    there = logged[axis, near[at + k]]
                    for lane in range(GROUP):
                        rest[k, lane] += (group[axis, lane] - there) ** 2
        tile = _head(logged, a), _head(logged, b), _head(logged, c), _head(logged, d)
        for lane in range(GROUP):
            total = sums[lane]
            for k in range(TILE):
                squared = rest[k, lane]
                for axis in range(TILE):
                    gap = group[axis, lane] - tile[k][axis]
                    squared += gap * gap
                total += max(np.float32(0), np.float32(1) - np.sqrt(squared) * inverse)
            sums[lane] = total


@compiled
def _head(logged: Floats, row: int) -> tuple[float, float, float, float]:
    return logged[0, row], logged[1, row], logged[2, row], logged[3, row]


@compiled
def _tree_order(states: Floats) -> Rows:
    """The rows in the order of a k-d tree's leaves, so that neighbouring rows lie close."""
    order, keys = np.empty(len(states), np.uint32), np.empty(len(states), np.float32)
    for at in range(len(states)):
        order[at] = at
    nodes = [order]
    while nodes:
        rows = nodes.pop()
        if len(rows) > GROUP:
            axis, widest, half = 0, 0.0, GROUP * ((len(rows) + GROUP - 1) // GROUP // 2)
            for other in range(states.shape[1]):
                low, high = _span(states, rows, other, 1 + len(rows) // GROUP)
                if high - low > widest:
                    axis, widest = other, high - low
            for at, row in enumerate(rows):
                keys[at] = states[row, axis]
            _partition(keys, rows, half)
            nodes.append(rows[:half])
            nodes.append(rows[half:])
    return order


@compiled
def _span(states: Floats, rows: Rows, axis: int, stride: int) -> tuple[float, float]:
    low = high = states[rows[0], axis]
    for at in range(0, len(rows), stride):
        low, high = min(low, states[rows[at], axis]), max(high, states[rows[at], axis])
    return low, high


@compiled
def _partition(keys: Floats, rows: Rows, half: int) -> None:
    """Quickselect without branches. It may stop short, since only speed depends on it."""
    low, high = 0, len(rows)
    for attempt in range(12):
        pivot, cut = keys[low + (high - low) * (1 + attempt % 3) // 4], low
        for at in range(low, high):
            here, there = np.uint32(at), np.uint32(cut)
            key, row = keys[here], rows[here]
            keys[here], rows[here] = keys[there], rows[there]
            keys[there], rows[there] = key, row
            cut += key < pivot
        if cut == half:
            return
        low, high = (cut, high) if cut < half else (low, cut)
