"""Any Gymnasium environment with continuous actions, as a fleet."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Bools, Floats
from bo_agents.envs.control import ControlSpaces, Observations, Step, chosen
from bo_agents.envs.interpreter import ChildCopies
from bo_agents.envs.portable.copies import Copies


class GymnasiumFleet:
    def __init__(self, copies: Copies | ChildCopies, count: int) -> None:
        self._copies, self._count = copies, count
        shape, low, high, horizon = (part.tolist() for part in copies.describe())
        self.spaces = ControlSpaces(tuple(shape), tuple(low), tuple(high))
        self.horizon: int = horizon

    def reset(self, which: Bools | None = None) -> Observations:
        return self._copies.reset(chosen(which, self._count))[0]

    def step(self, actions: Floats, repeat: int) -> Step:
        held = self.spaces.checked(actions, self._count, repeat)
        return Step(*self._copies.step(held, np.array(repeat)))

    def state(self) -> None:
        """Gymnasium has no way to save an episode that is under way."""

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        raise ValueError("a Gymnasium environment cannot be restored. Reset it instead.")

    def close(self) -> None:
        self._copies.close()
