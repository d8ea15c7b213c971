"""One quantity's GP, fitted to the runs, with the map between its scale and the user's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bo_service.core.history import History
from bo_service.core.statistics import Array
from bo_service.search.encoding import Encoding
from bo_service.search.fitting import fit
from bo_service.search.gp import RunGP
from bo_service.search.kernel import RunKernel, priors
from bo_service.search.knobs import K
from bo_service.search.observations import Observations, has_failed, observe
from bo_service.search.warp import Warp, fit_warp


@dataclass(frozen=True)
class Surface:
    """The GP's values are warped, and signed so that higher is better."""

    name: str
    sign: int
    warp: Warp
    gp: RunGP
    hyperparameters: Array
    rows: Observations
    scored: set[int]

    def warped(self, value: float) -> float:
        return float(self.warp(self.sign * value))

    def estimate(self, features: Tensor) -> tuple[Array, Array]:
        """The posterior's centre and standard deviation, in the user's units."""
        mean, sd = (part.numpy() for part in self.gp.marginals(features))
        undo = self.warp.undo
        return self.sign * undo(mean), undo(mean + sd) - undo(mean)

    def stored(self) -> dict[str, Any]:
        return {"hyperparameters": self.hyperparameters.tolist()}


def fit_surfaces(history: History, encoding: Encoding, stored: Mapping[str, Any] | None) -> Any:
    objective = history.definition.objective
    features = encoding.features(encoding.tried)
    groups, prior = torch.from_numpy(encoding.groups), priors(encoding)
    earlier = (
        d.gp for d in reversed(history.decisions) if d.gp and d.kind not in ("end", "confirm")
    )
    last = stored or next(earlier, None)
    known = last["surfaces"] if last and last["inputs"] == encoding.labels else {}

    def surface(name: str, sign: int, rows: Observations, keep_means: bool) -> Surface | None:
        finite = np.isfinite(rows.values)
        scored = np.unique(rows.trials[finite & ~rows.early])
        if not len(scored):
            return None
        rows = rows[finite | rows.early | np.isin(rows.trials, scored) | bool(K("impute", 0))]
        targets = np.zeros(len(rows))
        for early in (True, False):
            level = rows.early == early
            values = rows.values[level]
            good = values[np.isfinite(values)]
            if len(good):
                warp = fit_warp(good, keep_means)
                targets[level] = warp(np.maximum(values, good.min()))
                if early:
                    early_targets = dict(
                        zip(rows.runs[level].tolist(), targets[level], strict=True)
                    )
        inputs = torch.from_numpy(np.column_stack([features[rows.trials], rows.early, rows.runs]))
        y = torch.from_numpy(targets)
        values = np.array(known[name]["hyperparameters"]) if name in known else None
        if values is None or not stored:
            values = fit(prior, groups, inputs, y, values)
        gp = RunGP(RunKernel(torch.from_numpy(values), groups), inputs, y)
        return Surface(name, sign, warp, gp, values, rows, set(scored.tolist()))

    formula = objective.formula
    main = surface(f"objective {formula.text}", formula.sign, observe(history, formula), False)
    constraints = tuple(
        surface(c.text, c.formula.sign, observe(history, c.formula), True)
        for c in objective.constraints
    )
    if main is None or None in constraints:
        return None
    ended = [run for run in history.search_runs if run.state != "running"]
    failed = np.array([has_failed(run, formula) for run in ended])
    failure = None
    if failed.any():
        rows = Observations(
            np.array([r.trial for r in ended]),
            np.array([r.number for r in ended]),
            np.zeros(len(ended), bool),
            1.0 - failed,
        )
        failure = surface("finishing", 1, rows, True)
    return main, constraints, failure, ()
