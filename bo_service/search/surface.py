"""One quantity's GP, fitted to the runs, with the map between its scale and the user's."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bo_service.core.statistics import Array
from bo_service.search.fitting import fit
from bo_service.search.gp import RunGP
from bo_service.search.kernel import Prior, RunKernel
from bo_service.search.observations import Observations
from bo_service.search.warp import Warp, fit_warp


@dataclass(frozen=True)
class Quantity:
    """What a GP is fitted to. The rows' values and `limit` are signed so that higher is better.

    `features` is `trials x features`. With `is_share`, a value says only whether a run met a limit.
    """

    name: str
    sign: int
    rows: Observations
    features: Array
    prior: Prior
    limit: float | None = None
    is_share: bool = False


@dataclass(frozen=True)
class Surface:
    """`rows` are the GP's own: the quantity's, less the results of the runs in `set_aside`."""

    quantity: Quantity
    rows: Observations
    warp: Warp
    gp: RunGP
    hyperparameters: Array
    set_aside: tuple[int, ...]

    def estimate(self, features: Tensor) -> tuple[Array, Array]:
        """The posterior's centre and standard deviation, in the user's units."""
        mean, sd = (part.numpy() for part in self.gp.marginals(features))
        undo = self.warp.undo
        return self.quantity.sign * undo(mean), (undo(mean + sd) - undo(mean - sd)) / 2

    def margins(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """How far the true value lies on the good side of the limit: its mean and deviation."""
        mean, sd = self.gp.marginals(features)
        return mean - self.threshold, sd

    @cached_property
    def threshold(self) -> float:
        """The limit on the GP's scale."""
        assert self.quantity.limit is not None
        return float(self.warp(self.quantity.limit))

    def stored(self) -> dict[str, Any]:
        return {"hyperparameters": self.hyperparameters.tolist(), "set_aside": list(self.set_aside)}


def fit_surface(
    quantity: Quantity, start: Array | None, set_aside: Collection[int] = (), refit: bool = True
) -> Surface:
    """Early reports and results are each standardised by themselves. A failed run scores as the
    worst of its kind."""
    rows = quantity.rows
    rows = rows[rows.early | ~np.isin(rows.runs, list(set_aside))]
    warp = fit_warp(rows.values[rows.results], quantity.limit)
    targets = warp(np.maximum(rows.values, warp.lowest))
    early = rows.values[rows.early]
    if np.isfinite(early).any():
        early_warp = fit_warp(early[np.isfinite(early)], quantity.limit)
        targets[rows.early] = early_warp(np.maximum(early, early_warp.lowest))

    inputs = torch.from_numpy(
        np.column_stack([quantity.features[rows.trials], rows.early, rows.runs])
    )
    outputs = torch.from_numpy(targets)
    values = fit(quantity.prior, inputs, outputs, start) if refit or start is None else start
    gp = RunGP(RunKernel(quantity.prior, torch.from_numpy(values)), inputs, outputs)
    return Surface(quantity, rows, warp, gp, values, tuple(sorted(set_aside)))
