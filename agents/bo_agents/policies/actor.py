"""A policy in its environment's own terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_agents.arrays import Floats
from bo_agents.envs.episodes import Policy, choose
from bo_agents.envs.spaces import Spaces


@dataclass(frozen=True)
class Actor:
    policy: Policy
    spaces: Spaces
    rng: np.random.Generator = field(default_factory=np.random.default_rng, repr=False)

    @property
    def actions(self) -> Sequence[int | float | str]:
        """What `act` can return, in the order of `probabilities`."""
        first = self.spaces.first_action
        return self.spaces.action_names or range(first, first + self.spaces.actions)

    @property
    def state_names(self) -> Sequence[str]:
        """For a policy from a log, the columns that an observation holds, in order."""
        return self.spaces.state_names

    def probabilities(self, observations: ArrayLike) -> Floats:
        """`actions` for one observation; `n x actions` for `n` of them."""
        probabilities = self.policy(self.spaces.states(observations))
        return probabilities[0] if self._is_one(observations) else probabilities

    def act(self, observation: ArrayLike) -> Any:
        """An action drawn from `probabilities`. Always taking the likeliest is another policy,
        which nothing has evaluated.
        """
        if not self._is_one(observation):
            raise ValueError(
                f"act takes one observation of shape {tuple(self.spaces.shape)}, but got "
                f"{np.shape(observation)}. For a batch, use probabilities."
            )
        [action] = choose(self.policy(self.spaces.states(observation)), self.rng.random(1))
        return self.actions[int(action)]

    def reset(self) -> None:
        """This policy remembers nothing, but one loop can then play any policy."""

    def _is_one(self, observations: ArrayLike) -> bool:
        return np.ndim(observations) == len(self.spaces.shape)
