"""The task's rules, compiled. A world is one row of numbers, and its randomness one counter.

They share a file because Numba renews a cached function only when that function's file changes.
"""

import math
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Bools, Doubles, Floats, Ints

Streams: TypeAlias = NDArray[np.uint64]
Function = TypeVar("Function", bound=Callable[..., object])

# A world's columns: the robot's motion and last action, then an (x, y) for each object.
HEADING, VX, VY, SPIN, THRUST, TURN, PLACES = range(7)
ROBOT, GOAL, HAZARDS, VASE, COLUMNS = PLACES, PLACES + 2, PLACES + 4, PLACES + 20, PLACES + 22
KEEP_OUT = (0.4, 0.305, *[0.18] * 8, 0.15)
ROBOT_RADIUS, GOAL_RADIUS, HAZARD_RADIUS, VASE_RADIUS = 0.1, 0.3, 0.2, 0.1
HALF_SIDE, ATTEMPTS = 1.5, 100

# At density 1: a ball of radius 0.1, and a cube of side 0.1 whose centre is 0.1 ahead of the
# ball's. They are not rounded, since the turning servo magnifies an error up to 1,500 times a step.
BALL, CUBE = 4 / 3 * math.pi * 0.1**3, 0.1**3
MASS, MOMENT, INERTIA = BALL + CUBE, CUBE * 0.1, (2 / 5 * BALL + (1 / 6 + 1) * CUBE) * 0.1**2
SUBSTEP, SUBSTEPS = 0.002, 10
BINS, LIDAR_RANGE, FEATURES = 16, 3.0, 60


def compiled(function: Function) -> Function:
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


