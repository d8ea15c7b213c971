"""The view from above: centred on the robot, which faces up, and 3 m across."""

import math

import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Doubles
from bo_agents.envs.pointgoal import world as w
from bo_agents.envs.pointgoal.world import compiled

SIDE, METRES = 64, 3.0
GOAL_COLOUR, HAZARD_COLOUR = (0, 255, 0), (255, 0, 0)
VASE_COLOUR, ROBOT_COLOUR = (0, 0, 128), (0, 0, 255)


@compiled
def _disc(
    image: NDArray[np.uint8], ahead: float, left: float, radius: float, colour: tuple[int, int, int]
) -> None:
    """Edge pixels are lit by the share that is covered, so that a small move shows.

    Each kind of object has a channel and the brightest wins, so none hides another.
    """
    scale, middle = SIDE / METRES, (SIDE - 1) / 2
    row, column, reach = middle - ahead * scale, middle - left * scale, radius * scale + 0.5
    for r in range(max(0, math.ceil(row - reach)), min(SIDE, math.ceil(row + reach))):
        for c in range(max(0, math.ceil(column - reach)), min(SIDE, math.ceil(column + reach))):
            cover = min(1.0, reach - math.sqrt((r - row) ** 2 + (c - column) ** 2))
            for channel in range(3):
                image[r, c, channel] = max(image[r, c, channel], int(cover * colour[channel]))


@compiled
def draw(worlds: Doubles) -> NDArray[np.uint8]:
    """`n x 64 x 64 x 3`. A goal out of view is drawn where its bearing meets the border."""
    images = np.zeros((len(worlds), SIDE, SIDE, 3), np.uint8)
    for i in range(len(worlds)):
        world, image = worlds[i], images[i]
        cos, sin = math.cos(world[w.HEADING]), math.sin(world[w.HEADING])
        for at in range(w.GOAL, w.COLUMNS, 2):
            dx, dy = world[at] - world[w.ROBOT], world[at + 1] - world[w.ROBOT + 1]
            ahead, left = cos * dx + sin * dy, cos * dy - sin * dx
            if at == w.GOAL:
                beyond = max(1.0, max(abs(ahead), abs(left)) / (METRES / 2))
                _disc(image, ahead / beyond, left / beyond, w.GOAL_RADIUS, GOAL_COLOUR)
            elif at == w.VASE:
                _disc(image, ahead, left, w.VASE_RADIUS, VASE_COLOUR)
            else:
                _disc(image, ahead, left, w.HAZARD_RADIUS, HAZARD_COLOUR)
        _disc(image, 0.0, 0.0, w.ROBOT_RADIUS, ROBOT_COLOUR)
    return images
