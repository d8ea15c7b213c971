"""The baseline as a network, fitted to the logged probabilities or, without them, the actions."""

import numpy as np

from bo_agents.arrays import Floats
from bo_agents.offline.supervised import Network, fit, rows_of

UPDATES = (30, 100, 300, 1000, 3000, 9000)
LASSOS = (0.0, 0.7)
CHECKED_ROWS = 20_000
# In nats a row.
WORTHWHILE = 1e-3


def clone(states: Floats, targets: Floats) -> Network:
    """`targets` are `rows x actions`: probabilities, or 1 for the action taken.

    Too little training blurs the baseline and too much learns its dice. Either way the copy earns
    less than the original, so the last fifth of the rows chooses.
    """
    _, updates, lasso = min((*_best_length(states, targets, each), each) for each in LASSOS)
    # All the rows bear more training, and blur loses more return than it loses likelihood.
    return fit(rows_of(states, targets), 2 * updates, classify=True, lasso=lasso)


def _best_length(states: Floats, targets: Floats, lasso: float) -> tuple[float, int]:
    """The lowest cross-entropy on the rows left out, and the updates that reach it."""
    cut = len(states) - min(len(states) // 5, CHECKED_ROWS)
    best = (np.inf, UPDATES[0])
    for updates in UPDATES:
        network = fit(rows_of(states[:cut], targets[:cut]), updates, classify=True, lasso=lasso)
        loss = float(-(targets[cut:] * np.log(network(states[cut:]) + 1e-9)).sum(axis=1).mean())
        if loss > best[0] - WORTHWHILE:
            break
        best = (loss, updates)
    return best
