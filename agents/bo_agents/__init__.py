"""Reinforcement-learning agents for bo-service, also usable alone."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bo_agents.policies.actor import Actor

__all__ = ["load_policy"]


def load_policy(folder: str | PathLike[str], seed: int | None = None) -> "Actor":
    """A saved policy, with `act` and `probabilities`. `seed` fixes the draws of `act`."""
    # Deferred, so that importing this package does not import torch.
    from bo_agents.policies.files import read_policy

    return read_policy(Path(folder), seed)
