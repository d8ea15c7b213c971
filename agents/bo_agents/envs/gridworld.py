"""A small slippery grid, on which a few lucky samples make a risky move look safe."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.spaces import Spaces

# S is the start, G the goal and O a pit. Cells are numbered row by row from the top left.
MAP = (
    "....G",
    ".O...",
    "...O.",
    ".....",
    "S..O.",
)
SIDE = len(MAP)
KINDS = np.array(list("".join(MAP)))
ENDS = np.isin(KINDS, ["G", "O"])
REWARDS = np.select([KINDS == "G", KINDS == "O"], [1, -1], -0.01).astype(np.float32)
"""For entering each cell."""

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # up, right, down, left
SLIPS = np.array([0.75, 0.1, 0.05, 0.1])
"""The chance that a move is turned clockwise by 0, 1, 2 and 3 right angles."""

_PLACES = np.stack(np.divmod(np.arange(SIDE**2), SIDE), axis=1)
NEIGHBOURS = (_PLACES[:, None] + MOVES).clip(0, SIDE - 1) @ [SIDE, 1]  # cells x moves


@dataclass(frozen=True)
class Gridworld:
    """A state is the one-hot row of a cell."""

    spaces: ClassVar[Spaces] = Spaces(shape=(), actions=len(MOVES), cells=SIDE**2)
    horizon: ClassVar[int] = 100

    def start(self, episodes: int, rng: np.random.Generator) -> Floats:
        return np.tile(KINDS == "S", (episodes, 1)).astype(np.float32)

    def noise(self, episodes: int, rng: np.random.Generator) -> Floats:
        return rng.random(episodes, np.float32)

    def step(self, states: Floats, actions: Ints, noise: Floats) -> tuple[Floats, Floats, Bools]:
        moves = (actions + SLIPS.cumsum()[:-1].searchsorted(noise, "right")) % len(MOVES)
        cells = NEIGHBOURS[states.argmax(axis=1), moves]
        return self.spaces.states(cells), REWARDS[cells], ENDS[cells]
