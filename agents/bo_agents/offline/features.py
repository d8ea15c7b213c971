"""What off-policy evaluation sees of a state: the directions that predict the baseline's return."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bo_agents.arrays import Doubles, Floats
from bo_agents.offline.split import Episodes
from bo_agents.offline.supervised import Network, fit, rows_of

# Up to this many state columns are features themselves: dynamics are often nearly linear in them.
OWN_COLUMNS = 8
UPDATES_PER_COMPONENT = 40
LASSO = 0.3
DISCOUNTS = (0, 0.7, 0.95, 1)
SAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class Features:
    """The leading principal components of a network's last hidden layer, with unit variance."""

    network: Network
    mean: Doubles  # units
    axes: Doubles  # units x components

    @classmethod
    def learn(cls, training: Episodes, components: int) -> Self:
        """From the log's own returns, so that they owe nothing to an agent or its critic."""
        data = training.data
        returns = [training.remaining(data.rewards.astype(np.float64), d) for d in DISCOUNTS]
        targets = np.column_stack([*returns, data.terminated])
        targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-30)
        batches = rows_of(data.states, targets.astype(np.float32))
        network = fit(batches, UPDATES_PER_COMPONENT * components, classify=False, lasso=LASSO)
        hidden = network.hidden(data.states[:: len(data) // SAMPLED_ROWS + 1]).astype(np.float64)
        variances, axes = (v[..., : -components - 1 : -1] for v in np.linalg.eigh(np.cov(hidden.T)))
        spreads = np.sqrt(variances + 1e-6 * variances[0] + 1e-12)
        return cls(network, hidden.mean(axis=0), axes / spreads)

    def __call__(self, states: Floats) -> Doubles:
        """`n x features` to `n x k`; the first column is 1."""
        components = (self.network.hidden(states) - self.mean) @ self.axes
        own = [states] if states.shape[1] <= OWN_COLUMNS else []
        return np.column_stack([np.ones(len(states)), *own, components])
