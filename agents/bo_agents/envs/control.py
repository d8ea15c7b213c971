"""Environments with continuous actions and a cost, played many episodes at a time."""

from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Bools, Doubles, Floats, Ints
from bo_agents.envs.interpreter import ChildCopies
from bo_agents.envs.pointgoal import ACTIONS, POINT_GOAL
from bo_agents.envs.portable.copies import Copies

Observations: TypeAlias = NDArray[Any]
"""`n x shape`: uint8 for images, float32 otherwise."""


@dataclass(frozen=True)
class ControlSpaces:
    shape: tuple[int, ...]
    """Of one observation: (height, width, 3) for an image, and flat for all else."""
    low: tuple[float, ...]
    high: tuple[float, ...]
    """The bounds of a flattened action."""

    @property
    def image(self) -> bool:
        return len(self.shape) == 3

    def checked(self, actions: Floats, count: int, repeat: int) -> Doubles:
        """The actions of a step of `count` episodes, clipped to their bounds."""
        values = np.asarray(actions, np.float64, order="C")
        if values.shape != (count, len(self.low)):
            raise ValueError(f"actions have shape {(count, len(self.low))}, not {values.shape}.")
        if np.isnan(values).any():
            raise ValueError("an action is NaN.")
        if repeat < 1:
            raise ValueError(f"an action is held for at least 1 step, not {repeat}.")
        return values.clip(self.low, self.high)


class Step(NamedTuple):
    """A row for each episode. Rewards and costs are sums over the `steps` really taken."""

    observations: Observations
    rewards: Floats
    costs: Floats
    steps: Ints
    terminated: Bools
    truncated: Bools


class Fleet(Protocol):
    """`n` episodes side by side. None is under way before the first `reset`."""

    spaces: ControlSpaces
    horizon: int
    """An episode's step limit."""

    def reset(self, which: Bools | None = None) -> Observations:
        """Start new episodes in `which`, or in all. Returns the observations of all `n`."""

    def step(self, actions: Floats, repeat: int) -> Step:
        """Hold each of `n x A` actions for `repeat` steps, or until its episode ends.

        An ended episode stands still, with its flags set and no steps, until it is reset.
        """

    def state(self) -> dict[str, NDArray[Any]] | None:
        """All that `restore` needs to go on bit for bit, or None where it cannot be had."""

    def restore(self, state: dict[str, NDArray[Any]]) -> None: ...

    def close(self) -> None: ...


def chosen(which: Bools | None, count: int) -> Bools:
    """The argument of `Fleet.reset`, as a mask."""
    mask = np.ones(count, bool) if which is None else np.ascontiguousarray(which)
    if mask.shape != (count,) or mask.dtype != bool:
        raise ValueError(f"reset takes {count} booleans, not {mask.dtype} of shape {mask.shape}.")
    return mask


def open_fleet(
    env: str, count: int, seed: int, *, images: bool = False, python: str | None = None
) -> Fleet:
    """`point-goal` or a Gymnasium id, run by the interpreter `python` if one is given.

    Raises ValueError for an environment that cannot be used.
    """
    if count < 1:
        raise ValueError(f"a fleet holds at least 1 episode, not {count}.")
    # Both imports are deferred: the fleets import this module, and the first one imports Numba.
    if env == POINT_GOAL:
        check_environment(env, images, python)
        from bo_agents.envs.pointgoal.fleet import PointGoalFleet

        return PointGoalFleet(count, seed, images)
    from bo_agents.envs.gymnasium_fleet import GymnasiumFleet

    if python is None:
        return GymnasiumFleet(Copies(env, count, seed, images), count)
    return GymnasiumFleet(ChildCopies(python, env, count, seed, images), count)


@cache
def check_environment(env: str, images: bool = False, python: str | None = None) -> int:
    """Raise what `open_fleet` would, without starting an episode. Gives the size of an action."""
    if env == POINT_GOAL:
        if python is not None:
            raise ValueError(f"{env} is built in, and runs in this interpreter. Leave out python.")
        return ACTIONS
    with closing(_one_copy(env, images, python)) as copies:
        return len(copies.describe()[1])


@cache
def gives_cost(env: str, python: str | None = None) -> bool:
    if env == POINT_GOAL:
        return True
    with closing(_one_copy(env, False, python)) as copies:
        return bool(copies.gives_cost()[0])


def _one_copy(env: str, images: bool, python: str | None) -> Copies | ChildCopies:
    if python is None:
        return Copies(env, 1, 0, images)
    return ChildCopies(python, env, 1, 0, images, echo=False)