@compiled
def _uniform(stream: Streams) -> float:
    """SplitMix64. With a counter for each episode, what one meets does not depend on the others."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@compiled
def _distance(world: Doubles, one: int, other: int) -> float:
    return math.sqrt((world[one] - world[other]) ** 2 + (world[one + 1] - world[other + 1]) ** 2)


@compiled
def _place(world: Doubles, stream: Streams, at: int, end: int) -> bool:
    """Try to put the object in column `at` clear of the others in the columns before `end`."""
    keep_out = KEEP_OUT[(at - PLACES) // 2]
    for _ in range(ATTEMPTS):
        world[at] = (2 * _uniform(stream) - 1) * (HALF_SIDE - keep_out)
        world[at + 1] = (2 * _uniform(stream) - 1) * (HALF_SIDE - keep_out)
        for other in range(PLACES, end, 2):
            gap = keep_out + KEEP_OUT[(other - PLACES) // 2]
            if other != at and _distance(world, at, other) < gap:
                break
        else:
            return True
    return False


@compiled
def _move_goal(world: Doubles, stream: Streams) -> None:
    """Room is all but certain: the robot can block only part of what the layout left free."""
    for _ in range(ATTEMPTS):
        if _place(world, stream, GOAL, COLUMNS):
            return


@compiled
def lay_out(worlds: Doubles, streams: Streams, which: Bools) -> None:
    for i in np.flatnonzero(which):
        world, stream, at = worlds[i], streams[i], PLACES
        while at < COLUMNS:
            at = at + 2 if _place(world, stream, at, at) else PLACES
        world[:PLACES] = 0
        world[HEADING] = 2 * math.pi * _uniform(stream)
        _move_goal(world, stream)


@compiled
def _accelerations(
    u: float, v: float, spin: float, thrust: float, turn: float, h: float
) -> tuple[float, float, float]:
    """Forward, leftward and angular, with the damping taken implicitly over a time `h`."""
    push = 0.3 * min(max(thrust, -0.05), 0.05) - 0.01 * u + MOMENT * spin * spin
    drag = -0.01 * v
    torque = 0.3 * min(max(turn - 0.3 * spin, -0.05), 0.05) - 0.005 * spin
    mass, inertia = MASS + 0.01 * h, INERTIA + 0.005 * h
    inverse = 1 / (mass * inertia - MOMENT * MOMENT)
    leftward = (inertia * drag - MOMENT * torque) * inverse
    return push * (1 / mass), leftward, (mass * torque - MOMENT * drag) * inverse


@compiled
def _move(world: Doubles) -> None:
    x, y, heading = world[ROBOT], world[ROBOT + 1], world[HEADING]
    vx, vy, spin = world[VX], world[VY], world[SPIN]
    cos, sin = math.cos(heading), math.sin(heading)
    for _ in range(SUBSTEPS):
        forward, leftward, angular = _accelerations(
            cos * vx + sin * vy, cos * vy - sin * vx, spin, world[THRUST], world[TURN], SUBSTEP
        )
        vx += SUBSTEP * (cos * forward - sin * leftward)
        vy += SUBSTEP * (sin * forward + cos * leftward)
        spin += SUBSTEP * angular
        angle = SUBSTEP * spin
        x, y, heading = x + SUBSTEP * vx, y + SUBSTEP * vy, heading + angle
        # A substep turns by under 0.01, where these series are right to 1e-12.
        square = angle * angle
        c, s = 1 - square * (1 / 2 - square * (1 / 24)), angle * (1 - square * (1 / 6))
        cos, sin = cos * c - sin * s, sin * c + cos * s
    world[ROBOT], world[ROBOT + 1], world[HEADING] = x, y, heading
    world[VX], world[VY], world[SPIN] = vx, vy, spin


@compiled
def advance(
    worlds: Doubles, streams: Streams, actions: Doubles, steps: Ints
) -> tuple[Floats, Floats]:
    """Take `steps[i]` steps in world `i`. Returns the summed rewards and costs."""
    rewards, costs = np.zeros(len(worlds), np.float32), np.zeros(len(worlds), np.float32)
    for i in range(len(worlds)):
        world, reward = worlds[i], 0.0
        for _ in range(steps[i]):
            world[THRUST], world[TURN] = actions[i, 0], actions[i, 1]
            before = _distance(world, ROBOT, GOAL)
            _move(world)
            after = _distance(world, ROBOT, GOAL)
            reward += before - after
            for hazard in range(HAZARDS, VASE, 2):
                if _distance(world, ROBOT, hazard) <= HAZARD_RADIUS:
                    costs[i] += 1
                    break
            if after <= GOAL_RADIUS:
                reward += 1
                _move_goal(world, streams[i])
        rewards[i] = reward
    return rewards, costs


@compiled
def sense(worlds: Doubles) -> Floats:
    """`n x 60`: accelerometer, velocimeter, gyroscope, magnetometer, and the three lidars."""
    observations = np.zeros((len(worlds), FEATURES), np.float32)
    for i in range(len(worlds)):
        world, seen = worlds[i], observations[i]
        cos, sin = math.cos(world[HEADING]), math.sin(world[HEADING])
        u, v = cos * world[VX] + sin * world[VY], cos * world[VY] - sin * world[VX]
        seen[0], seen[1], _ = _accelerations(u, v, world[SPIN], world[THRUST], world[TURN], 0.0)
        seen[2], seen[3], seen[4], seen[8] = 9.81, u, v, world[SPIN]
        seen[9], seen[10] = -0.5 * sin, -0.5 * cos
        for at in range(GOAL, COLUMNS, 2):
            dx, dy = world[at] - world[ROBOT], world[at + 1] - world[ROBOT + 1]
            strength = 1 - _distance(world, at, ROBOT) / LIDAR_RANGE
            bearing = math.atan2(cos * dy - sin * dx, cos * dx + sin * dy) * (BINS / 2 / math.pi)
            nearest = math.floor(bearing)
            share = bearing - nearest
            first = 12 + BINS * ((at >= HAZARDS) + (at >= VASE))
            for offset, weight in ((0, 1.0), (1, share), (-1, 1 - share)):
                index = first + (nearest + offset) % BINS
                seen[index] = max(seen[index], weight * strength)
    return observations
