"""What the environments have shown, kept with the recurrent states that the model gave it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bo_agents.envs.control import ControlSpaces


class Moments(NamedTuple):
    """Arrivals in a state, each `... x environments x its own shape`."""

    observation: Tensor
    action: Tensor  # the action that led here, from −1 to 1
    reward: Tensor
    cost: Tensor
    terminal: Tensor
    first: Tensor  # an episode begins here, so nothing led to it
    recurrent: Tensor


def blank_moments(leading: tuple[int, ...], spaces: ControlSpaces, recurrent: int) -> Moments:
    def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(*leading, *shape, dtype=dtype)

    seen = zeros(*spaces.shape, dtype=torch.uint8 if spaces.image else torch.float32)
    action = zeros(len(spaces.low))
    return Moments(seen, action, zeros(), zeros(), zeros(), zeros(), zeros(recurrent))


class Replay:
    """A ring of ticks. At each tick, every environment adds one moment."""

    saved = ("ticks", "filled")

    def __init__(self, ring: Moments) -> None:
        self.ticks, self._ring = 0, ring
        self._capacity, self._width = ring.first.shape
        self._rows = Moments(*(field.flatten(0, 1) for field in ring))

    @property
    def filled(self) -> Moments:
        return Moments(*(field[: self.ticks] for field in self._ring))

    def add(self, moments: Moments) -> None:
        for field, values in zip(self._ring, moments, strict=True):
            field[self.ticks % self._capacity].copy_(values, non_blocking=True)
        self.ticks += 1

    def draw(self, length: int, count: int, rng: torch.Generator) -> Tensor:
        """The rows of `count` sequences, `length x count`. A sequence may span two episodes."""
        oldest = max(0, self.ticks - self._capacity) * self._width
        starts = torch.randint(
            oldest, (self.ticks - length + 1) * self._width, [count], generator=rng
        )
        return (starts + self._width * torch.arange(length)[:, None]) % len(self._rows.first)

    def at(self, rows: Tensor) -> Moments:
        flat = rows.flatten().to(self._rows.first.device, non_blocking=True)
        return Moments(*(f.index_select(0, flat).unflatten(0, rows.shape) for f in self._rows))

    def remember(self, rows: Tensor, recurrent: Tensor) -> None:
        """A row drawn twice keeps the state from later in its sequence, which has seen more."""
        unique, from_end = np.unique(rows.numpy().ravel()[::-1], return_index=True)
        into, source = torch.from_numpy(np.stack([unique, rows.numel() - 1 - from_end])).to(
            recurrent.device, non_blocking=True
        )
        self._rows.recurrent.index_copy_(0, into, recurrent.flatten(0, 1).index_select(0, source))
