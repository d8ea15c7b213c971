"""Acting: filter observations into the model's state, and give it to the actor."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bo_agents.arrays import Floats
from bo_agents.lambda_ import rssm
from bo_agents.lambda_.layers import Layers, mlp
from bo_agents.lambda_.senses import Senses


@dataclass(frozen=True)
class LatentPolicy:
    """Its actions run from −1 to 1; `centre` and `reach` put them in the environment's units.

    Its layers may be on a GPU. Observations, actions and recurrent states are on the CPU.
    """

    senses: Senses
    layers: Layers
    shape: tuple[int, ...]
    centre: Floats
    reach: Floats
    repeat: int

    def blank(self, rows: int) -> Tensor:
        """The recurrent state with which an episode begins."""
        return torch.zeros(rows, len(self.layers["recall"].weight), dtype=torch.float32)

    def decide(self, h: Tensor, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The likeliest stochastic state, and the action for it."""
        device = self.layers["recall"].weight.device
        seen = self.senses.encode(self.layers, self.senses.features(observations.to(device)))
        z = rssm.posterior(self.layers, h.to(device), seen).mean
        return z, mlp(self.layers, "actor", z).tanh().cpu()

    def advance(self, h: Tensor, z: Tensor, actions: Tensor) -> Tensor:
        return rssm.recur(self.layers, h.to(z), z, actions.to(z))[0].cpu()

    def in_units(self, actions: Tensor) -> Floats:
        return self.centre + self.reach * actions.numpy()


@dataclass
class Controller:
    """A saved policy, for one episode at a time. It remembers, so call `reset` between episodes."""

    policy: LatentPolicy
    _h: Tensor = field(init=False, repr=False)
    _held: list[Floats] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._h, self._held = self.policy.blank(1), []

    def act(self, observation: ArrayLike) -> Floats:
        """Call it at every step of the environment. It repeats each action as in training."""
        seen: Any = np.array(observation, np.float32)
        if seen.shape != tuple(self.policy.shape):
            raise ValueError(
                f"act takes one observation of shape {tuple(self.policy.shape)}, not {seen.shape}."
            )
        if not self._held:
            z, action = self.policy.decide(self._h, torch.from_numpy(seen)[None])
            self._h = self.policy.advance(self._h, z, action)
            self._held = [self.policy.in_units(action)[0]] * self.policy.repeat
        return self._held.pop().copy()
