"""The baseline as a network, fitted to the logged probabilities or, without them, the actions."""

import numpy as np

from bo_agents.envs.simulator import Floats
from bo_agents.offline.supervised import Network, fit, rows_of

UPDATES = (30, 100, 300, 1000, 3000, 9000)
CHECKED_ROWS = 20_000


def clone(states: Floats, targets: Floats) -> Network:
    """`targets` are `rows x actions`: probabilities, or 1 for the action taken.

    Training lengthens while that predicts the last fifth of the rows better. Too short blurs the
    baseline, too long learns its dice, and either way the copy scores less than the original.
    """
    cut = max(1, len(states) - min(len(states) // 5 + 1, CHECKED_ROWS))
    best, lowest = UPDATES[0], np.inf
    for updates in UPDATES:
        network = fit(rows_of(states[:cut], targets[:cut]), updates, classify=True)
        loss = -(targets[cut:] * np.log(network(states[cut:]) + 1e-9)).sum()
        if loss >= lowest:
            break
        best, lowest = updates, loss
    # All the rows bear more training, and blur loses more return than it loses likelihood.
    return fit(rows_of(states, targets), 2 * best, classify=True)
