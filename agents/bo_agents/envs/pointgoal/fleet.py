"""Many `point-goal` episodes in one array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Bools, Floats
from bo_agents.envs.control import ControlSpaces, Observations, Step, chosen
from bo_agents.envs.pointgoal import ACTIONS, HORIZON
from bo_agents.envs.pointgoal.picture import SIDE, draw
from bo_agents.envs.pointgoal.world import COLUMNS, FEATURES, advance, lay_out, sense


class PointGoalFleet:
    def __init__(self, count: int, seed: int, images: bool = False) -> None:
        shape = (SIDE, SIDE, 3) if images else (FEATURES,)
        self.spaces = ControlSpaces(shape, low=(-1.0,) * ACTIONS, high=(1.0,) * ACTIONS)
        self.horizon = HORIZON
        self.worlds = np.zeros((count, COLUMNS))
        starts = np.random.SeedSequence(seed).generate_state(count, np.uint64)
        self._streams = starts.astype(np.uint64).reshape(count, 1)
        self._ages = np.full(count, HORIZON, np.int64)

    def reset(self, which: Bools | None = None) -> Observations:
        mask = chosen(which, len(self.worlds))
        lay_out(self.worlds, self._streams, mask)
        self._ages[mask] = 0
        return self._observe()

    def step(self, actions: Floats, repeat: int) -> Step:
        held = self.spaces.checked(actions, len(self.worlds), repeat)
        steps = np.minimum(repeat, self.horizon - self._ages)
        rewards, costs = advance(self.worlds, self._streams, held, steps)
        self._ages += steps
        truncated = self._ages >= self.horizon
        return Step(self._observe(), rewards, costs, steps, np.zeros_like(truncated), truncated)

    def state(self) -> dict[str, NDArray[Any]]:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        arrays = self._arrays()
        for name, array in arrays.items():
            saved = state.get(name)
            if saved is None or (saved.shape, saved.dtype) != (array.shape, array.dtype):
                raise ValueError(f"this is not the state of {len(array)} point-goal episodes.")
        for name, array in arrays.items():
            array[:] = state[name]

    def close(self) -> None:
        pass

    def _arrays(self) -> dict[str, NDArray[Any]]:
        # Signed, since torch does little with unsigned 64-bit tensors.
        return {"worlds": self.worlds, "streams": self._streams.view(np.int64), "ages": self._ages}

    def _observe(self) -> Observations:
        return draw(self.worlds) if self.spaces.image else sense(self.worlds)
