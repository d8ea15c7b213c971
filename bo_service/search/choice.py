"""The model's answer: which trial wins."""

import math

import numpy as np

from bo_service.core.history import History
from bo_service.core.records import Choice
from bo_service.search.belief import VERY_PROBABLY, Belief
from bo_service.search.believing import recent_belief
from bo_service.search.threads import one_thread

# Of two trials that look alike, the better known wins: each loses this many of its deviations.
CAUTION = 0.5


def choose(history: History) -> tuple[Choice | None, tuple[str, ...]]:
    """The choice, and notes on any fallback that the model needed."""
    with one_thread():
        belief = recent_belief(history)
        return (winner(belief), belief.notes) if belief else (None, ())


def ranking(history: History) -> list[int]:
    """The trials that could win, best first."""
    with one_thread():
        belief = recent_belief(history)
        return [belief.finishers[i] for i in _order(belief)] if belief else []


def winner(belief: Belief) -> Choice | None:
    if not belief.finishers:
        return None
    best = _order(belief)[0]
    trial, chance = belief.finishers[best], math.exp(belief.standings[2][best])
    features = belief.tried[[trial]]
    (estimate,), (error,) = belief.objective.estimate(features)
    limits = zip(belief.constraints, belief.history.definition.objective.constraints, strict=True)
    constraints = tuple(
        belief.history.score(trial, limit.formula) or 0.0
        if surface.quantity.is_share
        else float(surface.estimate(features)[0][0])
        for surface, limit in limits
    )
    return Choice(
        trial, float(estimate), float(error), chance >= VERY_PROBABLY, chance, constraints
    )


def _order(belief: Belief) -> list[int]:
    """Those that very probably meet the constraints, by a lower bound; then the nearest misses."""
    mean, sd, log_chance = (part.numpy() for part in belief.standings)
    chance = np.exp(log_chance)
    shortfall = np.zeros(len(mean))
    for margin, _ in belief.margins:
        shortfall += (-margin.numpy()).clip(0)
    doubt = np.where(chance >= VERY_PROBABLY, 0, 1 - chance.round(2))
    return np.lexsort((CAUTION * sd - mean, shortfall.round(2), doubt)).tolist()
