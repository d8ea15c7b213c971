"""The model's answer: which trial wins."""

import numpy as np

from bo_service.core.history import History
from bo_service.core.records import Choice
from bo_service.search.belief import Belief, believe
from bo_service.search.knobs import K
from bo_service.search.threads import one_thread

VERY_PROBABLY = 0.9
CAUTION = K("lcb", 1.0)


def choose(history: History) -> tuple[Choice | None, tuple[str, ...]]:
    """The choice, and notes on any fallback that the model needed."""
    with one_thread():
        belief = believe(history)
        return (winner(belief), belief.notes) if belief else (None, ())


def winner(belief: Belief) -> Choice | None:
    """The best lower bound among the trials that very probably meet the constraints."""
    if not belief.finishers:
        return None
    features = belief.tried[belief.finishers]
    mean, sd = (part.numpy() for part in belief.objective.gp.marginals(features))
    log_chance = belief.log_feasible(features).numpy()
    safe = log_chance >= np.log(VERY_PROBABLY)
    best = int(
        np.argmax(np.where(safe, mean - CAUTION * sd, -np.inf) if safe.any() else log_chance)
    )
    (estimate,), (error,) = belief.objective.estimate(features[[best]])
    return Choice(
        belief.finishers[best],
        float(estimate),
        float(error),
        bool(safe.any()),
        float(np.exp(log_chance[best])),
        tuple(float(surface.estimate(features[[best]])[0][0]) for surface in belief.constraints),
    )


def ranking(history: History) -> list[int]:
    """The trials that could win, best first."""
    with one_thread():
        belief = believe(history)
        if belief is None or not belief.finishers:
            return []
        features = belief.tried[belief.finishers]
        mean, sd = belief.objective.gp.marginals(features)
        unsafe = belief.log_feasible(features).numpy() < np.log(0.5)
        return [belief.finishers[i] for i in np.lexsort(((CAUTION * sd - mean).numpy(), unsafe))]
