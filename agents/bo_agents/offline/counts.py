"""Pseudo-counts for scaled states, with nothing to set by hand.

Both kinds are calibrated alike: the median logged pair counts √rows / 10, from 2 to 20. That is
about what the paper's hand-set radius gives on helicopter, so N∧ means much the same on any log.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from bo_agents.arrays import Floats
from bo_agents.datasets.counts import Counts, PseudoCounts
from bo_agents.datasets.transitions import Transitions
from bo_agents.envs.episodes import Policy
from bo_agents.offline.supervised import Network, fit

# Beyond these, neighbours are hardly nearer than strangers, or too many to visit at each `act`.
DISTANCE_FEATURES = 8
DISTANCE_ROWS = 50_000
PROBES = 400
SMALLEST_RADIUS = 1e-3
CONTRAST_UPDATES = 2000


@dataclass(frozen=True)
class DistanceCounts:
    """Ñ(x, a) = Ñ(x) π_b(a | x): the states within reach, shared out as the baseline acts at x.

    Counting the neighbours' own actions would trust one that the baseline takes next door but never
    here, and no held-out episode could then check the result.
    """

    neighbours: PseudoCounts
    shares: Policy

    def __call__(self, states: Floats) -> Floats:
        """`n x features` to `n x actions`."""
        return self.neighbours(states) * self.shares(states)


@dataclass(frozen=True)
class LearnedCounts:
    """Noise-contrastive counts: a classifier tells each action's states from blurred copies.

    Its probability for action a is p(x, a) / (p(x) + blurred p(x)). That falls to 0 both for an
    action that the log seldom takes at x, and for a state unlike the log's.
    """

    network: Network
    factor: float

    def __call__(self, states: Floats) -> Floats:
        """`n x features` to `n x actions`."""
        return self.network(states)[:, :-1] * np.float32(self.factor)


def typical_count(rows: int) -> float:
    return min(max(2.0, math.sqrt(rows) / 10), 20.0)


def scaled_counts(data: Transitions, shares: Policy, kind: str, radius_scale: float) -> Counts:
    """`data` and `shares` are in scaled states. `kind` is "distance", "learned" or "auto"."""
    rows, features = data.states.shape
    if kind == "learned" or (
        kind == "auto" and (rows > DISTANCE_ROWS or features > DISTANCE_FEATURES)
    ):
        return learn_counts(data, shares(data.states[:1]).shape[1], blur=radius_scale)
    radius = choose_radius(data, shares) * radius_scale
    return DistanceCounts(PseudoCounts(data.states, np.zeros(rows, np.int64), 1, radius), shares)


def choose_radius(data: Transitions, shares: Policy) -> float:
    """The radius at which the median logged pair has the typical count."""
    rng = np.random.default_rng(0)
    probes, others = (rng.permutation(len(data))[:most] for most in (PROBES, 25 * PROBES))
    distances = scipy.spatial.distance.cdist(data.states[probes], data.states[others]).astype(
        np.float32
    )
    weights = shares(data.states[probes])[np.arange(len(probes)), data.actions[probes]]
    wanted = typical_count(len(data)) * len(others) / len(data)

    def excess(log_radius: float) -> float:
        near = np.maximum(0, 1 - distances / math.exp(log_radius)).sum(axis=1)
        return float(np.median(near * weights)) - wanted

    low, high = math.log(SMALLEST_RADIUS), math.log(2 * math.sqrt(data.states.shape[1]))
    # States that repeat exactly need no neighbours; a tiny log has too few at any radius.
    if excess(low) >= 0:
        return SMALLEST_RADIUS
    if excess(high) <= 0:
        return math.exp(high)
    return math.exp(scipy.optimize.brentq(excess, low, high, xtol=1e-3))


def learn_counts(data: Transitions, actions: int, blur: float) -> LearnedCounts:
    """`blur` is the standard deviation of the noise on the copies."""
    classes = np.eye(actions + 1, dtype=np.float32)
    # Noise on a constant column would give every copy away.
    spread = np.float32(blur) * data.states.any(axis=0)

    def draw(rng: np.random.Generator, size: int) -> tuple[Floats, Floats]:
        rows = rng.integers(len(data), size=size)
        inputs, labels, half = data.states.take(rows, axis=0), data.actions[rows], size // 2
        inputs[:half] += spread * rng.standard_normal(inputs[:half].shape, np.float32)
        labels[:half] = actions
        return inputs, classes.take(labels, axis=0)

    network = fit(draw, CONTRAST_UPDATES, classify=True)
    rows = np.random.default_rng(0).integers(len(data), size=10 * PROBES)
    taken = network(data.states[rows])[np.arange(len(rows)), data.actions[rows]]
    return LearnedCounts(network, typical_count(len(data)) / float(np.median(taken)))
